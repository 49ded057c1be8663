// The latest that the gateway has said of each tagging and box, whichever list or answer it came in.

const known = new Map(); // by id: the item, and when it was asked for
let clock = 0;

export const now = () => ++clock;

export const idOf = (item) => item.tagging_id ?? item.box_id;

/** A slow list must not replace what a later write has answered. */
export function learn(item, asked = now()) {
  if (!(known.get(idOf(item))?.asked > asked)) known.set(idOf(item), { item, asked });
}

export const latest = (item) => known.get(idOf(item))?.item ?? item;

export function revise(id, values) {
  if (known.has(id)) learn({ ...known.get(id).item, ...values });
}

export const learnedSince = (time) => [...known.values()].filter(({ asked }) => asked > time).map(({ item }) => item);

/** `renewed` has new etags by the old. */
export function renewEtags(renewed) {
  for (const [id, { item }] of known) if (renewed[item.etag]) revise(id, { etag: renewed[item.etag] });
}
