// Accepting and rejecting, and taking either back.

import { inCalls } from "../pages.js";
import { session } from "../session.js";
import { ACCEPTED, REJECTED, standing } from "../taggings.js";
import { counted, fileName, quoted } from "../words.js";
import { isRecorded } from "./answers.js";
import { offerRemoval, withdrawOffer } from "./corrections.js";
import { send } from "./outbox.js";
import { confirm, forget, undoable } from "./undo.js";

export const idsOf = (taggings) => taggings.map((each) => each.tagging_id);

export const etagsOf = (taggings) => Object.fromEntries(taggings.map((each) => [each.tagging_id, each.etag]));

export const described = ([first, ...rest]) =>
  rest.length ? counted(rest.length + 1, "tag") : `${quoted(first.tag)} in ${fileName(first.photo_id)}`;

/** The taggings, as they are now, whose part of the calls went through. */
async function recorded(calls) {
  const results = (await Promise.all(calls)).flatMap((answer) => answer?.results ?? []);
  return results.filter(isRecorded).map((result) => result.tagging);
}

/**
 * `chosen` are taggings as the person saw them, and `verdict` is "accept" or "reject". `undone` is called with the
 * first of them if the person takes the decision back.
 */
export async function decide(chosen, verdict, undone = () => {}) {
  const before = chosen.filter((tagging) => standing(tagging) !== `${verdict}ed`);
  if (!before.length) return;
  const { user } = session;
  const [state, verb] = verdict === "accept" ? [ACCEPTED, "Accepted"] : [REJECTED, "Rejected"];
  const values = { state, decided_by: "ACTOR_PERSON", reviewer: user, review_time: new Date().toISOString() };
  const calls = inCalls(before).map((some) => {
    const request = { user, [`${verdict}_tagging_ids`]: idsOf(some), etags: etagsOf(some) };
    return send("ReviewTaggings", request, [[idsOf(some), values]]);
  });
  let after = before; // until the gateway has said which it recorded
  const revert = () => {
    undone(before[0]);
    return takeBack(after, before);
  };
  const step = undoable({ what: `${verb} ${described(before)}`, revert });
  after = await recorded(calls);
  if (!after.length) return forget(step);
  step.what = `${verb} ${described(after)}`;
  confirm(step);
  if (verdict === "reject") await offerRemoval(before);
}

/** Undoes this person's latest review of each. `before` are the same taggings as they were, if that is known. */
export async function takeBack(taggings, before = []) {
  const verdictOf = ({ state, decided_by, reviewer, review_time = null }) => ({
    state,
    decided_by,
    reviewer,
    review_time,
  });
  const was = new Map(before.map((each) => [each.tagging_id, verdictOf(each)]));
  const calls = inCalls(taggings).map((some) => {
    const expected = idsOf(some).map((id) => [[id], was.get(id) ?? {}]);
    return send("UndoReviews", { user: session.user, tagging_ids: idsOf(some), etags: etagsOf(some) }, expected);
  });
  taggings.forEach(withdrawOffer);
  return (await recorded(calls)).length;
}
