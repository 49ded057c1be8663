// Turns the pointer's presses on a photo into clicks, drags, pans and pinches.

import { useRef } from "preact/hooks";

import { isTyping, useListener } from "../gestures.js";

const LEAST_DRAG = 5; // pixels on the screen; less is a click
const WHEEL_PIXELS = 400; // that zoom by a factor of e

const distance = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

/**
 * Gives the listeners for the photo's element. Points are in the photo's pixels. `handlers` has `hover(point)`,
 * `click(target, point)`, `drag(target, from, to)`, and `end(done)` for a drag that is finished or given up.
 * The middle button, the space bar with a drag, and two fingers pan.
 */
export function usePointing(photo, zoom, handlers) {
  const state = useRef({ pointers: new Map(), press: null, space: false }).current;
  const holdSpace = (event) => {
    if (event.key !== " " || (event.type === "keydown" && (isTyping(event.target) || event.target.closest("button"))))
      return;
    state.space = event.type === "keydown";
    if (state.space) event.preventDefault();
  };
  useListener(document, "keydown", holdSpace);
  useListener(document, "keyup", holdSpace);
  useListener(window, "blur", () => (state.space = false));

  function sharesAt({ clientX, clientY }, element) {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  function pointAt(event) {
    const [x, y] = sharesAt(event, event.currentTarget);
    return [x * photo.width, y * photo.height];
  }

  function onPointerDown(event) {
    if (event.button > 1) return;
    event.preventDefault();
    event.currentTarget.setPointerCapture(event.pointerId);
    state.pointers.set(event.pointerId, event);
    const panning = event.button === 1 || state.space || state.pointers.size > 1;
    state.press = panning ? null : { down: event, target: event.target, from: pointAt(event), dragged: false };
    handlers.end(false);
  }

  function onPointerMove(event) {
    const [{ pointers, press }, last] = [state, state.pointers.get(event.pointerId)];
    if (!last) return handlers.hover(event.pointerType === "touch" ? null : pointAt(event));
    pointers.set(event.pointerId, event);
    if (press) {
      press.dragged ||= distance(event, press.down) >= LEAST_DRAG;
      return press.dragged && handlers.drag(press.target, press.from, pointAt(event));
    }
    const [[x, y], [lastX, lastY]] = [event, last].map((each) => sharesAt(each, event.currentTarget));
    const other = [...pointers.values()].find((each) => each.pointerId !== event.pointerId);
    if (other) zoom.by(distance(event, other) / (distance(last, other) || 1), [x, y]);
    zoom.pan((x - lastX) / pointers.size, (y - lastY) / pointers.size);
  }

  function release(event) {
    const { press } = state;
    state.pointers.delete(event.pointerId);
    state.press = null;
    if (event.type !== "pointerup" || !press) handlers.end(false);
    else if (press.dragged) handlers.end(true);
    else handlers.click(press.target, press.from);
  }

  function onWheel(event) {
    event.preventDefault();
    zoom.by(Math.exp(-event.deltaY / WHEEL_PIXELS), sharesAt(event, event.currentTarget));
  }

  const onPointerLeave = () => handlers.hover(null);
  return { onPointerDown, onPointerMove, onPointerUp: release, onPointerCancel: release, onPointerLeave, onWheel };
}
