// Tagging, moving and deleting many photos at once. Each resolves with whether it was done.

import { call } from "../api.js";
import { unwrite, wasVouchedFor } from "../changes/edits.js";
import { allStored, write } from "../changes/outbox.js";
import { confirm, undoable } from "../changes/undo.js";
import { everything, inCalls, pagesOf } from "../pages.js";
import { useData } from "../reading.js";
import { announce, session } from "../session.js";
import { ACCEPTED, standing, taggingPages } from "../taggings.js";
import { html } from "../ui.js";
import { Field } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { toast } from "../widgets/notices.js";
import { TagField } from "../widgets/typeahead.js";
import { counted, fileName, number, quoted } from "../words.js";

const named = (photos) =>
  photos.length === 1 ? quoted(fileName(photos[0].photo_id)) : counted(photos.length, "photo");

/** A photo that was deleted meanwhile is passed over. After any other failure, confirming again finishes the rest. */
async function forEach(photos, report, action) {
  for (const [done, { photo_id }] of photos.entries()) {
    report(`${number(done)} of ${number(photos.length)}`);
    await action(photo_id).catch((error) => {
      if (error.code !== "NOT_FOUND") throw error;
    });
  }
  announce("change");
}

export function tagPhotos(photos) {
  const by = { library_id: session.library, user: session.user };
  const written = [];
  const body = html`<${TagField} label="Tag" name="tag" required />`;
  async function act({ tag }, report) {
    await allStored();
    const before = await everything(taggingPages({ tag, states: [ACCEPTED] }));
    const had = new Set(
      before.filter((each) => !each.box_id && standing(each) === "accepted").map((each) => each.photo_id),
    );
    const lacking = photos.filter(({ photo_id }) => !had.has(photo_id));
    await forEach(lacking, report, async (photo_id) => {
      const tagging = await call("CreateTagging", { ...by, photo_id, tag });
      if (!wasVouchedFor(tagging, by.user)) written.push(tagging);
    });
    if (!written.length) return toast(`They all have ${quoted(tag)} already.`);
    const revert = async () => (await Promise.all(written.map(unwrite))).some(Boolean);
    confirm(undoable({ what: `Tagged ${named(written)} with ${quoted(written[0].tag)}`, revert }));
  }
  return ask(`Tag ${named(photos)}`, body, { confirm: "Tag", act });
}

async function changeAlbum(library_id, album_id, change, photos) {
  for (const some of inCalls(album_id ? photos : [])) {
    await write("UpdateAlbumPhotos", {
      library_id,
      album_id,
      [`${change}_photo_ids`]: some.map((each) => each.photo_id),
    });
  }
}

/** Either album may be "". Photos join the one before they leave the other, so a failure drops none from both. */
async function move(photos, from, to, what) {
  const library = session.library;
  const there = to ? await everything(pagesOf("ListPhotos", { album_id: to }, "photos")) : [];
  const members = new Set(there.map((photo) => photo.photo_id));
  const joining = photos.filter(({ photo_id }) => !members.has(photo_id));
  await changeAlbum(library, to, "add", joining);
  await changeAlbum(library, from, "remove", photos);
  async function revert() {
    await changeAlbum(library, from, "add", photos);
    await changeAlbum(library, to, "remove", joining);
    return true;
  }
  confirm(undoable({ what, revert }));
  return true;
}

const albumNames = async () => (await everything(pagesOf("ListAlbums", {}, "albums"))).map((album) => album.album_id);

/** It fills by itself, so that the dialog is there for the first key that is typed. */
function AlbumNames({ but }) {
  const { data: names = [] } = useData(albumNames, [], { live: false });
  return html`<datalist id="albums">${names.map((name) => name !== but && html`<option value=${name} />`)}</datalist>`;
}

/** Out of the album `from`, if one is open, and into one that is there or new. */
export function movePhotos(photos, from) {
  const body = html`
    <${Field} label="Album"><input name="album" list="albums" required autocomplete="off" /><//>
    <${AlbumNames} but=${from} />
    <p class="quiet">A new name makes a new album. A photo can be in several.</p>
  `;
  async function act({ album }) {
    const albums = await albumNames();
    const to = albums.includes(album) ? album : album.trim().normalize();
    if (to === from) throw new Error("They are in that album already.");
    if (!albums.includes(to)) await write("CreateAlbum", { album_id: to });
    await move(photos, from, to, `${from ? "Moved" : "Added"} ${named(photos)} to ${quoted(to)}`);
  }
  return ask(`${from ? "Move" : "Add"} ${named(photos)} to an album`, body, { confirm: from ? "Move" : "Add", act });
}

export const takeOutOfAlbum = (photos, album) =>
  move(photos, album, "", `Took ${named(photos)} out of ${quoted(album)}`);

export function deletePhotos(photos) {
  const library_id = session.library;
  const whose = photos.length === 1 ? "Its" : "Their";
  const body = html`
    <p>${whose} boxes and tags go too, and this cannot be undone. Your own files are not touched.</p>
  `;
  const act = (_, report) => forEach(photos, report, (photo_id) => call("DeletePhoto", { library_id, photo_id }));
  return ask(`Delete ${named(photos)}?`, body, { confirm: "Delete", danger: true, act });
}
