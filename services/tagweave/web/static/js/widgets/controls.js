// Small parts that every view uses.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { icon } from "../icons.js";
import { may } from "../session.js";
import { html } from "../ui.js";

/** Gives `action` as a function that does nothing while an earlier call is under way, and whether one is. */
export function useOneAtATime(action) {
  const running = useRef(false);
  const [busy, setBusy] = useState(false);
  async function run(...values) {
    if (running.current) return;
    setBusy((running.current = true));
    try {
      await action(...values);
    } finally {
      setBusy((running.current = false));
    }
  }
  return [run, busy];
}

/** It is shown only if the key has the role that it `needs`. */
function Pressable({ run, needs = "read", ...attributes }) {
  const [press, busy] = useOneAtATime(run);
  return (
    may(needs) && html`<button type="button" aria-busy=${busy || null} onClick=${() => press()} ...${attributes} />`
  );
}

export const Button = ({ symbol, shortcut, kind = "plain", name, children, ...rest }) => html`
  <${Pressable} class="button ${kind}" aria-keyshortcuts=${shortcut} aria-label=${name} ...${rest}>
    ${symbol && icon(symbol)}
    <span>${children}</span>
    ${shortcut && keycap(shortcut)}
  <//>
`;

export const IconButton = ({ symbol, label, ...rest }) => html`
  <${Pressable} class="icon-button" title=${label} aria-label=${label} ...${rest}>${icon(symbol)}<//>
`;

const keycap = (key) => html`<kbd aria-hidden="true">${key}</kbd>`;

/** `keys` has what each does. */
export const Hint = ({ keys }) =>
  may("tag") && html`<p class="hint">${Object.entries(keys).map(([key, does]) => [keycap(key), does])}</p>`;

export const Field = ({ label, children }) => html`
  <label class="field">
    <span>${label}</span>
    ${children}
  </label>
`;

/** `options` are pairs of a value and its words. It starts at the `chosen` one. */
export const Select = ({ options, chosen, ...rest }) => html`
  <select ...${rest}>
    ${options.map(
      ([value, words]) => html`<option key=${value} value=${value} selected=${value === chosen}>${words}</option>`,
    )}
  </select>
`;

export function useTitle(title) {
  useLayoutEffect(() => void (document.title = `${title} · tagweave`), [title]);
}

/** Its children are the view's actions. */
export function Heading({ title, about, lead, children }) {
  useTitle(title);
  return html`
    <header class="heading">
      ${lead}
      <div class="titles">
        <h1>${title}</h1>
        <p>${about}</p>
      </div>
      <div class="actions">${children}</div>
    </header>
  `;
}

/** `links` are triples of words, an address, and whether it is the present one. */
export const Tabs = ({ label, links }) => html`
  <nav class="tabs" aria-label=${label}>
    ${links.map(([words, href, current]) => html`<a href=${href} aria-current=${current ? "page" : null}>${words}</a>`)}
  </nav>
`;

export const Badge = ({ state, children }) => html`
  <span class="badge" data-state=${state}>${children ?? state}</span>
`;

/** As a `ref`: puts the cursor in the element's first field. */
export function focusOnce(element) {
  const field = element?.querySelector("input");
  field?.focus();
  field?.select();
}

/** Resolves with the files that the person picks, which are none if they cancel. */
export function pickFiles(attributes) {
  // It is on the page meanwhile, since a browser may otherwise collect it before it reports the choice.
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true, ...attributes });
  document.body.append(input);
  return new Promise((resolve) => {
    input.onchange = input.oncancel = () => resolve([...input.files]);
    input.click();
  }).finally(() => input.remove());
}
