// Making, renaming and deleting albums.

import { write } from "../changes/outbox.js";
import { go, route } from "../routes.js";
import { html } from "../ui.js";
import { Field } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { quoted } from "../words.js";

const nameField = (name) => html`<${Field} label="Name"><input name="name" required defaultValue=${name} /><//>`;

export async function createAlbum() {
  const act = ({ name }) => write("CreateAlbum", { album_id: name.trim() });
  const album = await ask("New album", nameField(""), { confirm: "Create", act });
  if (album) go("photos", { album: album.album_id });
}

export async function renameAlbum(album_id) {
  const act = ({ name }) => write("RenameAlbum", { album_id, new_album_id: name.trim() });
  const album = await ask(`Rename ${quoted(album_id)}`, nameField(album_id), { confirm: "Rename", act });
  if (album) go(route().view, { album: album.album_id });
}

export async function deleteAlbum(album_id) {
  const body = html`<p>Its photos stay in the library, with their tags.</p>`;
  const act = () => write("DeleteAlbum", { album_id });
  if (await ask(`Delete the album ${quoted(album_id)}?`, body, { confirm: "Delete", danger: true, act })) go("albums");
}
