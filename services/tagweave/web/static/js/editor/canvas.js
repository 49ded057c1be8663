// A photo with its boxes, which the pointer and the keyboard draw, move and resize.

import { fill, h } from "../dom.js";

const HANDLES = ["n", "s", "e", "w", "nw", "ne", "sw", "se"];
const LEAST_DRAG = 5; // pixels on the screen; less is a click
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const area = ({ x0, y0, x1, y1 }) => (x1 - x0) * (y1 - y0);

export class Canvas {
  #layer = h("div.boxes");
  #elements = new Map(); // by region
  #preview = h("div.box.preview", { "data-state": "suggested" }, h("bdi.label"));
  #selected = null;
  #photo;
  #events;

  /**
   * `events` has `select(region)`, `draw(box)`, `reshape(region)`, and `point(x, y)` for a click on the bare photo.
   * Boxes are in pixels of the full-size photo.
   */
  constructor(photo, src, events) {
    [this.#photo, this.#events] = [photo, events];
    const image = h("img", { src, alt: photo.photo_id, draggable: "false" });
    this.element = h("div.canvas", { onpointerdown: (event) => this.#drag(event) }, image, this.#layer);
    this.element.style.setProperty("--ratio", photo.width / photo.height);
  }

  /** A region has a `box`, a `label` and a `state`, and may be `fixed`. Elements are kept, and with them the focus. */
  show(regions, selected) {
    this.#selected = selected;
    this.preview(null);
    for (const [region, element] of this.#elements) {
      if (!regions.includes(region) && this.#elements.delete(region)) element.remove();
    }
    for (const region of regions) {
      if (!this.#elements.has(region)) this.#elements.set(region, this.#layer.appendChild(this.#outline(region)));
      const element = this.#elements.get(region);
      element.ariaLabel = `Box: ${region.label}`;
      element.ariaPressed = String(region === selected);
      element.dataset.state = region.state;
      element.classList.toggle("fixed", region.fixed);
      fill(element.firstChild, region.label);
      this.#place(element, region.box);
    }
  }

  /** Outlines a box that is not drawn, or with none, stops. */
  preview(box, label) {
    if (!box) return this.#preview.remove();
    fill(this.#preview.firstChild, label);
    this.#place(this.#layer.appendChild(this.#preview), box);
  }

  focus(region) {
    this.#elements.get(region)?.focus({ preventScroll: true });
  }

  #outline(region) {
    const listeners = { onfocus: () => this.#events.select(region), onkeydown: (event) => this.#nudge(event, region) };
    const handles = HANDLES.map((side) => h("i", { "data-side": side }));
    return h("div.box", { role: "button", tabindex: 0, ...listeners }, h("bdi.label"), handles);
  }

  #place(element, { x0, y0, x1, y1 }) {
    const { width, height } = this.#photo;
    const shares = [y0 / height, 1 - x1 / width, 1 - y1 / height, x0 / width];
    element.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
    element.classList.toggle("at-top", y0 / height < 0.06);
  }

  #point({ clientX, clientY }) {
    const shown = this.element.getBoundingClientRect();
    const { width, height } = this.#photo;
    return [((clientX - shown.left) / shown.width) * width, ((clientY - shown.top) / shown.height) * height];
  }

  /** The box with the named sides moved, or all of it if none is named. It stays within the photo. */
  #adjusted(box, side, dx, dy) {
    const { width, height } = this.#photo;
    let { x0, y0, x1, y1 } = box;
    if (!side) [dx, dy, side] = [clamp(dx, -x0, width - x1), clamp(dy, -y0, height - y1), "nsew"];
    if (side.includes("w")) x0 += dx;
    if (side.includes("e")) x1 += dx;
    if (side.includes("n")) y0 += dy;
    if (side.includes("s")) y1 += dy;
    const span = (a, b, limit) => {
      const low = clamp(Math.round(Math.min(a, b)), 0, limit - 1);
      return [low, clamp(Math.round(Math.max(a, b)), low + 1, limit)];
    };
    [[x0, x1], [y0, y1]] = [span(x0, x1, width), span(y0, y1, height)];
    return { x0, y0, x1, y1 };
  }

  /** A drag on the selected box changes it. One anywhere else draws a box, even within another. */
  #drag(down) {
    if (down.button !== 0) return;
    down.preventDefault();
    const [x, y] = this.#point(down);
    const hit = this.#elements.get(this.#selected)?.contains(down.target);
    const held = hit && !this.#selected.fixed ? this.#selected : null;
    const element = held ? this.#elements.get(held) : h("div.box", { "data-state": "new" });
    const [from, side] = held ? [held.box, down.target.dataset.side] : [{ x0: x, y0: y, x1: x, y1: y }, "se"];
    let box = null;
    this.element.setPointerCapture(down.pointerId);
    this.element.onpointermove = (move) => {
      if (!box && Math.hypot(move.clientX - down.clientX, move.clientY - down.clientY) < LEAST_DRAG) return;
      const [toX, toY] = this.#point(move);
      box = this.#adjusted(from, side, toX - x, toY - y);
      if (!element.isConnected) this.#layer.append(element);
      this.#place(element, box);
    };
    this.element.onpointerup = this.element.onpointercancel = (up) => {
      this.element.onpointermove = this.element.onpointerup = this.element.onpointercancel = null;
      if (held) this.#place(element, held.box);
      else element.remove();
      if (up.type === "pointercancel") return;
      if (!box) this.#click(down.target, x, y);
      else if (held) this.#reshape(held, box);
      else this.#events.draw(box);
    };
  }

  /** Selects the box whose label was hit, or else the smallest at the point. */
  #click(target, x, y) {
    const regions = [...this.#elements.keys()];
    const around = regions.filter(({ box }) => box.x0 <= x && x <= box.x1 && box.y0 <= y && y <= box.y1);
    const labelled = regions.find((region) => this.#elements.get(region).firstChild === target);
    const region = labelled ?? around.sort((a, b) => area(a.box) - area(b.box))[0] ?? null;
    if (!region && !this.#selected) return this.#events.point(x, y);
    this.#events.select(region);
    this.focus(region);
  }

  #nudge(event, region) {
    if (!ARROWS[event.key] || region.fixed || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    const step = Math.ceil(Math.max(this.#photo.width, this.#photo.height) / 100);
    const [dx, dy] = ARROWS[event.key].map((direction) => direction * step);
    this.#reshape(region, this.#adjusted(region.box, event.shiftKey ? "se" : null, dx, dy));
  }

  #reshape(region, box) {
    region.box = box;
    this.#place(this.#elements.get(region), box);
    this.focus(region);
    this.#events.reshape(region);
  }
}
