// What surrounds every view: the sections, the library, the search field and the user.

import { useLayoutEffect, useRef } from "preact/hooks";

import { outbox, unsent } from "../changes/outbox.js";
import { undo } from "../changes/undo.js";
import { useKeys } from "../gestures.js";
import { icon } from "../icons.js";
import { useData } from "../reading.js";
import { go, href } from "../routes.js";
import { may, READ_ONLY, session } from "../session.js";
import { waitingList } from "../taggings.js";
import { html } from "../ui.js";
import { choosePhotos, DropZone } from "../uploads/adding.js";
import { Tray } from "../uploads/tray.js";
import { ActivityView } from "../views/activity.js";
import { AlbumView } from "../views/album.js";
import { AlbumsView } from "../views/albums.js";
import { FindView } from "../views/find.js";
import { InboxView } from "../views/inbox.js";
import { ObjectView } from "../views/object.js";
import { ObjectsView } from "../views/objects.js";
import { OperationView } from "../views/operation.js";
import { PhotoView } from "../views/photo.js";
import { PhotosView } from "../views/photos.js";
import { TagsView } from "../views/tags.js";
import { TeachView } from "../views/teach.js";
import { watch } from "../watch.js";
import { Button } from "../widgets/controls.js";
import { Dialogs } from "../widgets/dialogs.js";
import { counted } from "../words.js";
import { showKeys } from "./help.js";
import { LibraryChooser } from "./libraries.js";
import { place } from "./navigation.js";
import { editPreferences } from "./preferences.js";
import { Search } from "./search.js";

const SECTIONS = {
  photos: "Photos",
  albums: "Albums",
  inbox: "Inbox",
  objects: "Objects",
  tags: "Tags",
  activity: "Activity",
};
// Each with its section. A view takes the address's query.
const VIEWS = new Map([
  ["photos", [PhotosView, "photos"]],
  ["photo", [PhotoView, "photos"]],
  ["find", [FindView, "photos"]],
  ["albums", [AlbumsView, "albums"]],
  ["album", [AlbumView, "albums"]],
  ["inbox", [InboxView, "inbox"]],
  ["objects", [ObjectsView, "objects"]],
  ["object", [ObjectView, "objects"]],
  ["teach", [TeachView, "objects"]],
  ["tags", [TagsView, "tags"]],
  ["activity", [ActivityView, "activity"]],
  ["operation", [OperationView, "activity"]],
]);
const COUNTED = 99; // suggestions, at most

export function Frame() {
  const { view, query, visit } = place;
  const [View, section] = VIEWS.get(view) ?? VIEWS.get("photos");
  const main = useRef();
  useLayoutEffect(() => main.current.focus({ preventScroll: true }), [visit]);
  const numbered = Object.keys(SECTIONS).map((name, n) => [n + 1, () => go(name)]);
  useKeys({ ...Object.fromEntries(numbered), "?": showKeys, z: undo });
  const name = session.user || "Viewer";
  return html`
    <div class="frame-of-page">
      <div class="side">
        <div class="brand">
          <img src="icon.svg" alt="" />
          <span>tagweave</span>
        </div>
        <${LibraryChooser} />
        <${Sections} current=${view === "photos" && query.has("album") ? "albums" : section} />
        <div class="foot">
          <${Button} kind="quiet" symbol="keys" shortcut="?" run=${showKeys}>Keyboard<//>
          <${Button} kind="quiet" symbol="user" name=${`Preferences of ${name}`} run=${editPreferences}>${name}<//>
        </div>
      </div>
      <header class="top">
        <${Search} key=${visit} />
        <${Button} needs="tag" symbol="add" run=${choosePhotos}>Add photos<//>
        <${Button} needs="tag" symbol="albums" run=${() => choosePhotos({ folder: true })}>Add a folder<//>
        ${!may("tag") && html`<span class="badge" title=${READ_ONLY}>Read only</span>`}
      </header>
      <main tabindex="-1" ref=${main}><${View} key=${visit} query=${query} /></main>
      <${Outage} />
      <${DropZone} />
      <${Tray} />
      <${Dialogs} />
    </div>
  `;
}

function Sections({ current }) {
  const { data: count } = useData(async () => (await waitingList().reach(COUNTED + 1)).length, [session.library]);
  const link = ([name, words]) => html`
    <a href=${href(name)} aria-current=${name === current ? "page" : null}>
      ${icon(name)}
      <span>${words}</span>
      ${name === "inbox" && count > 0 && html`<span class="count">${count > COUNTED ? `${COUNTED}+` : count}</span>`}
    </a>
  `;
  return html`<nav class="sections" aria-label="Sections">${Object.entries(SECTIONS).map(link)}</nav>`;
}

function Outage() {
  const waiting = outbox.stalled && `${counted(unsent.length, "change")} not saved yet. They are kept and sent again.`;
  if (!session.outage && !waiting) return null;
  return html`
    <div class="outage" role="alert">
      <span>${[session.outage, waiting].filter(Boolean).join(" ")}</span>
      <${Button} run=${watch}>Try now<//>
    </div>
  `;
}
