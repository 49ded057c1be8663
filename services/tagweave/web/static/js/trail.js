// The list that a photo was opened from: for stepping to its neighbours, and for going back to the same place.

import { go } from "./routes.js";

export const trail = { address: null, list: null, index: 0, returning: false };

export function leaveTrail(list, index) {
  Object.assign(trail, { address: location.hash, list, index });
}

/** Opens an item of a list of photos, taggings or matches. */
export function openFrom(list, index) {
  leaveTrail(list, index);
  go("photo", { id: list.items[index].photo_id, box: list.items[index].box_id });
}

/** The list and the place in it, if this view is being returned to from one of its photos. */
export function resumed() {
  return trail.returning && trail.address === location.hash ? trail : null;
}
