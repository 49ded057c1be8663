// Writing, renaming and removing tags, and changing boxes. Each is a step that can be undone.

import { session } from "../session.js";
import { isLive, REMOVED, standing } from "../taggings.js";
import { fileName, quoted } from "../words.js";
import { offerAfterRedrawing, offerAfterRenaming, offerRemoval, withdrawOffer } from "./corrections.js";
import { described, etagsOf, idsOf, takeBack } from "./decisions.js";
import { learn } from "./known.js";
import { send, write } from "./outbox.js";
import { confirm, forget, lastStep, undoable } from "./undo.js";

const GONE = { state: REMOVED };

const sendDeletion = ({ tagging_id, etag }) =>
  send("DeleteTagging", { user: session.user, tagging_id, etag }, [[[tagging_id], GONE]]);

function sendBoxDeletion(box_id, taggings) {
  const expected = [
    [[box_id], { deleted: true }],
    [idsOf(taggings), GONE],
  ];
  return send("DeleteBox", { user: session.user, box_id, etags: etagsOf(taggings) }, expected);
}

/**
 * Takes back the writing of a tag. Where the tagging was there before, that was a review of it. It goes by the etag
 * that the writing gave, so it is refused if someone has decided on the tag or moved its box since.
 */
export function unwrite(written) {
  return written.review_time ? takeBack([written]) : sendDeletion(written);
}

/** Whether a writing changed nothing, since a person had given the tag: in what was shown `before`, or unseen. */
export const wasVouchedFor = ({ tagging_id, review_time, reviewer, user: author }, user, before = []) =>
  (review_time ? reviewer : author) !== user ||
  before.some((each) => each.tagging_id === tagging_id && standing(each) === "accepted");

/** On a region of a photo: a stored box, a box that was just drawn, or the whole photo. Says whether it was stored. */
export async function addTag({ photo_id, checksum }, { box_id, box, taggings, saving }, tag) {
  // It may be sent much later. A stored box belongs to one picture, but a photo's id may pass to another.
  const place = box_id ? { box_id } : { checksum, ...(box && { box, as_drawn: true }) };
  const { user } = session;
  const writing = send("CreateTagging", { user, photo_id, tag, ...place });
  const revert = async () => {
    const written = await writing;
    if (!written || wasVouchedFor(written, user, taggings)) return false;
    const alone = place.as_drawn && !saving.length && !written.review_time;
    return alone ? sendBoxDeletion(written.box_id, [written]) : unwrite(written);
  };
  const step = undoable({ what: `Tagged ${fileName(photo_id)} with ${quoted(tag.trim())}`, revert });
  const written = await writing;
  if (written && !wasVouchedFor(written, user, taggings)) confirm(step);
  else forget(step);
  return Boolean(written);
}

/** `beside` are the taggings in the same place. */
export async function renameTag(tagging, tag, beside) {
  const [{ tagging_id, etag }, { user }] = [tagging, session];
  const renamed = await write("RenameTagging", { user, tagging_id, etag, tag });
  learn(renamed);
  if (renamed.tagging_id === tagging_id) return; // only respelled
  learn({ ...tagging, ...GONE });
  offerAfterRenaming(tagging, renamed);
  const revert = async () => {
    withdrawOffer(renamed);
    const restored = await takeBack([{ tagging_id, etag: "" }], [tagging]);
    return restored && (wasVouchedFor(renamed, user, beside) || unwrite(renamed));
  };
  confirm(undoable({ what: `Renamed ${described([tagging])}`, revert }));
}

/** A deletion's answer has no etags, so its undoing goes by the user's name alone. */
async function remove(what, taggings, deleting) {
  const revert = () =>
    takeBack(
      idsOf(taggings).map((tagging_id) => ({ tagging_id, etag: "" })),
      taggings,
    );
  const step = undoable({ what, revert });
  if (!(await deleting)) return forget(step);
  confirm(step);
  await offerRemoval(taggings);
}

export const removeTag = (tagging) => remove(`Removed ${described([tagging])}`, [tagging], sendDeletion(tagging));

export function deleteBox({ box_id, taggings }) {
  const live = taggings.filter(isLive);
  const deleting = sendBoxDeletion(box_id, live);
  return live.length ? remove(`Deleted the box of ${described(live)}`, live, deleting) : deleting;
}

async function sendOutline(box_id, seen, box) {
  const answer = await send("RedrawBox", { box_id, box, seen }, [[[box_id], { box }]]);
  if (answer) offerAfterRedrawing(answer);
  return answer;
}

/** A run of `nudged` changes, by the arrow keys, is one step. */
export async function reshapeBox({ box_id, box: before }, box, nudged) {
  const sending = sendOutline(box_id, before, box);
  const continued = nudged && lastStep()?.nudging === box_id;
  const revert = () => sendOutline(box_id, step.box, before);
  const step = continued ? lastStep() : undoable({ what: "Changed a box", nudging: nudged && box_id, revert });
  step.box = box;
  if (await sending) confirm(step);
  else forget(step);
}
