// A photo with its boxes, which the pointer and the keyboard draw, move and resize.

import { useRef, useState } from "preact/hooks";

import { thumbnailUrl } from "../api.js";
import { isShortcut } from "../gestures.js";
import { html } from "../ui.js";
import { adjusted, edges, holds, over, smallest } from "./geometry.js";
import { useLikelyObjects } from "./likely.js";
import { usePointing } from "./pointing.js";

const HANDLES = ["n", "s", "e", "w", "nw", "ne", "sw", "se"];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * `preview` is an outline that is no box.
 * `actions` has `select(region)`, `draw(box)`, `reshape(region, box, nudged)` and `type()`.
 */
export function Canvas({ photo, regions: { all, selected }, preview, zoom, actions }) {
  const likelyAt = useLikelyObjects(photo);
  const [likely, setLikely] = useState(null);
  const [dragged, setDragged] = useState(null); // a box, and the region that it is for unless it is new
  const gestures = useRef({ hovers: 0, presses: 0 }).current;
  const regionOf = (target) => all.find(({ key }) => key === target.closest(".box")?.dataset.key);
  const regionAt = (point) => smallest(all.filter(({ box }) => holds(box, point)));

  const listeners = usePointing(photo, zoom, {
    async hover(point) {
      const turn = ++gestures.hovers;
      const found = point && !regionAt(point) ? await likelyAt(point) : null;
      if (turn === gestures.hovers) setLikely((shown) => (edges(shown?.box) === edges(found?.box) ? shown : found));
    },
    /** Selects the box whose label was hit, or else the smallest at the point, or else takes the likely one. */
    async click(target, point) {
      const [region, press] = [(target.matches(".label, i") && regionOf(target)) || regionAt(point), gestures.presses];
      if (region) return actions.select(region);
      const found = await likelyAt(point);
      if (press !== gestures.presses) return;
      if (found) actions.draw(found.box);
      else actions.select(null);
    },
    /** A drag on the selected box changes it. One anywhere else draws a box, even within another. */
    drag(target, [x, y], [toX, toY]) {
      const region = regionOf(target) === selected && !selected.fixed ? selected : null;
      const [from, side] = region ? [region.box, target.dataset.side] : [{ x0: x, y0: y, x1: x, y1: y }, "se"];
      setDragged({ region, box: adjusted(from, photo, side, toX - x, toY - y) });
    },
    end(done) {
      gestures.presses++;
      gestures.hovers++;
      setLikely(null);
      setDragged(null);
      if (done && dragged.region) actions.reshape(dragged.region, dragged.box, false);
      else if (done) actions.draw(dragged.box);
    },
  });

  function press(event, region) {
    if (!isShortcut(event)) return;
    if (event.key === "Enter") actions.type();
    else if (ARROWS[event.key] && !region.fixed) {
      const step = Math.ceil(Math.max(photo.width, photo.height) / 100 / zoom.scale);
      const [dx, dy] = ARROWS[event.key].map((direction) => direction * step);
      actions.reshape(region, adjusted(region.box, photo, event.shiftKey ? "se" : "", dx, dy), true);
    } else return;
    event.preventDefault();
  }

  function outline(region) {
    const box = dragged?.region?.key === region.key ? dragged.box : region.box;
    const chosen = region === selected;
    return html`
      <div
        key=${chosen && !region.box_id ? "drawn" : region.key}
        class="box ${region.fixed ? "fixed" : ""} ${box.y0 / photo.height < 0.06 ? "at-top" : ""}"
        style=${over(box, photo)}
        role="button"
        tabindex="0"
        aria-label="Box: ${region.label}"
        aria-pressed=${chosen}
        data-key=${region.key}
        data-state=${region.state}
        onFocus=${() => chosen || actions.select(region)}
        onKeyDown=${(event) => press(event, region)}
      >
        <bdi class="label">${region.label}</bdi>
        ${chosen && HANDLES.map((side) => html`<i data-side=${side} />`)}
      </div>
    `;
  }

  const sketch = (shown, state) =>
    shown?.box &&
    html`
      <div class="box preview" data-state=${state} style=${over(shown.box, photo)}>
        <bdi class="label">${shown.label}</bdi>
      </div>
    `;
  const style = { "--ratio": photo.width / photo.height, "--scale": zoom.scale, "--x": zoom.x, "--y": zoom.y };
  return html`
    <div class="stage">
      <div class="canvas" style=${style} ...${listeners}>
        <img src=${thumbnailUrl(photo.photo_id, photo.checksum, 2048)} alt=${photo.photo_id} draggable=${false} />
        <div class="boxes">${all.map(outline)}</div>
        ${sketch(preview, "suggested")}${sketch(likely, "likely")}${!dragged?.region && sketch(dragged, "new")}
      </div>
    </div>
  `;
}
