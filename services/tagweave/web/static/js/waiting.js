// What the inbox asks about: every propagated suggestion, then the few predictions whose review would teach the most.

import { call } from "./api.js";
import { PagedList } from "./pages.js";

const PROPAGATED = { states: ["TAG_STATE_SUGGESTED"], source: "TAG_SOURCE_PROPAGATED", best_first: true };

async function questions(fields) {
  const ask = (source) => call("ListQuestions", { ...fields, source });
  const answers = await Promise.all(["TAG_SOURCE_IMPORTED", "TAG_SOURCE_PREDICTED"].map(ask));
  return answers.flatMap((answer) => answer.taggings);
}

export const waitingList = () => new PagedList("ListTaggings", PROPAGATED, "taggings", { last: questions });

/** Infinity if more than `most` propagated ones wait. */
export async function waitingCount(most) {
  const [page, asked] = await Promise.all([call("ListTaggings", { ...PROPAGATED, page_size: most }), questions()]);
  return page.next_page_token ? Infinity : page.taggings.length + asked.length;
}
