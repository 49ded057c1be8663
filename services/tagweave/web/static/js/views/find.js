// The photos that show the same thing as a picture, which is not stored.

import { bytesOf, call, thumbnailUrl } from "../api.js";
import { PagedList } from "../pages.js";
import { useData } from "../reading.js";
import { go } from "../routes.js";
import { openFrom, resumed } from "../trail.js";
import { html } from "../ui.js";
import { useChoice } from "../widgets/choice.js";
import { Button, Heading, pickFiles } from "../widgets/controls.js";
import { Grid } from "../widgets/grid.js";
import { Empty, Pending } from "../widgets/notices.js";
import { Picture } from "../widgets/picture.js";
import { counted, fileName, percent, quoted } from "../words.js";

const MOST = 1000; // the limit of one call

let sought = null; // the file, and its address for showing it

export function findByPicture(file) {
  if (sought) URL.revokeObjectURL(sought.url);
  sought = { file, url: URL.createObjectURL(file) };
  go("find");
}

export async function choosePicture() {
  const [file] = await pickFiles({});
  if (file) findByPicture(file);
}

async function find(signal) {
  if (!sought) return null;
  if (resumed()) return resumed().list;
  const answer = await call("FindObject", { query: { image: await bytesOf(sought.file) }, limit: MOST }, { signal });
  return new PagedList(async () => ({ ...answer, items: answer.matches })).reach(1);
}

export function FindView() {
  const reading = useData(find, [], { live: false });
  const list = reading.data;
  const advice = "Drop a picture here, cut close round the thing that you are looking for.";
  function results() {
    if (!sought) return html`<${Empty} symbol="camera" title="No picture yet" advice=${advice} />`;
    if (!list) return html`<${Pending} ...${reading} />`;
    if (list.length) return html`<${Matches} list=${list} />`;
    return html`<${Empty} symbol="search" title="No photos" advice="${list.lastPage.empty_reason} ${advice}" />`;
  }
  const count = list && `${list.length === MOST ? "The best " : ""}${counted(list.length, "match", "matches")}`;
  const lead = sought && html`<span class="seed"><${Picture} src=${sought.url} /></span>`;
  return html`
    <${Heading} title="Find by a picture" about=${count && `${count} for ${quoted(sought.file.name)}`} lead=${lead}>
      <${Button} symbol="camera" run=${choosePicture}>Choose a picture<//>
    <//>
    ${results()}
  `;
}

function Matches({ list }) {
  const choice = useChoice(list, { idOf: (match) => match });
  function cell({ photo_id, box, score }) {
    const content = html`
      <div class="frame crop"><${Picture} patient src=${thumbnailUrl(photo_id, sought.url, 360, box)} /></div>
      <div class="caption">
        <bdi title=${photo_id}>${fileName(photo_id)}</bdi>
        <small>${percent(score)}</small>
      </div>
    `;
    return { label: `${photo_id}, ${percent(score)}`, content };
  }
  return html`<${Grid} label="Matches" choice=${choice} cell=${cell} open=${(index) => openFrom(list, index)} />`;
}
