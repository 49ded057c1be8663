// Every album, with its first photo.

import { call, thumbnailUrl } from "../api.js";
import { createAlbum } from "../organise/albums.js";
import { PagedList, pagesOf } from "../pages.js";
import { pause, useData } from "../reading.js";
import { go } from "../routes.js";
import { may } from "../session.js";
import { html } from "../ui.js";
import { choosePhotos } from "../uploads/adding.js";
import { useChoice } from "../widgets/choice.js";
import { Button, Heading } from "../widgets/controls.js";
import { Grid } from "../widgets/grid.js";
import { Empty, Pending } from "../widgets/notices.js";
import { Picture } from "../widgets/picture.js";
import { counted } from "../words.js";

export function AlbumsView() {
  const reading = useData((signal, shown) =>
    new PagedList(pagesOf("ListAlbums", {}, "albums")).reach(shown?.viewed ?? 1),
  );
  const list = reading.data;
  if (!list) return html`<${Pending} ...${reading} />`;
  const nothing = html`
    <${Empty} symbol="albums" title="No albums yet" advice=${may("tag") && "Drop a folder here, and it becomes one."}>
      <${Button} needs="tag" kind="primary" symbol="albums" run=${() => choosePhotos({ folder: true })}>
        Choose a folder
      <//>
    <//>
  `;
  return html`
    <${Heading} title="Albums" about=${list.complete && list.length > 0 && counted(list.length, "album")}>
      <${Button} needs="tag" symbol="add" run=${createAlbum}>New album<//>
    <//>
    ${list.length ? html`<${Albums} list=${list} />` : nothing}
  `;
}

function Albums({ list }) {
  const choice = useChoice(list, { idOf: (album) => album.album_id });
  const open = (index) => go("photos", { album: list.items[index].album_id });
  return html`<${Grid} label="Albums" width=${200} caption=${48} choice=${choice} cell=${cell} open=${open} />`;
}

function cell({ album_id, photo_count, cover_photo_id }) {
  const size = counted(photo_count, "photo");
  const content = html`
    <div class="frame">
      ${cover_photo_id && html`<${Cover} photo_id=${cover_photo_id} />`}
    </div>
    <div class="caption" title=${album_id}><bdi>${album_id}</bdi></div>
    <small class="source">${size}</small>
  `;
  return { label: `${album_id}, ${size}`, content };
}

/** A thumbnail's address needs the photo's checksum. None is asked for if the album is scrolled past. */
function Cover({ photo_id }) {
  const find = (signal) => pause(60).then(() => call("GetPhoto", { photo_id }, { signal }));
  const { data } = useData(find, [photo_id], { live: false });
  return data && html`<${Picture} src=${thumbnailUrl(data.photo_id, data.checksum, 480)} />`;
}
