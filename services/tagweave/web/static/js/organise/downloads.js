// Saving the accepted tags as a file.

import { download } from "../api.js";
import { allStored } from "../changes/outbox.js";
import { session } from "../session.js";
import { html } from "../ui.js";
import { Field, Select } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { quoted } from "../words.js";

const FORMATS = [
  ["csv", "CSV, for a spreadsheet"],
  ["coco", "COCO, for training"],
  ["xmp", "XMP sidecars, for a photo manager"],
];
const SUFFIXES = { csv: "csv", coco: "json", xmp: "zip" };

/** Of an album, or with "" of the library. */
export function downloadTags(album) {
  const name = album || session.library;
  const body = html`
    <${Field} label="Format"><${Select} name="format" options=${FORMATS} chosen="csv" /><//>
    <p class="quiet">It holds the accepted tags with their boxes. Sidecars come as new files.</p>
    <p class="quiet">To add to the sidecars that you have, run “tagweave export” instead.</p>
  `;
  async function act({ format }) {
    await allStored();
    const href = URL.createObjectURL(await download(format, album));
    Object.assign(document.createElement("a"), { href, download: `${name}.${SUFFIXES[format]}` }).click();
    URL.revokeObjectURL(href);
  }
  return ask(`Download the tags of ${quoted(name)}`, body, { confirm: "Download", act });
}
