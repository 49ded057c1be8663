// Addresses, as "#/view?name=value". Ids go in the query, where any character is safe.

import { lastPlace, session } from "./session.js";

export function href(view, values = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries({ library: session.library, ...values })) {
    for (const each of [value].flat()) if (each != null && each !== "") query.append(name, each);
  }
  return `#/${view}?${query}`;
}

export function go(view, values) {
  const address = href(view, values);
  if (address === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = address;
}

/** Changes the address without starting the view again. */
export function amend(view, values) {
  history.replaceState(null, "", href(view, values));
  lastPlace.set(location.hash);
}

export function route() {
  const [, view, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  return { view: view ?? "photos", query: new URLSearchParams(query) };
}

/** The album that searches stay in and that dropped photos go to, or "". */
export function openAlbum() {
  const { view, query } = route();
  return (["photos", "album"].includes(view) && query.get("album")) || "";
}
