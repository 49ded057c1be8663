// A photo's boxes with their taggings, as they will be once the person's changes are stored.

import { call } from "../api.js";
import { learn, learnedSince, now } from "../changes/known.js";
import { current, unsent } from "../changes/outbox.js";
import { everything, pagesOf } from "../pages.js";
import { may, session } from "../session.js";
import { ACCEPTED, isLive, REMOVED, STATES, taggingPages } from "../taggings.js";
import { edges } from "./geometry.js";

export async function readPhoto(photo_id) {
  const asked = now();
  const [photo, boxes, taggings] = await Promise.all([
    call("GetPhoto", { photo_id }),
    everything(pagesOf("ListBoxes", { photo_id }, "boxes")),
    everything(taggingPages({ photo_id, states: STATES })),
  ]);
  for (const box of boxes) learn(box, asked);
  return { photo, boxes, taggings, asked };
}

/** A box that was just drawn has no `box_id`, and is stored with its first tag. The whole photo has no `box`. */
function region({ box_id, box }, taggings, saving) {
  const live = taggings.filter(isLive);
  const names = [...live.map((tagging) => tagging.tag), ...saving];
  const accepted = saving.length > 0 || live.some((tagging) => tagging.state === ACCEPTED);
  return {
    key: box_id ?? edges(box),
    box_id,
    box,
    taggings,
    saving, // the tags that are on their way
    label: names.join(", ") || (box_id ? "No tag" : "New box"),
    state: accepted ? "accepted" : box_id ? "suggested" : "new",
    fixed: box_id ? !may("tag") : saving.length > 0,
  };
}

/** `chosen` names the selected box by its `box_id`, or by its `box` if it was drawn just now. */
export function regionsOf({ photo: { photo_id, checksum }, boxes, taggings: read, asked }, chosen) {
  const later = learnedSince(asked).filter((item) => item.tagging_id && item.photo_id === photo_id);
  const byId = new Map([...read, ...later].map((each) => [each.tagging_id, current(each)]));
  const taggings = [...byId.values()].filter((each) => each.state !== REMOVED);
  const isHere = (fields) =>
    fields.library_id === session.library && fields.photo_id === photo_id && (fields.checksum ?? checksum) === checksum;
  const writes = unsent.filter(({ method, fields }) => method === "CreateTagging" && isHere(fields));
  const placeOf = ({ box_id, box }) => box_id || edges(box);
  const saving = (place) =>
    writes.filter(({ fields }) => placeOf(fields) === placeOf(place)).map(({ fields }) => fields.tag);

  // A tagging may be known before its box has been read.
  const tagged = new Map(taggings.filter((each) => each.box_id && isLive(each)).map((each) => [each.box_id, each.box]));
  const implied = [...tagged].map(([box_id, box]) => ({ box_id, box }));
  const stored = [...new Map([...boxes, ...implied].map((each) => [each.box_id, current(each)])).values()]
    .filter(({ deleted, box_id }) => !deleted || tagged.has(box_id))
    .map((each) =>
      region(
        each,
        taggings.filter(({ box_id }) => box_id === each.box_id),
        saving(each),
      ),
    );

  const drawn = [...writes.map(({ fields }) => fields.box), chosen?.box].filter(Boolean);
  const unstored = [...new Map(drawn.map((box) => [edges(box), { box }])).values()]
    .filter(({ box }) => !stored.some((each) => edges(each.box) === edges(box)))
    .map((each) => region(each, [], saving(each)));

  const all = [...stored, ...unstored];
  const isChosen = ({ box_id, box }) => (chosen.box_id ? box_id === chosen.box_id : edges(box) === edges(chosen.box));
  const whole = region(
    {},
    taggings.filter((each) => !each.box_id),
    saving({}),
  );
  return { all, whole, selected: (chosen && all.find(isChosen)) ?? null };
}
