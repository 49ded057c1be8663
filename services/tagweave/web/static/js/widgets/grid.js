// A grid over a PagedList that holds only the cells in view.

import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

import { isTyping } from "../gestures.js";
import { useSettled } from "../reading.js";
import { html, redraw } from "../ui.js";

const GAP = 12;
const SPARE_ROWS = 2;

/**
 * `cell(item)` gives a cell's `label`, `content` and perhaps `state`. `width` is a cell's least width, and `caption`
 * the height below its square picture. `selecting` is "always" if a click selects, and "ticks" if a click opens until
 * something is selected by its tick.
 */
export function Grid({ choice, label, cell, open, selecting, width = 168, caption = 30 }) {
  const { list, cursor } = choice;
  const [element, id] = [useRef(), useId()];
  const [room, setRoom] = useState(null);
  const [scrolled, setScrolled] = useState(0);
  const columns = room ? Math.max(2, Math.floor(room.width / (width + GAP))) : 1;
  const across = room ? room.width / columns : 0;
  const down = Math.round(across) + caption;
  const start = Math.max(0, Math.floor(scrolled / down) - SPARE_ROWS) * columns;
  const wanted = room ? (Math.ceil((scrolled + room.height) / down) + SPARE_ROWS) * columns : 0;
  list.viewed = Math.max(wanted, 1);

  useLayoutEffect(() => {
    const grid = element.current;
    const measure = () => setRoom({ width: grid.firstChild.clientWidth + GAP, height: grid.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(grid);
    measure();
    if (!isTyping(document.activeElement)) grid.focus({ preventScroll: true });
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    if (!room) return;
    const [grid, top] = [element.current, Math.floor(cursor / columns) * down];
    grid.scrollTop = Math.min(top, Math.max(top + down + GAP - grid.clientHeight, grid.scrollTop));
    setScrolled(grid.scrollTop);
  }, [choice.moves, Boolean(room)]);

  const needed = useSettled(wanted, 30);
  useLayoutEffect(() => {
    if (!list.complete && list.items.length < needed) list.reach(needed).then(redraw);
  }, [needed, list]);

  const opening = (index) => list.items[index] && open(index);

  function click(event, index) {
    if (event.target.closest("button")) return;
    const ticked = event.ctrlKey || event.metaKey || event.target.closest(".tick");
    if (selecting && event.shiftKey) choice.extendTo(index);
    else if (selecting === "always" || (selecting && (ticked || choice.selected))) choice.toggle(index);
    else opening(index);
  }

  function press(event) {
    if (event.altKey) return;
    const page = columns * Math.max(1, Math.floor(room.height / down));
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -page,
      PageDown: page,
    };
    const step = { ...steps, Home: -Infinity, End: Infinity }[event.key];
    if (step && selecting && event.shiftKey) choice.extendTo(cursor + step);
    else if (step) choice.moveTo(cursor + step);
    else if (event.key === "Enter") opening(cursor);
    else if (selecting && event.key === " ") choice.toggle(cursor);
    else if (selecting && event.key.toLowerCase() === "a" && (event.ctrlKey || event.metaKey)) choice.selectAll();
    else if (event.key === "Escape" && choice.selected) choice.clear();
    else return;
    event.preventDefault();
  }

  function placed(index) {
    const item = list.items[index];
    const { label, state, content } = item
      ? cell(item)
      : {
          content: html`<div class="frame" />`,
        };
    const place = { left: (index % columns) * across, top: Math.floor(index / columns) * down, width: across - GAP };
    return html`
      <div
        key=${index}
        id="${id}-${index}"
        class=${index === cursor ? "cell cursor" : "cell"}
        style=${place}
        role="option"
        aria-label=${label}
        aria-posinset=${index + 1}
        aria-setsize=${list.complete || list.expected ? list.length : -1}
        aria-selected=${selecting ? choice.has(item) : index === cursor}
        data-state=${state}
        onClick=${(event) => click(event, index)}
        onDblClick=${(event) => selecting === "always" && !event.target.closest("button") && opening(index)}
      >
        ${content}${selecting && item && html`<span class="tick" />`}
      </div>
    `;
  }

  const shown = Array.from({ length: Math.max(0, Math.min(wanted, list.length) - start) }, (_, n) => placed(start + n));
  return html`
    <div
      ref=${element}
      class="grid"
      role="listbox"
      tabindex="0"
      aria-label=${label}
      aria-multiselectable=${selecting ? "true" : null}
      aria-activedescendant="${id}-${cursor}"
      data-selecting=${selecting}
      onScroll=${({ target }) => setScrolled(target.scrollTop)}
      onKeyDown=${press}
    >
      <div class="sheet" role="presentation" style=${{ height: Math.ceil(list.length / columns) * down }}>${shown}</div>
    </div>
  `;
}

/** Gives the keys back to the grid after one of its toolbar's buttons. */
export const focusGrid = () => document.querySelector(".grid")?.focus({ preventScroll: true });
