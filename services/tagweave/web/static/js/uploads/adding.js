// The ways that files come in: the pickers, and dropping them anywhere on the page.

import { useState } from "preact/hooks";

import { useListener } from "../gestures.js";
import { icon } from "../icons.js";
import { openAlbum, route } from "../routes.js";
import { may, session } from "../session.js";
import { html } from "../ui.js";
import { findByPicture } from "../views/find.js";
import { pickFiles } from "../widgets/controls.js";
import { quoted } from "../words.js";
import { dropped, picked, withSidecars } from "./files.js";
import { membersOf } from "./placing.js";
import { queue } from "./queue.js";

const FINDING_SHARE = 0.25; // of the window's height, at its top

/** They go where the person was when they began. */
async function add(finding) {
  const album = openAlbum();
  const place = { library: session.library, user: session.user, album, idIn: membersOf(album) };
  const files = withSidecars(await finding);
  if (files.length) queue.add(files, place);
}

export const choosePhotos = ({ folder = false } = {}) =>
  add(pickFiles({ multiple: true, webkitdirectory: folder }).then(picked));

export function DropZone() {
  const [target, setTarget] = useState(null);
  const findsOnly = !may("tag") || route().view === "find";
  // Several files, or a folder, are always meant to be added.
  const isOneFile = ({ items }) => items.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory;
  const targetOf = ({ clientY, dataTransfer }) =>
    !may("tag") || (isOneFile(dataTransfer) && (findsOnly || clientY < innerHeight * FINDING_SHARE)) ? "find" : "add";
  const withFiles = (listener) => (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    listener(event);
  };
  const hover = withFiles((event) => setTarget(targetOf(event)));
  useListener(document, "dragenter", hover);
  useListener(document, "dragover", hover);
  useListener(
    document,
    "drop",
    withFiles((event) => {
      setTarget(null);
      if (targetOf(event) === "find") findByPicture(event.dataTransfer.files[0]);
      else add(dropped(event.dataTransfer));
    }),
  );
  if (!target) return null;
  const area = (name, symbol, title, advice) => html`
    <div class=${name} data-active=${name === target}>
      ${icon(symbol)}
      <h2>${title}</h2>
      <p>${advice}</p>
    </div>
  `;
  const where = openAlbum() ? `Photos go into ${quoted(openAlbum())}.` : "Each folder becomes an album.";
  return html`
    <div class="drop-zone" onDragLeave=${() => setTarget(null)}>
      ${area("find", "camera", "Drop one picture here to find it", "It is not stored.")}
      ${(!findsOnly || target === "add") && area("add", "upload", "Drop to add", where)}
    </div>
  `;
}
