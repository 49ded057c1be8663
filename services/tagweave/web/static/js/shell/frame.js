// What surrounds every view: the sections, the library, the search field and the user.

import { takeBack } from "../decisions.js";
import { debounced, fill, h, shortcuts } from "../dom.js";
import { icon } from "../icons.js";
import { go, href, route } from "../routes.js";
import { news, READ_ONLY, session } from "../session.js";
import { pick, uploads } from "../uploads/tray.js";
import { waitingCount } from "../waiting.js";
import { admin, button, select, writing } from "../widgets/controls.js";
import { typeahead } from "../widgets/typeahead.js";
import { showKeys } from "./help.js";
import { editLibrary } from "./library-settings.js";
import { editPreferences } from "./preferences.js";

const SECTIONS = { photos: "Photos", albums: "Albums", inbox: "Inbox", tags: "Tags", activity: "Activity" };
const WITHIN = { photo: "photos", album: "albums", operation: "activity" };
const COUNTED = 99; // suggestions, at most

export class Frame {
  main = h("main", { tabindex: -1 });
  #links = h("nav.sections", { "aria-label": "Sections" });
  #waiting = h("span.count");
  #search = typeahead({ "aria-label": "Search", placeholder: "Search by tag, name or description" }, (tag) =>
    this.#find(tag),
  );
  #library;
  #user = button("", () => editPreferences().then(() => this.update()), { symbol: "user", kind: "quiet" });

  constructor(libraries) {
    const names = libraries.map(({ library_id }) => [library_id, library_id]);
    const onchange = ({ target }) => go("photos", { library: target.value });
    this.#library = select(names, "", { "aria-label": "Library", onchange });
    const brand = h("div.brand", {}, h("img", { src: "icon.svg", alt: "" }), h("span", {}, "tagweave"));
    const foot = h(
      "div.foot",
      {},
      button("Keyboard", showKeys, { symbol: "keys", kind: "quiet", key: "?" }),
      admin(button("Library settings", editLibrary, { symbol: "suggest", kind: "quiet" })),
      this.#user,
    );
    const side = h(
      "div.side",
      {},
      brand,
      h("label.library", {}, h("small", {}, "Library"), this.#library),
      this.#links,
      foot,
    );
    const top = h(
      "header.top",
      {},
      this.#searchForm(),
      writing(button("Add photos", pick, { symbol: "add" })),
      writing(button("Add a folder", () => pick({ folder: true }), { symbol: "albums" })),
      session.readOnly && h("span.badge", { title: READ_ONLY, "data-state": "read-only" }, "Read only"),
    );
    this.element = h("div.frame-of-page", {}, side, top, this.main, uploads());

    const sections = Object.keys(SECTIONS).map((view, n) => [n + 1, () => go(view)]);
    shortcuts({ ...Object.fromEntries(sections), "/": () => this.#search.input.select(), "?": showKeys, z: takeBack });
    for (const name of ["tags", "photos"]) news.addEventListener(name, this.#count);
  }

  /** Follows the address. */
  update() {
    const { view, query } = route();
    const current = view === "photos" && query.has("album") ? "albums" : (WITHIN[view] ?? view);
    const link = ([name, words]) => {
      const attributes = { href: href(name), "aria-current": name === current && "page" };
      return h("a", attributes, icon(name), h("span", {}, words), name === "inbox" && this.#waiting);
    };
    fill(this.#links, Object.entries(SECTIONS).map(link));
    this.#library.value = session.library;
    this.#search.input.value = (view === "photos" && query.get("text")) || "";
    this.#user.lastChild.textContent = session.user || "No name";
    this.#user.ariaLabel = `Preferences of ${session.user || "no name"}`;
    this.#count();
  }

  #searchForm() {
    const { input, element } = this.#search;
    const onsubmit = (event) => {
      event.preventDefault();
      go("photos", { album: this.#narrowed().album, text: input.value.trim() });
    };
    input.addEventListener("keydown", (event) => event.key !== "Escape" || event.defaultPrevented || input.blur());
    return h("form.search", { role: "search", onsubmit }, icon("search"), element);
  }

  /** A search from a grid of photos stays within its album and tags. */
  #narrowed() {
    const { view, query } = route();
    return view === "photos" ? { album: query.get("album"), tags: query.getAll("tag") } : { tags: [] };
  }

  #find(tag) {
    const { album, tags } = this.#narrowed();
    go("photos", { album, tag: [...new Set([...tags, tag])] });
  }

  #count = debounced(async () => {
    const count = await waitingCount(COUNTED).catch(() => 0); // the view reports what is wrong
    this.#waiting.textContent = count > COUNTED ? `${COUNTED}+` : count || "";
  }, 300);
}
