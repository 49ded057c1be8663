// A picture that fades in.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { thumbnailUrl } from "../api.js";
import { html } from "../ui.js";

const SCROLLED_PAST_MILLISECONDS = 60;

/** A `patient` one is not asked for if it leaves the page at once, as in a fast scroll. */
export const Picture = (props) => html`<${Loaded} key=${props.src} ...${props} />`;

function Loaded({ src, alt = "", patient, shown }) {
  const image = useRef();
  const [state, setState] = useState(patient ? "waiting" : "loading");
  useLayoutEffect(() => {
    const [element, timer] = [image.current, patient && setTimeout(setState, SCROLLED_PAST_MILLISECONDS, "loading")];
    return () => {
      clearTimeout(timer);
      element.removeAttribute("src"); // ends a download that is under way
    };
  }, []);
  const end = (how) => () => {
    setState(how);
    shown?.();
  };
  return html`
    <img
      ref=${image}
      class="picture ${state}"
      alt=${alt}
      loading="lazy"
      decoding="async"
      draggable=${false}
      onLoad=${end("loaded")}
      onError=${end("broken")}
      ...${state === "waiting" ? {} : { src }}
    />
  `;
}

export const cropUrl = ({ photo_id, box_id, tagging_id, box }, size) =>
  thumbnailUrl(photo_id, box_id || tagging_id, size, box);
