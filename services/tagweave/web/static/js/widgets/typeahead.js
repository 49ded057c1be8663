// A text field that offers the library's tags as one types.

import { useId, useRef, useState } from "preact/hooks";

import { call } from "../api.js";
import { icon } from "../icons.js";
import { pause } from "../reading.js";
import { html } from "../ui.js";
import { counted } from "../words.js";

const MOST = 8;
const NONE = { tags: [], active: -1 };

/** Those that start with the text, then those that hold it. Typing works without them. */
async function tagsLike(text) {
  const list = (filter) => call("ListTags", { [filter]: text, most_used_first: true, page_size: MOST });
  const pages = await Promise.all([list("prefix"), list("contains")]).catch(() => []);
  return [...new Map(pages.flatMap((page) => page.tags).map((each) => [each.tag, each])).values()].slice(0, MOST);
}

/**
 * `pick` is called with a tag that is chosen. Enter with none chosen submits the form, as in any field.
 * The offers have a row of their own, so they never cover or move a button. Only `floating` ones lie over the page.
 */
export function Typeahead({ input: given, pick, floating, ...attributes }) {
  const [own, id] = [useRef(), useId()];
  const input = given ?? own;
  const [{ tags, active }, show] = useState(NONE);

  async function lookUp({ target }) {
    const typed = target.value;
    const stands = () => target.value === typed && document.activeElement === target;
    show({ tags, active: -1 });
    await pause(100);
    if (!stands()) return;
    const found = typed.trim() ? await tagsLike(typed.trim()) : [];
    if (stands()) show({ tags: found, active: -1 });
  }

  function choose(tag) {
    input.current.value = tag;
    show(NONE);
    pick?.(tag);
  }

  function press(event) {
    if (!tags.length || event.isComposing) return;
    if (event.key === "ArrowDown") show({ tags, active: (active + 1) % tags.length });
    else if (event.key === "ArrowUp") show({ tags, active: (active < 1 ? tags.length : active) - 1 });
    else if (event.key === "Enter" && active >= 0) choose(tags[active].tag);
    else if (event.key === "Escape") show(NONE);
    else return event.key === "Enter" ? show(NONE) : undefined;
    event.preventDefault();
  }

  const option = ({ tag, photo_count }, index) => html`
    <li
      id="${id}-${index}"
      role="option"
      aria-selected=${index === active}
      ref=${(element) => index === active && element?.scrollIntoView({ block: "nearest", inline: "nearest" })}
      onClick=${() => choose(tag)}
    >
      ${icon("tags")}
      <bdi>${tag}</bdi>
      <small>${counted(photo_count, "photo")}</small>
    </li>
  `;
  const keepFocus = (event) => event.preventDefault();
  return html`
    <div class="typeahead">
      <input
        ref=${input}
        type="text"
        autocomplete="off"
        maxlength="256"
        role="combobox"
        aria-autocomplete="list"
        aria-controls=${id}
        aria-expanded=${tags.length > 0}
        aria-activedescendant=${active < 0 ? null : `${id}-${active}`}
        onInput=${lookUp}
        onKeyDown=${press}
        onBlur=${() => show(NONE)}
        ...${attributes}
      />
      <ul
        id=${id}
        class=${floating ? "menu" : "offers"}
        role="listbox"
        aria-label="Existing tags"
        onMouseDown=${keepFocus}
      >
        ${tags.map(option)}
      </ul>
    </div>
  `;
}

/** A labelled field for a tag. */
export const TagField = ({ label, ...attributes }) => html`
  <div class="field">
    <span>${label}</span>
    <${Typeahead} aria-label=${label} ...${attributes} />
  </div>
`;
