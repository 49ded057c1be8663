// Takes in the gateway's answer to a change, and tells the person of any part that was not stored.

import { toast } from "../widgets/notices.js";
import { fileName, number, quoted } from "../words.js";
import { latest, learn, renewEtags, revise } from "./known.js";

const NAMED = 3; // of those that were not stored

export const isRecorded = ({ outcome }) => outcome === "OUTCOME_RECORDED";

/** Returns the etags that the change has given, by those that it replaced. */
export function absorb({ method, fields, expected }, answer) {
  if (answer.results) return absorbResults(answer.results, fields, method === "UndoReviews" ? "undone" : "saved");
  if (answer.tagging_id || answer.box_id) learn(answer);
  else for (const [ids, values] of expected) for (const id of ids) revise(id, values);
  if (answer.etags) renewEtags(answer.etags);
  return answer.etags ?? {};
}

function absorbResults(results, { etags }, done) {
  for (const { tagging } of results) if (tagging) learn(tagging);
  const left = results.filter((result) => !isRecorded(result));
  if (left.length) {
    const more = left.length > NAMED ? ` And ${number(left.length - NAMED)} more.` : "";
    const disputed = done === "saved" && left.some(({ outcome }) => /CONFLICT|CHANGED/.test(outcome));
    const advice = disputed ? " To overrule, decide again." : "";
    const named = left.slice(0, NAMED).map(described).join(" ");
    toast(`Not ${done}: ${named}${more}${advice}`, { kind: "error", lasting: true });
  }
  const recorded = results.filter(isRecorded).filter(({ tagging_id }) => etags[tagging_id]);
  return Object.fromEntries(recorded.map(({ tagging_id, tagging }) => [etags[tagging_id], tagging.etag]));
}

function described({ tagging_id, tagging, reason }) {
  const { tag, photo_id } = latest({ tagging_id });
  const which = tag ? `${quoted(tag)} in ${fileName(photo_id)}` : "one tag";
  return `${which}, as ${tagging ? reason : "its photo has been deleted or replaced"}.`;
}

/** A refused tag is named, since it may have been typed long ago. */
export function reportRefusal({ message }, { tag }) {
  toast(`Not saved${tag ? `: ${quoted(tag.trim())}` : ""}. ${message}`, { kind: "error", lasting: true });
}
