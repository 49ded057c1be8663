// Keeps what a view shows in step with the library.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { news } from "./session.js";

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Gives `data` or `error`. `load(signal, earlier)` runs when `inputs` change and, if `live`, whenever the library does,
 * with its last result. That result stays through an outage. `restart()` loads with no earlier result.
 */
export function useData(load, inputs = [], { live = true } = {}) {
  const [state, setState] = useState({});
  const [starts, setStarts] = useState(0);
  const latest = useRef();
  latest.current = load;
  useLayoutEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    let data;
    let [busy, outdated] = [false, false];
    async function read() {
      outdated = live || data === undefined;
      if (busy) return;
      busy = true;
      while (outdated && !signal.aborted) {
        outdated = false;
        const began = performance.now();
        let error;
        try {
          data = await latest.current(signal, data);
        } catch (failure) {
          if (failure.code === "NOT_FOUND") data = undefined;
          error = failure;
        }
        if (!signal.aborted) setState({ data, error });
        outdated &&= live;
        if (outdated) await pause(performance.now() - began); // a busy library keeps half of the server's time
      }
      busy = false;
    }
    read();
    news.addEventListener("change", read, { signal });
    return () => controller.abort();
  }, [...inputs, starts]);
  return { ...state, restart: () => setStarts((count) => count + 1) };
}

/** The value, once it has stayed the same for a moment. */
export function useSettled(value, milliseconds) {
  const [settled, settle] = useState(value);
  useLayoutEffect(() => {
    const timer = setTimeout(settle, milliseconds, value);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
