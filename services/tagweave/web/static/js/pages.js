// A long list, fetched as far as it is looked at.

import { call } from "./api.js";
import { session } from "./session.js";

export class PagedList {
  items = [];
  complete = false;
  lastPage = null;
  #token = "";
  #fetching = null;
  #fetchPage;

  /** `expected` is its length, if that is known beforehand. `last({library_id})` fetches items to end it with. */
  constructor(method, fields, name, { expected = 0, convert = (item) => item, last } = {}) {
    const request = { library_id: session.library, ...fields };
    this.expected = Number(expected);
    this.#fetchPage = async (page_size) => {
      const page = await call(method, { ...request, page_size, page_token: this.#token });
      const ending = last && !page.next_page_token ? await last({ library_id: request.library_id }) : [];
      this.items.push(...page[name].map(convert), ...ending);
      this.lastPage = page;
      this.#token = page.next_page_token;
      this.complete = !this.#token;
    };
  }

  get length() {
    return this.complete ? this.items.length : Math.max(this.expected, this.items.length);
  }

  /** Resolves once `count` items are there, or all are. */
  async reach(count) {
    while (!this.complete && this.items.length < count) {
      const size = Math.min(1000, Math.max(200, count - this.items.length));
      this.#fetching ??= this.#fetchPage(size).finally(() => (this.#fetching = null));
      await this.#fetching;
    }
    return this;
  }
}
