// The things in a photo that one click can box.

import { useRef } from "preact/hooks";

import { call } from "../api.js";
import { adjusted, holds, smallest } from "./geometry.js";

/** Gives a function from a point to the promise of the thing there, or of null. The first call fetches them. */
export function useLikelyObjects(photo) {
  const asking = useRef();
  return async (point) => {
    asking.current ??= call("ListLikelyObjects", { photo_id: photo.photo_id }).catch(() => {
      setTimeout(() => (asking.current = null), 5000); // boxes can be drawn by hand meanwhile
      return { objects: [] };
    });
    const around = (await asking.current).objects.filter(({ box }) => holds(box, point));
    // The smallest, or a thing within another's box could not be reached; but no faint part of a clear thing.
    const found = smallest(around.filter(({ score }) => score >= around[0].score / 2));
    return found && { box: adjusted(found.box, photo), label: found.guess?.tag ?? "" };
  };
}
