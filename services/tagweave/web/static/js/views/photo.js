// One photo, to draw boxes on and tag.

import { call, thumbnailUrl } from "../api.js";
import { debounced, h, isShortcut, shortcuts } from "../dom.js";
import { area, Canvas } from "../editor/canvas.js";
import { Panel } from "../editor/panel.js";
import { Regions } from "../editor/regions.js";
import { href } from "../routes.js";
import { trail } from "../trail.js";
import { admin, iconButton } from "../widgets/controls.js";
import { dialog } from "../widgets/dialogs.js";
import { fileName, number, quoted } from "../words.js";

export async function photoView(query, signal) {
  const photo_id = query.get("id") ?? "";
  const regions = new Regions(photo_id);
  const [photo] = await Promise.all([call("GetPhoto", { photo_id }), regions.load()]);
  const list = trail.list?.items[trail.index]?.photo_id === photo_id ? trail.list : null;
  const back = () => location.assign(list ? trail.address : href("photos"));

  let likely = null;
  const likelyObjects = async () => (likely ??= await call("ListLikelyObjects", { photo_id }));

  const settled = debounced(() => regions.saveOutlines().then(() => signal.aborted || panel.draw()), 300);
  const canvas = new Canvas(photo, thumbnailUrl(photo_id, photo.checksum, 2048), {
    select: (region) => regions.select(region),
    draw,
    reshape(region) {
      region.moved = true;
      settled();
    },
    async point(x, y) {
      const { objects } = await likelyObjects();
      const around = objects.filter(({ box }) => box.x0 <= x && x <= box.x1 && box.y0 <= y && y <= box.y1);
      // The smallest, or a thing within another's box could not be reached; but no faint part of a clear thing.
      const clear = around.filter(({ score }) => score >= around[0].score / 2);
      const [found] = clear.sort((a, b) => area(a.box) - area(b.box));
      if (found && !regions.selected && !signal.aborted) draw(found.box);
    },
  });

  function draw(box) {
    regions.draw(box);
    panel.focusEntry();
  }

  function choose(region) {
    regions.select(region);
    if (region) canvas.focus(region);
    else canvas.element.closest("main").focus();
  }

  function newBox() {
    const { width, height } = photo;
    const [x0, y0] = [width, height].map((side) => Math.floor(side / 3));
    regions.draw({ x0, y0, x1: width - x0, y1: height - y0 });
    canvas.focus(regions.selected);
  }

  async function deleteBox() {
    const region = regions.selected;
    if (!region || region.fixed) return;
    if (!region.taggings.length) return regions.remove(region);
    const advice = h("p", {}, `Its tags go with it: ${region.label}.`);
    await dialog("Delete this box?", advice, { confirm: "Delete", danger: true, act: () => regions.remove(region) });
  }

  async function deletePhoto() {
    const advice = h("p", {}, "Its boxes and tags go with it, for good. Your own file is not touched.");
    const act = () => call("DeletePhoto", { photo_id });
    const title = `Delete ${quoted(fileName(photo_id))}?`;
    if (!(await dialog(title, advice, { confirm: "Delete", danger: true, act }))) return;
    if (!signal.aborted) back();
    trail.list = trail.address = null;
  }

  async function step(by) {
    const index = trail.index + by;
    const item = (await list?.reach(index + 1))?.items[index];
    if (!item || signal.aborted) return;
    trail.index = index;
    location.replace(href("photo", { id: item.photo_id, box: item.box_id }));
  }

  const preview = (box, label) => canvas.preview(box, label);
  const panel = new Panel(photo, regions, { choose, newBox, deleteBox, draw, preview }, signal);
  regions.selected = regions.all.find((region) => region.id === query.get("box")) ?? null;
  regions.changed = () => {
    if (signal.aborted) return;
    canvas.show(regions.all, regions.selected);
    panel.draw();
  };
  regions.changed();

  const keys = {
    n: newBox,
    t: () => panel.focusEntry(),
    p: () => panel.propagate(),
    a: () => panel.rule("accept"),
    r: () => panel.rule("reject"),
    delete: deleteBox,
    backspace: deleteBox,
    escape: () => (regions.selected ? choose(null) : back()),
    arrowleft: () => step(-1),
    arrowright: () => step(1),
  };
  shortcuts(keys, signal);
  canvas.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !isShortcut(event)) return;
    event.preventDefault();
    panel.focusEntry();
  });

  const steps = list && [
    iconButton("previous", "Previous photo", keys.arrowleft, { disabled: trail.index === 0 }),
    h("small", {}, `${number(trail.index + 1)} of ${number(list.length)}${list.complete || list.expected ? "" : "+"}`),
    iconButton("next", "Next photo", keys.arrowright, { disabled: list.complete && trail.index + 1 >= list.length }),
  ];
  const tools = h("div.actions", {}, steps, admin(iconButton("trash", "Delete the photo", deletePhoto)));
  const bar = h(
    "header.photo-bar",
    {},
    iconButton("back", "Back", back),
    h("h1", { title: photo_id }, photo_id),
    tools,
  );
  return h("div.editor", {}, bar, h("div.stage", {}, canvas.element), panel.element);
}
