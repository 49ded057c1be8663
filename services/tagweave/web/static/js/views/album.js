// An album's matched groups, and each photo's tags to accept or reject.

import { useRef, useState } from "preact/hooks";

import { Groups } from "../album/groups.js";
import { moveFocus, Row } from "../album/rows.js";
import { call } from "../api.js";
import { write } from "../changes/outbox.js";
import { summaryAsItIs } from "../operations.js";
import { deleteAlbum, renameAlbum } from "../organise/albums.js";
import { downloadTags } from "../organise/downloads.js";
import { everything, PagedList, pagesOf } from "../pages.js";
import { href } from "../routes.js";
import { announce, session } from "../session.js";
import { STATES, taggingPages } from "../taggings.js";
import { leaveTrail, resumed } from "../trail.js";
import { html } from "../ui.js";
import { Button, Heading, Hint, IconButton, Tabs } from "../widgets/controls.js";
import { complain, Pending, toast } from "../widgets/notices.js";
import { Pager, usePage } from "../widgets/pager.js";
import { Running } from "../widgets/running.js";
import { counted, quoted } from "../words.js";
import { NothingYet } from "./photos.js";

/** Its children are further actions. */
export function AlbumHeading({ album: { album_id, photo_count }, view, children }) {
  const link = (words, to) => [words, href(to, { album: album_id }), to === view];
  return html`
    <${Heading} title=${album_id} about=${counted(photo_count, "photo")}>
      ${children}
      <${IconButton} symbol="download" label="Download tags" run=${() => downloadTags(album_id)} />
      <${IconButton} needs="tag" symbol="rename" label="Rename the album" run=${() => renameAlbum(album_id)} />
      <${IconButton} needs="admin" symbol="trash" label="Delete the album" run=${() => deleteAlbum(album_id)} />
    <//>
    <${Tabs} label="Album" links=${[link("Photos", "photos"), link("Groups and tags", "album")]} />
  `;
}

export function AlbumView({ query }) {
  const album_id = query.get("album") ?? "";
  const [suggesting, setSuggesting] = useState(null);
  const album = useRef();
  const makeList = async () => {
    album.current = await call("GetAlbum", { album_id });
    return new PagedList(pagesOf("ListPhotos", { album_id }, "photos"), album.current.photo_count);
  };
  const tagsOf = ({ photo_id }) => everything(taggingPages({ photo_id, states: STATES }));
  const reading = usePage(makeList, 24, {
    index: resumed()?.index,
    details: (photos) => Promise.all(photos.map(tagsOf)),
  });
  const page = reading.data;
  if (!page) return html`<${Pending} ...${reading} />`;

  const suggest = async () => setSuggesting(await write("SuggestTags", { user: session.user, album_id }));
  async function ended(operation) {
    if (operation.error) complain(operation.error);
    else toast(`${quoted(album_id)}: ${(await summaryAsItIs(operation)).toLowerCase()}.`);
    setSuggesting(null);
    announce("change");
  }

  const row = (photo, n) => html`
    <${Row}
      key=${photo.photo_id}
      ...${photo}
      read=${page.details[n]}
      open=${() => leaveTrail(page.list, page.start + n)}
    />
  `;
  function body() {
    if (suggesting) return html`<${Running} operation=${suggesting} words="Suggesting tags" ended=${ended} />`;
    if (!page.items.length) return html`<${NothingYet} album=${album_id} />`;
    return html`
      <${Pager} page=${page}>
        <${Groups} ...${album.current} />
        <${Hint} keys=${{ "←↑↓→": "move", A: "accept", R: "reject" }} />
        <ul class="rows tagged" aria-label="Photos and their tags" onKeyDown=${moveFocus}>
          ${page.items.map(row)}
        </ul>
      <//>
    `;
  }
  const idle = page.items.length > 0 && !suggesting;
  return html`
    <${AlbumHeading} album=${album.current} view="album">
      <a class="button plain" href=${href("inbox", { album: album_id })}>Review in the inbox</a>
      <${Button} needs="tag" kind="primary" symbol="suggest" disabled=${!idle} run=${suggest}>Suggest tags<//>
    <//>
    ${body()}
  `;
}
