// A long list, fetched as far as it is looked at.

import { call } from "./api.js";
import { session } from "./session.js";

/** A source of pages: a function from a page's size and token to the answer, with its field `name` as `items`. */
export function pagesOf(method, fields, name, ask = call) {
  const request = { library_id: session.library, ...fields };
  return async (position) => {
    const page = await ask(method, { ...request, ...position });
    return { ...page, items: page[name] };
  };
}

export class PagedList {
  items = [];
  complete = false;
  lastPage = null;
  viewed = 1; // how far down it is being shown
  #fetching = null;
  #pages;

  /** `expected` is its length, if that is known beforehand. */
  constructor(pages, expected = 0) {
    this.#pages = pages;
    this.expected = Number(expected);
  }

  get length() {
    return this.complete ? this.items.length : Math.max(this.expected, this.items.length);
  }

  /** Resolves once `count` items are there, or all are. */
  async reach(count) {
    while (!this.complete && this.items.length < count) {
      const size = Math.min(1000, Math.max(200, count - this.items.length));
      await (this.#fetching ??= this.#fetch(size).finally(() => (this.#fetching = null)));
    }
    return this;
  }

  async #fetch(page_size) {
    this.lastPage = await this.#pages({ page_size, page_token: this.lastPage?.next_page_token ?? "" });
    this.items.push(...this.lastPage.items);
    this.complete = !this.lastPage.next_page_token;
  }
}

export const everything = async (pages) => (await new PagedList(pages).reach(Infinity)).items;

/** In parts that fit one call each. */
export const inCalls = (items) =>
  Array.from({ length: Math.ceil(items.length / 1000) }, (_, n) => items.slice(1000 * n, 1000 * (n + 1)));
