// A grid's cursor and selection.

import { useState } from "preact/hooks";

import { resumed } from "../trail.js";
import { clamp, redraw } from "../ui.js";

class Choice {
  list = null;
  cursor = resumed()?.index ?? 0;
  moves = 0; // of the cursor, each of which brings it into view
  /** Each item as it was seen when selected, by id. Null if there is no selection, which is not an empty one. */
  selected = null;
  #anchor = this.cursor;
  #options;

  constructor(options) {
    this.#options = { seen: (item) => item, eligible: () => true, ...options };
  }

  /** The selected items, or with no selection the one under the cursor. */
  get chosen() {
    if (this.selected) return [...this.selected.values()];
    return this.list.items.slice(this.cursor, this.cursor + 1).map(this.#options.seen);
  }

  has(item) {
    return Boolean(item && this.selected?.has(this.#options.idOf(item)));
  }

  indexOf(item) {
    return this.list.items.findIndex((each) => this.#options.idOf(each) === this.#options.idOf(item));
  }

  moveTo(index) {
    if (!this.selected?.size) this.selected = null;
    this.#anchor = this.#place(index);
  }

  async extendTo(index) {
    const ends = [this.#anchor, this.#place(index)];
    const { items } = await this.list.reach(Math.max(...ends) + 1);
    this.#select(items.slice(Math.min(...ends), Math.max(...ends) + 1));
  }

  toggle(index) {
    const item = this.list.items[index];
    if (!item) return;
    if (this.has(item)) this.drop(item);
    else (this.selected ??= new Map()).set(this.#options.idOf(item), this.#options.seen(item));
    this.moveTo(index);
  }

  async selectAll() {
    this.#select([]); // so that no key acts on the cursor while the rest is fetched
    const { items } = await this.list.reach(Infinity);
    if (this.selected) this.#select(items.filter((item) => this.#options.eligible(this.#options.seen(item))));
  }

  drop(item) {
    this.selected?.delete(this.#options.idOf(item));
  }

  clear() {
    this.selected = null;
    redraw();
  }

  #select(items) {
    this.selected = new Map(items.map((item) => [this.#options.idOf(item), this.#options.seen(item)]));
    redraw();
  }

  #place(index) {
    this.moves++;
    redraw();
    return (this.cursor = clamp(index, 0, this.list.length - 1));
  }
}

/** `options` has `idOf(item)`, and may have `seen(item)` for how it is shown and `eligible(item)` for selecting all. */
export function useChoice(list, options) {
  const [choice] = useState(() => new Choice(options));
  choice.list = list;
  choice.cursor = clamp(choice.cursor, 0, Math.max(0, list.length - 1));
  return choice;
}
