// The photos of the library or of an album, or those that a search finds.

import { call, thumbnailUrl } from "../api.js";
import { icon } from "../icons.js";
import { downloadTags } from "../organise/downloads.js";
import { deletePhotos, movePhotos, tagPhotos, takeOutOfAlbum } from "../organise/photos.js";
import { everything, PagedList, pagesOf } from "../pages.js";
import { useData } from "../reading.js";
import { href } from "../routes.js";
import { may, READ_ONLY, session } from "../session.js";
import { openFrom, resumed, trail } from "../trail.js";
import { html } from "../ui.js";
import { choosePhotos } from "../uploads/adding.js";
import { useChoice } from "../widgets/choice.js";
import { Badge, Button, Heading, IconButton } from "../widgets/controls.js";
import { focusGrid, Grid } from "../widgets/grid.js";
import { Empty, Pending } from "../widgets/notices.js";
import { Picture } from "../widgets/picture.js";
import { counted, fileName, number, quoted, word } from "../words.js";
import { AlbumHeading } from "./album.js";

const REASONS = { tags: "tag", names: "name", looks: "looks" };
const READ_AGAIN = 1000; // photos; a longer grid is read again only when their number changes

export function PhotosView({ query }) {
  const search = { album: query.get("album") ?? "", tag: query.getAll("tag"), text: query.get("text") ?? "" };
  const searching = Boolean(search.text || search.tag.length);
  const reading = useData((signal, earlier) => read(search, earlier?.list), [], { live: !search.text });
  if (!reading.data) return html`<${Pending} ...${reading} />`;
  const { whole, list } = reading.data;
  const library = () => html`
    <${Heading} title="Photos" about=${counted(whole.photo_count, "photo")}>
      ${list.length > 0 && html`<${Button} symbol="download" run=${() => downloadTags("")}>Download tags<//>`}
    <//>
  `;
  const plain = search.album ? html`<${AlbumHeading} album=${whole} view="photos" />` : library();
  const changed = () => {
    trail.address = null;
    if (searching) reading.restart();
  };
  const nothing = () => (searching ? nothingFound(search, list) : html`<${NothingYet} album=${search.album} />`);
  return html`
    ${searching ? results(search, list) : plain}
    ${list.length ? html`<${Photos} list=${list} album=${search.album} changed=${changed} />` : nothing()}
  `;
}

async function read({ album: album_id, tag: tags, text }, shown) {
  const whole = await (album_id ? call("GetAlbum", { album_id }) : call("GetLibrary"));
  const total = text || tags.length ? 0 : Number(whole.photo_count);
  const earlier = shown ?? resumed()?.list;
  const kept = total && earlier?.expected === total && earlier.items.length > READ_AGAIN;
  const listing = pagesOf("ListPhotos", { album_id, tags }, "photos");
  const list = kept
    ? earlier
    : new PagedList(text ? await searchPages(album_id, text, tags.length && listing) : listing, total);
  return { whole, list: await list.reach(shown?.viewed ?? (resumed()?.index ?? 0) + 1) };
}

/** `tagged`, if given, are the pages of the photos that the search must stay among. */
async function searchPages(album_id, text, tagged) {
  const among = tagged && new Set((await everything(tagged)).map((photo) => photo.photo_id));
  const pages = pagesOf("SearchPhotos", { album_id, text }, "photos");
  let approximate = false; // what one page has missed, no later page brings
  return async (position) => {
    const page = await pages(position);
    approximate ||= Boolean(page.approximate);
    const photos = page.items.map(({ photo, reason }) => ({ ...photo, reason }));
    return { ...page, approximate, items: among ? photos.filter((photo) => among.has(photo.photo_id)) : photos };
  };
}

function Photos({ list, album, changed }) {
  const choice = useChoice(list, { idOf: (photo) => photo.photo_id });
  const count = choice.selected?.size ?? 0;
  const acting = (action) => async () => {
    if (!(await action(choice.chosen, album))) return;
    choice.clear();
    changed();
    focusGrid();
  };
  const tools = html`
    <div class="selection" role="toolbar" aria-label="Selected photos">
      <${IconButton} symbol="close" label="Clear the selection" run=${() => choice.clear()} />
      <span class="status">${number(count)} selected</span>
      <${Button} kind="quiet" run=${() => choice.selectAll().then(focusGrid)}>Select all<//>
      <${Button} symbol="tags" run=${acting(tagPhotos)}>Tag<//>
      <${Button} symbol="albums" run=${acting(movePhotos)}>${album ? "Move" : "Add to album"}<//>
      ${album && html`<${Button} symbol="less" run=${acting(takeOutOfAlbum)}>Take out<//>`}
      <${Button} needs="admin" kind="bad" symbol="trash" run=${acting(deletePhotos)}>Delete<//>
    </div>
  `;
  const open = (index) => openFrom(list, index);
  return html`
    <${Grid} label="Photos" selecting=${may("tag") ? "ticks" : null} choice=${choice} cell=${cell} open=${open} />
    ${count > 0 && tools}
  `;
}

function cell({ photo_id, checksum, reason }) {
  const content = html`
    <div class="frame">
      <${Picture} patient src=${thumbnailUrl(photo_id, checksum, 480)} />
      ${reason && html`<${Badge}>by ${REASONS[word(reason)]}<//>`}
    </div>
    <small class="source" title=${photo_id}>${fileName(photo_id)}</small>
  `;
  return { label: photo_id, content };
}

function results(search, list) {
  const without = (symbol, words, change) => html`
    <a class="chip" href=${href("photos", { ...search, ...change })} aria-label="Remove the filter ${words}">
      ${icon(symbol)}
      <bdi>${words}</bdi>
      ${icon("close")}
    </a>
  `;
  const pending = Number(list.lastPage.pending_photo_count ?? 0);
  return html`
    <${Heading} title="Search" about="${list.complete ? "" : "Over "}${counted(list.length, "photo")}">
      ${search.album && without("albums", search.album, { album: null })}
      ${search.tag.map((tag) => without("tags", tag, { tag: search.tag.filter((each) => each !== tag) }))}
      ${search.text && without("search", search.text, { text: null })}
    <//>
    ${
      pending > 0 &&
      html`<p class="note">The looks of ${counted(pending, "photo")} are still being read. Search again soon.</p>`
    }
    ${list.lastPage.approximate && html`<p class="note">Only the likeliest photos were searched by looks.</p>`}
  `;
}

function nothingFound({ text, tag }, list) {
  const tags = tag.map(quoted).join(" with ");
  const searched = list.lastPage.searched_looks ? "tag, name, album or look" : "tag, name or album";
  const advice = text
    ? `No photo ${tags && `with ${tags} `}has a ${searched} that matches ${quoted(text)}.`
    : `${tags} is accepted on none.`;
  return html`
    <${Empty} symbol="search" title="No photos" advice=${advice}>
      ${!text && html`<a class="button plain" href=${href("inbox", { tag: tag.at(-1) })}>See its suggestions</a>`}
    <//>
  `;
}

export const NothingYet = ({ album }) => html`
  <${Empty}
    symbol="upload"
    title=${album ? "This album is empty" : `No photos in ${quoted(session.library)} yet`}
    advice=${may("tag") ? "Drop photos or folders anywhere on this page. Your own files are never changed." : READ_ONLY}
  >
    <${Button} needs="tag" kind="primary" run=${choosePhotos}>Choose photos<//>
    <${Button} needs="tag" run=${() => choosePhotos({ folder: true })}>Choose a folder<//>
  <//>
`;
