// Reading taggings, and what their fields mean.

import { call } from "./api.js";
import { learn, now } from "./changes/known.js";
import { everything, inCalls, PagedList, pagesOf } from "./pages.js";
import { moment, word } from "./words.js";

export const [SUGGESTED, ACCEPTED, REJECTED, REMOVED] = ["SUGGESTED", "ACCEPTED", "REJECTED", "REMOVED"].map(
  (name) => `TAG_STATE_${name}`,
);
export const STATES = [SUGGESTED, ACCEPTED, REJECTED, REMOVED];

/** Its state in a word, or "certain" if the machine accepted it and no person has looked. */
export const standing = ({ state, decided_by }) =>
  state === ACCEPTED && word(decided_by) === "machine" ? "certain" : word(state);

export const undecided = (tagging) => ["suggested", "certain"].includes(standing(tagging));

export const isLive = ({ state }) => state === SUGGESTED || state === ACCEPTED;

/** A prediction that nobody has accepted. It is shown apart from the photo's tags, and is no chore. */
export const isPrediction = ({ source, state }) => word(source) === "predicted" && state !== ACCEPTED;

/** "rejected by ann, 1 Mar 2026, 14:30", if a review gave it its state. */
export const reviewed = ({ state, reviewer, review_time }) =>
  review_time ? `${word(state)}${reviewer && ` by ${reviewer}`}, ${moment(review_time)}` : "";

async function read(method, fields) {
  const asked = now();
  const answer = await call(method, fields);
  for (const tagging of answer.taggings) learn(tagging, asked);
  return answer;
}

export const taggingPages = (fields) => pagesOf("ListTaggings", fields, "taggings", read);

export const questions = async (fields) => (await read("ListQuestions", fields)).taggings;

/** Brings what is known of them up to date. One that has gone with its photo counts as removed. */
export async function readAgain(taggings) {
  for (const some of inCalls(taggings)) {
    const [asked, tagging_ids] = [now(), some.map((each) => each.tagging_id)];
    const found = await everything(taggingPages({ tagging_ids, states: STATES }));
    const ids = new Set(found.map((each) => each.tagging_id));
    for (const each of some) if (!ids.has(each.tagging_id)) learn({ ...each, state: REMOVED }, asked);
  }
}

/** What the inbox asks about: every propagated suggestion, then the few others whose review would teach the most. */
export function waitingList() {
  const pages = taggingPages({ states: [SUGGESTED], source: "TAG_SOURCE_PROPAGATED", best_first: true });
  return new PagedList(async (position) => {
    const page = await pages(position);
    const others = page.next_page_token ? [] : ["TAG_SOURCE_IMPORTED", "TAG_SOURCE_PREDICTED"];
    const asked = await Promise.all(others.map((source) => questions({ source })));
    return { ...page, items: page.items.concat(...asked) };
  });
}
