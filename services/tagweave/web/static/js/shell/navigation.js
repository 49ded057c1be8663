// The view that is being shown, which follows the address.

import { amend, route } from "../routes.js";
import { chosenLibrary, lastPlace, session } from "../session.js";
import { trail } from "../trail.js";
import { redraw } from "../ui.js";
import { closeDialogs } from "../widgets/dialogs.js";

/** `visit` counts arrivals. Each starts its view afresh. */
export const place = { view: null, query: null, visit: 0 };

export function arrive() {
  if (session.stage !== "signed-in") return;
  closeDialogs(); // a question goes with the view that asked it, or its answer could act on another library
  const { view, query } = route();
  if (query.has("library")) chosenLibrary.set((session.library = query.get("library")));
  else amend(view, Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)])));
  lastPlace.set(location.hash);
  trail.returning = place.view === "photo";
  Object.assign(place, { view, query, visit: place.visit + 1 });
  redraw();
}
