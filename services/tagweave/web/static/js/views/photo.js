// One photo, to draw boxes on and tag.

import { useState } from "preact/hooks";

import { Canvas } from "../editor/canvas.js";
import { useEditing } from "../editor/editing.js";
import { Panel } from "../editor/panel.js";
import { readPhoto } from "../editor/regions.js";
import { useZoom, ZoomControls } from "../editor/zoom.js";
import { useKeys } from "../gestures.js";
import { deletePhotos } from "../organise/photos.js";
import { useData } from "../reading.js";
import { href } from "../routes.js";
import { trail } from "../trail.js";
import { html } from "../ui.js";
import { IconButton, useTitle } from "../widgets/controls.js";
import { Pending } from "../widgets/notices.js";
import { number } from "../words.js";

export function PhotoView({ query }) {
  const reading = useData(() => readPhoto(query.get("id") ?? ""));
  if (!reading.data) return html`<${Pending} ...${reading} />`;
  return html`<${Editor} key=${reading.data.photo.checksum} read=${reading.data} boxId=${query.get("box")} />`;
}

function Editor({ read, boxId }) {
  const { photo } = read;
  const { photo_id } = photo;
  const { regions, entry, actions } = useEditing(read, boxId);
  const zoom = useZoom();
  const [preview, setPreview] = useState(null);
  const [list] = useState(trail.list?.items[trail.index]?.photo_id === photo_id ? trail.list : null);
  const back = () => location.assign(list ? trail.address : href("photos"));
  useTitle(photo_id);

  async function step(by) {
    const [index, address] = [trail.index + by, location.hash];
    const item = (await list?.reach(index + 1))?.items[index];
    if (!item || address !== location.hash) return;
    trail.index = index;
    location.replace(href("photo", { id: item.photo_id, box: item.box_id }));
  }

  async function remove() {
    const address = location.hash;
    if (!(await deletePhotos([photo]))) return;
    if (address === location.hash) back();
    trail.list = trail.address = null;
  }

  const [previous, next] = [-1, 1].map((by) => () => step(by));
  useKeys({
    n: actions.newBox,
    t: actions.type,
    p: () => actions.propagate(),
    a: () => actions.rule("accept"),
    r: () => actions.rule("reject"),
    delete: actions.deleteBox,
    backspace: actions.deleteBox,
    escape: regions.selected ? actions.deselect : back,
    arrowleft: previous,
    arrowright: next,
  });
  const steps = () => html`
    <div class="actions" data-repeats>
      <${IconButton} symbol="previous" label="Previous photo" disabled=${trail.index === 0} run=${previous} />
      <small>${number(trail.index + 1)} of ${number(list.length)}${list.complete || list.expected ? "" : "+"}</small>
      <${IconButton}
        symbol="next"
        label="Next photo"
        disabled=${list.complete && trail.index + 1 >= list.length}
        run=${next}
      />
    </div>
  `;
  return html`
    <div class="editor">
      <header class="photo-bar">
        <${IconButton} symbol="back" label="Back" run=${back} />
        <h1 title=${photo_id}>${photo_id}</h1>
        <${ZoomControls} zoom=${zoom} />
        ${list && steps()}
        <${IconButton} needs="admin" symbol="trash" label="Delete the photo" run=${remove} />
      </header>
      <${Canvas} photo=${photo} regions=${regions} preview=${preview} zoom=${zoom} actions=${actions} />
      <${Panel} photo=${photo} regions=${regions} entry=${entry} actions=${{ ...actions, preview: setPreview }} />
    </div>
  `;
}
