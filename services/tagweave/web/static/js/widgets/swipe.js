// Answering with a thumb.

import { useRef, useState } from "preact/hooks";

import { clamp } from "../ui.js";

const FULL_PIXELS = 90;

/** `shift` goes from -1 to 1 as an element is dragged sideways. Letting go at either end calls `left` or `right`. */
export function useSwipe(left, right) {
  const start = useRef(null);
  const [shift, setShift] = useState(0);
  const shiftAt = ({ clientX }) => (start.current === null ? 0 : clamp((clientX - start.current) / FULL_PIXELS, -1, 1));
  function end(event) {
    const reached = event.type === "pointerup" ? shiftAt(event) : 0;
    start.current = null;
    setShift(0);
    if (reached === -1) left();
    if (reached === 1) right();
  }
  function onPointerDown(event) {
    if (event.button !== 0 || event.target.closest("a")) return;
    start.current = event.clientX;
    event.currentTarget.setPointerCapture(event.pointerId);
  }
  const onPointerMove = (event) => setShift(shiftAt(event));
  return { shift, listeners: { onPointerDown, onPointerMove, onPointerUp: end, onPointerCancel: end } };
}
