// Drawing. The page is a function of its state, and a string is always text, never markup.

import htm from "htm";
import { h } from "preact";
import { useReducer } from "preact/hooks";

export const html = htm.bind(h);

let draw = () => {};

/** Call it after changing any state that lives outside the components. */
export const redraw = () => draw();

/** For the root component. */
export function useRedrawing() {
  [, draw] = useReducer((count) => count + 1, 0);
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
