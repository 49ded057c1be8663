// Accepting and rejecting. A rejection blocks a tag for good, so the latest decision waits a moment, and can be undone.

import { mayPass, write } from "./api.js";
import { READ_ONLY, session } from "./session.js";
import { complain, toast } from "./widgets/notices.js";
import { counted, fileName, moment, quoted, word } from "./words.js";

const UNDO_MILLISECONDS = 6000;
const AT_ONCE = 1000; // the limit of one call
const GONE = ["OUTCOME_REMOVED", "OUTCOME_NOT_FOUND"];

let held = null;
const outbox = []; // past undoing, and not yet stored; in order, as one may reverse another
let sending = null;
let dismissDelay = null; // set while the outbox waits to be tried again

const unsaved = () => (held ? [...outbox, held] : outbox);

/** "suggested", "accepted" or "rejected"; or "certain" if the machine accepted it and no person has looked. */
export function standing({ state, decided_by }) {
  return word(state) === "accepted" && word(decided_by) === "machine" ? "certain" : word(state);
}

export const undecided = (tagging) => ["suggested", "certain"].includes(standing(tagging));

/** A prediction that nobody has accepted. It is shown apart from the photo's tags, and is no chore. */
export const isPrediction = (tagging) => word(tagging.source) === "predicted" && word(tagging.state) !== "accepted";

/** In place of a tagging that was just read: the copy that bears an unsaved decision, if there is one. */
export function asDecided(tagging) {
  const copies = unsaved().flatMap(({ before }) => [...before.keys()]);
  const copy = copies.findLast((each) => each.tagging_id === tagging.tagging_id);
  return copy ? Object.assign(copy, { etag: etagAfterMove(copy, tagging) }) : tagging;
}

/** The editor shows a box where it is now, often where this person has just put it. No other change counts as seen. */
export function etagAfterMove(seen, now) {
  return now?.tag === seen.tag && now.review_time === seen.review_time ? now.etag : seen.etag;
}

/** "rejected by ann, 1 Mar 2026, 14:30", if a review gave it its state. */
export function reviewed(tagging) {
  const { state, reviewer, review_time } = tagging;
  if (!review_time || unsaved().some(({ before }) => before.has(tagging))) return "";
  return `${word(state)}${reviewer && ` by ${reviewer}`}, ${moment(review_time)}`;
}

/**
 * `verdict` is "accept" or "reject". The taggings change at once, and `changed` is called whenever they do:
 * with the first of them if the person has taken the decision back, and with `outdated` if the gateway had another.
 */
export function decide(chosen, verdict, changed) {
  if (session.readOnly) return complain(new Error(READ_ONLY));
  const taggings = chosen.filter((tagging) => standing(tagging) !== `${verdict}ed`);
  if (!taggings.length) return;
  settle();
  const before = new Map(taggings.map((each) => [each, verdictOf(each)]));
  const state = `TAG_STATE_${verdict.toUpperCase()}ED`;
  for (const tagging of taggings) Object.assign(tagging, { state, decided_by: "ACTOR_PERSON" });
  const what = taggings.length === 1 ? quoted(taggings[0].tag) : counted(taggings.length, "tag");
  const action = { label: "Undo", key: "Z", run: takeBack };
  held = {
    before,
    verdict,
    changed,
    left: [], // the results of those that the gateway did not record
    by: { library_id: session.library, user: session.user },
    timer: setTimeout(settle, UNDO_MILLISECONDS),
    dismiss: toast(`${verdict === "accept" ? "Accepted" : "Rejected"} ${what}.`, { action, lasting: true }),
  };
  changed();
}

const verdictOf = ({ state, decided_by }) => ({ state, decided_by });

function release() {
  const decision = held;
  held = null;
  clearTimeout(decision?.timer);
  decision?.dismiss();
  return decision;
}

export function takeBack() {
  const decision = release();
  if (!decision) return void toast("Nothing to undo. To reverse an earlier decision, accept or reject it again.");
  for (const [tagging, was] of decision.before) Object.assign(tagging, was);
  decision.changed(decision.before.keys().next().value);
}

/** Resolves once every decision so far is stored, or the person has been told that it is not. */
export function settle() {
  if (held) outbox.push(release());
  return flush();
}

function flush() {
  if (outbox.length) sending ??= send();
  return sending;
}

async function send() {
  let delay = null;
  while (outbox.length && !delay) {
    try {
      await store(outbox[0]);
      outbox.shift();
    } catch (error) {
      if (mayPass(error)) delay = error;
      else refused(outbox.shift(), error);
    }
  }
  sending = null;
  dismissDelay?.();
  dismissDelay = delay && offerRetry(delay);
}

async function store({ before, verdict, by, changed, left }) {
  while (before.size) {
    const some = [...before.keys()].slice(0, AT_ONCE);
    const ids = some.map((tagging) => tagging.tagging_id);
    const etags = Object.fromEntries(some.map((tagging) => [tagging.tagging_id, tagging.etag]));
    const request = { ...by, [`${verdict}_tagging_ids`]: ids, etags };
    const { results } = await write("ReviewTaggings", request, { keepalive: true });
    some.forEach((tagging, n) => {
      const was = before.get(tagging);
      before.delete(tagging);
      take(tagging, was, results[n]);
      if (results[n].outcome !== "OUTCOME_RECORDED") left.push({ ...results[n], shown: tagging });
    });
  }
  if (!left.length) return;
  changed(null, true);
  const [{ shown, reason }] = left;
  const more = left.length > 1 ? ` Nor ${left.length > 2 ? "were" : "was"} ${counted(left.length - 1, "other")}.` : "";
  const advice = left.some(({ outcome }) => !GONE.includes(outcome)) ? " To overrule, decide again." : "";
  const which = `${quoted(shown.tag)} in ${fileName(shown.photo_id)}`;
  toast(`Not saved: ${which}, as ${reason}.${more}${advice}`, { kind: "error", lasting: true });
}

/** A later decision on the same tagging was made without seeing a conflict, so it keeps the etag that it had. */
function take(tagging, was, { outcome, tagging: now }) {
  const later = unsaved().find((decision) => decision.before.has(tagging));
  if (GONE.includes(outcome) || (later && outcome !== "OUTCOME_RECORDED")) restore(tagging, was);
  else Object.assign(tagging, now, later && verdictOf(tagging));
}

function restore(tagging, was) {
  const later = unsaved().find((decision) => decision.before.has(tagging));
  if (later) later.before.set(tagging, was);
  else Object.assign(tagging, was);
}

function refused({ before, changed }, error) {
  for (const [tagging, was] of before) restore(tagging, was);
  changed();
  complain(new Error(`Not saved: ${error.message}`));
}

function offerRetry(error) {
  const count = outbox.reduce((sum, { before }) => sum + before.size, 0);
  const cause = error.status === 401 ? "Sign in from another tab, then try again here." : error.message;
  const look = { action: { label: "Try again", run: flush }, lasting: true, kind: "error" };
  return toast(`${counted(count, "decision")} not saved yet. ${cause}`, look);
}

document.addEventListener("visibilitychange", settle);
addEventListener("pagehide", settle);
addEventListener("beforeunload", (event) => {
  settle();
  // One request outlives the page. Any that would have to follow it does not.
  if (dismissDelay || outbox.length > 1 || outbox[0]?.before.size > AT_ONCE) event.preventDefault();
});
