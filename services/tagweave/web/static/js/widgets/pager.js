// A list shown a page at a time, for rows that hold controls of their own.

import { useState } from "preact/hooks";

import { useData } from "../reading.js";
import { html } from "../ui.js";
import { number } from "../words.js";
import { IconButton } from "./controls.js";

/**
 * As `useData`, for one page of the PagedList that `makeList()` gives: `data` has the `list`, the page's `items`, its
 * `start`, and what `details(items)` adds. It opens at the page of item `index`, and at the first for new inputs.
 */
export function usePage(makeList, size, { inputs = [], index = 0, details = () => null } = {}) {
  const [turned, setTurned] = useState({ start: index - (index % size), inputs: String(inputs) });
  const asked = turned.inputs === String(inputs) ? turned.start : 0;
  const turn = (start) => setTurned({ start, inputs: String(inputs) });
  return useData(async () => {
    const list = await (await makeList()).reach(asked + size + 1);
    const start = Math.min(asked, Math.floor(Math.max(0, list.length - 1) / size) * size);
    const items = list.items.slice(start, start + size);
    return { list, items, start, size, turn, details: await details(items) };
  }, [...inputs, asked]);
}

export function Pager({ page: { list, items, start, size, turn }, children }) {
  const total = list.complete || list.expected ? ` of ${number(list.length)}` : "";
  const [first, last] = [start === 0, start + size >= list.items.length];
  return html`
    <div class="scroller" key=${start}>
      ${children}
      <nav class="pager" aria-label="Pages" data-repeats hidden=${first && last}>
        <${IconButton} symbol="previous" label="Previous page" disabled=${first} run=${() => turn(start - size)} />
        <small role="status">${number(start + 1)}–${number(start + items.length)}${total}</small>
        <${IconButton} symbol="next" label="Next page" disabled=${last} run=${() => turn(start + size)} />
      </nav>
    </div>
  `;
}
