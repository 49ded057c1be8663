// What the page says when there is nothing to show, not yet, or something went wrong.

import { mayPass } from "../errors.js";
import { icon } from "../icons.js";
import { href } from "../routes.js";
import { html, redraw } from "../ui.js";
import { Button, IconButton } from "./controls.js";

const TOAST_MILLISECONDS = 7000;

/** Its children are what can be done about it. */
export const Empty = ({ symbol, title, advice, role, children }) => html`
  <div class="empty" role=${role}>
    ${icon(symbol)}
    <h2>${title}</h2>
    <p>${advice}</p>
    <div class="actions">${children}</div>
  </div>
`;

export const Loading = ({ children = "Loading…" }) => html`<p class="loading" role="status">${children}</p>`;

export function Failure({ error, children }) {
  const title = error.code === "NOT_FOUND" ? "Not found" : "That did not work";
  return html`<${Empty} symbol="alert" role="alert" title=${title} advice=${error.message}>${children}<//>`;
}

/** Stands in for what `useData` has not got. */
export function Pending({ error, restart }) {
  if (!error) return html`<${Loading} />`;
  return html`
    <${Failure} error=${error}>
      <${Button} kind="primary" run=${restart}>Try again<//>
      <a class="button plain" href=${href("photos")}>All photos</a>
    <//>
  `;
}

const toasts = new Map();

/** It takes the place of an earlier one with the same `name`. An `action` has a `label`, `run` and perhaps a `key`. */
export function toast(message, { name = message, action, lasting, kind = "plain" } = {}) {
  clearTimeout(toasts.get(name)?.timer);
  toasts.set(name, { message, action, kind, timer: lasting ? null : setTimeout(dismiss, TOAST_MILLISECONDS, name) });
  redraw();
}

export function dismiss(name) {
  clearTimeout(toasts.get(name)?.timer);
  if (toasts.delete(name)) redraw();
}

export function complain(error) {
  if (error.name === "AbortError" || error.code === "SIGNED_OUT") return;
  toast(error.message, { kind: "error", name: mayPass(error) ? "passing" : "complaint", lasting: !mayPass(error) });
}

export function Toasts() {
  const each = ([name, { message, action, kind }]) => html`
    <div key=${name} class="toast ${kind}">
      <span>${message}</span>
      ${action && html`<${Button} shortcut=${action.key} run=${action.run}>${action.label}<//>`}
      <${IconButton} symbol="close" label="Dismiss" run=${() => dismiss(name)} />
    </div>
  `;
  // The newest is on top, so that one which comes or goes moves no older one's button.
  return html`<div id="toasts" role="status">${[...toasts].reverse().map(each)}</div>`;
}
