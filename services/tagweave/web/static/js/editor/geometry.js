// Boxes, in pixels of the full-size photo.

import { clamp } from "../ui.js";

const area = ({ x0, y0, x1, y1 }) => (x1 - x0) * (y1 - y0);

export const holds = ({ x0, y0, x1, y1 }, [x, y]) => x0 <= x && x <= x1 && y0 <= y && y <= y1;

/** Equal for equal boxes. */
export const edges = (box) => (box ? [box.x0, box.y0, box.x1, box.y1].join() : "");

/** Of things that each have a `box`. */
export const smallest = (things) => things.toSorted((a, b) => area(a.box) - area(b.box))[0] ?? null;

/** The box with the named sides moved, or all of it if none is named. It has whole pixels, within the photo. */
export function adjusted(box, { width, height }, side = "", dx = 0, dy = 0) {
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

/** The style that lays an element over that part of the photo. */
export function over({ x0, y0, x1, y1 }, { width, height }) {
  const shares = [y0 / height, 1 - x1 / width, 1 - y1 / height, x0 / width];
  return { inset: shares.map((share) => `${100 * share}%`).join(" ") };
}
