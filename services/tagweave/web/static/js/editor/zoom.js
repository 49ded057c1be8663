// Which part of a photo is in view.

import { useState } from "preact/hooks";

import { useKeys } from "../gestures.js";
import { clamp, html } from "../ui.js";
import { Button, IconButton } from "../widgets/controls.js";

const MOST = 16;
const STEP = 1.5;
const FITTED = { scale: 1, x: 0.5, y: 0.5 };

/** `x` and `y` are the point at the middle of the stage. Points and shifts are shares of the photo's sides. */
export function useZoom() {
  const [view, setView] = useState(FITTED);
  const within = ({ scale, x, y }) => {
    const margin = 0.5 / scale;
    return { scale, x: clamp(x, margin, 1 - margin), y: clamp(y, margin, 1 - margin) };
  };
  return {
    ...view,
    fit: () => setView(FITTED),
    pan: (dx, dy) => setView((old) => within({ ...old, x: old.x - dx, y: old.y - dy })),
    /** The point stays where it is on the screen. */
    by: (factor, point) =>
      setView((old) => {
        const [scale, [x, y]] = [clamp(old.scale * factor, 1, MOST), point ?? [old.x, old.y]];
        return within({ scale, x: x + ((old.x - x) * old.scale) / scale, y: y + ((old.y - y) * old.scale) / scale });
      }),
  };
}

export function ZoomControls({ zoom }) {
  const [closer, further] = [STEP, 1 / STEP].map((factor) => () => zoom.by(factor));
  useKeys({ "+": closer, "=": closer, "-": further, 0: zoom.fit });
  return html`
    <div class="zoom" data-repeats>
      <${IconButton} symbol="less" label="Zoom out" run=${further} />
      <${Button} kind="quiet" name="Fit the photo" run=${zoom.fit}>${Math.round(100 * zoom.scale)}%<//>
      <${IconButton} symbol="add" label="Zoom in" run=${closer} />
    </div>
  `;
}
