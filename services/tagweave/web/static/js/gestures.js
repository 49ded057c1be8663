// Which key presses and clicks the page acts on.

import { useLayoutEffect, useRef } from "preact/hooks";

export const isTyping = (element) => Boolean(element?.closest("input:not([type=checkbox]), select, textarea, dialog"));

/** Whether a key press is the page's to act on, and not a field's, a dialog's or the browser's. Only arrows repeat. */
export function isShortcut(event) {
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (event.repeat && !event.key.startsWith("Arrow")) return false;
  return !modified && !event.defaultPrevented && !isTyping(event.target);
}

/** Listens for as long as the component is shown, always with the latest `listener`. */
export function useListener(target, name, listener) {
  const latest = useRef();
  latest.current = listener;
  useLayoutEffect(() => {
    const listen = (event) => latest.current(event);
    target.addEventListener(name, listen);
    return () => target.removeEventListener(name, listen);
  }, [target, name]);
}

/** Binds keys, by their lower-case names. */
export function useKeys(actions) {
  useListener(document, "keydown", (event) => {
    const action = actions[event.key?.toLowerCase()];
    if (!action || !isShortcut(event)) return;
    event.preventDefault();
    action(event);
  });
}

/** A double click is one action: its second click would land on whatever the first has brought under the pointer. */
export function dropSecondClicks() {
  const drop = (event) => {
    if (event.detail < 2 || event.target.closest("input, [data-repeats]")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", drop, { capture: true });
}
