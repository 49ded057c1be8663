// The search field. A search stays within the open album, and adds to the words and tags that are chosen.

import { useRef } from "preact/hooks";

import { useKeys } from "../gestures.js";
import { icon } from "../icons.js";
import { go, openAlbum, route } from "../routes.js";
import { html } from "../ui.js";
import { choosePicture } from "../views/find.js";
import { IconButton } from "../widgets/controls.js";
import { Typeahead } from "../widgets/typeahead.js";

export function Search() {
  const input = useRef();
  useKeys({ "/": () => input.current.select() });
  const { view, query } = route();
  const album = openAlbum();
  const [tags, text] = view === "photos" ? [query.getAll("tag"), query.get("text") ?? ""] : [[], ""];
  const submit = (event) => {
    event.preventDefault();
    go("photos", { album, tag: tags, text: input.current.value.trim() });
  };
  const leave = (event) => event.key === "Escape" && !event.defaultPrevented && input.current.blur();
  return html`
    <form class="search" role="search" onSubmit=${submit} onKeyDown=${leave}>
      ${icon("search")}
      <${Typeahead}
        floating
        input=${input}
        aria-label="Search"
        placeholder=${album ? "Search this album" : "Search by tag, name or description"}
        defaultValue=${text}
        pick=${(tag) => go("photos", { album, tag: [...new Set([...tags, tag])] })}
      />
      <${IconButton} symbol="camera" label="Find by a picture" run=${choosePicture} />
    </form>
  `;
}
