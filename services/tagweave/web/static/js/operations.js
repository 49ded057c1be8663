// Long work: its names, and following it to its end.

import { call } from "./api.js";
import { mayPass } from "./errors.js";
import { everything } from "./pages.js";
import { session } from "./session.js";
import { ACCEPTED, REJECTED, SUGGESTED, taggingPages } from "./taggings.js";
import { nextAnswer } from "./watch.js";
import { counted, number, quoted, word } from "./words.js";

export function titleOf({ propagation, suggesting, training, merging, blocking }) {
  if (propagation) return `${propagation.dry_run ? "Dry run of" : "Propagate"} ${quoted(propagation.tag)}`;
  if (suggesting?.automatic) return "Predict tags as photos arrive";
  if (suggesting) return `Suggest tags for ${suggesting.album_id ? quoted(suggesting.album_id) : "the library"}`;
  if (merging) return `Turn ${merging.tags.map(quoted).join(", ")} into ${quoted(merging.into)}`;
  if (blocking) return `Block ${quoted(blocking.tag)}`;
  return training ? "Train" : null;
}

/** What it has done to tags, if it is the kind that stores any. */
export const taggingWork = ({ propagation, suggesting }) => (propagation?.dry_run ? null : (propagation ?? suggesting));

export const stateOf = (operation) => (taggingWork(operation)?.undo_operation_id ? "undone" : word(operation.state));

export function summaryOf(operation) {
  const { training, merging, blocking, error } = operation;
  if (error) return error.message;
  if (merging) {
    const dropped = Number(merging.rejected_count) ? `, ${counted(merging.rejected_count, "suggestion")} dropped` : "";
    return `${number(merging.renamed_count)} renamed, ${number(merging.merged_count)} joined${dropped}`;
  }
  if (blocking) return `${counted(blocking.withdrawn_count, "suggestion")} withdrawn`;
  if (training) return training.model ? counted(training.model.group_count, "group") : "";
  const work = operation.propagation ?? operation.suggesting;
  const counts = { accepted: "accepted", suggested: "suggested", already_tagged: "already tagged", blocked: "blocked" };
  const parts = Object.entries(counts).filter(([name]) => Number(work[`${name}_count`]));
  const summary = parts.map(([name, words]) => `${number(work[`${name}_count`])} ${words}`).join(", ");
  return summary || (operation.done ? "Nothing found" : "");
}

/** Calls `progress` with each newer state, through an outage too, and resolves with the last. */
export async function follow(operation, progress = () => {}, signal = undefined) {
  const request = { library_id: session.library, operation_id: operation.operation_id, timeout: "0.5s" };
  while (!operation.done) {
    progress(operation);
    try {
      operation = await call("WaitOperation", request, { signal });
    } catch (error) {
      if (!mayPass(error)) throw error;
      await nextAnswer();
    }
  }
  return operation;
}

export const taggingsOf = ({ operation_id }) =>
  taggingPages({ operation_id, best_first: true, states: [SUGGESTED, ACCEPTED, REJECTED] });

/** Of the tags as they are now. An operation's own counts have a photo in two albums twice, and follow no review. */
export function summaryOfTags(taggings) {
  const counts = Map.groupBy(taggings, (tagging) => word(tagging.state));
  const parts = ["accepted", "suggested", "rejected"].filter((state) => counts.has(state));
  return parts.map((state) => `${number(counts.get(state).length)} ${state}`).join(", ") || "No new tags";
}

export const summaryAsItIs = async (operation) => summaryOfTags(await everything(taggingsOf(operation)));
