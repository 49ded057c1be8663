// What waits for review. Under a filter, every tag that passes, best first.

import { call } from "../api.js";
import { settle } from "../decisions.js";
import { fill, h } from "../dom.js";
import { taggingWork, titleOf } from "../operations.js";
import { PagedList } from "../pages.js";
import { amend, href } from "../routes.js";
import { resumed } from "../trail.js";
import { waitingList } from "../waiting.js";
import { button, field, heading, select } from "../widgets/controls.js";
import { empty, failure } from "../widgets/notices.js";
import { reviewGrid } from "../widgets/review.js";
import { typeahead } from "../widgets/typeahead.js";
import { moment } from "../words.js";

const STATES = [
  ["", "Waiting"],
  ["accepted", "Accepted"],
  ["rejected", "Rejected"],
];

export async function inboxView(query, signal) {
  const form = await filters(query, () => show());
  const results = h("div.results");
  let showing = null;

  async function show(cursor = 0) {
    if (signal.aborted) return; // a field that is left half typed reports its change as the view goes
    showing?.abort();
    const own = AbortSignal.any([signal, (showing = new AbortController()).signal]);
    const values = Object.fromEntries(new FormData(form));
    if (form.isConnected) amend("inbox", values);
    await settle();
    const found = isFiltered(values) ? new PagedList("ListTaggings", requestOf(values), "taggings") : waitingList();
    const content = await found.reach(cursor + 1).then(
      (list) => (list.length ? reviewGrid(list, Math.min(cursor, list.length - 1), own) : nothing(values)),
      (error) => failure(error, button("Try again", show)),
    );
    if (!own.aborted) fill(results, content);
  }

  await show(resumed()?.index);
  const about = "Unsure matches, then a few predictions to learn from. A filter shows every tag that passes it.";
  return [heading("Inbox", about), form, results];
}

const isFiltered = (values) => Object.values(values).some(Boolean);

function requestOf({ tag, user, operation, album, least, most, state, reviewer, since }) {
  const score = (text) => (text === "" ? undefined : text / 100);
  return {
    best_first: true,
    states: !state && (reviewer.trim() || since) ? [] : [`TAG_STATE_${(state || "suggested").toUpperCase()}`],
    reviewer: reviewer.trim(),
    reviewed_since: since ? new Date(`${since}T00:00`).toISOString() : undefined,
    tag: tag.trim(),
    user: user.trim(),
    operation_id: operation,
    album_id: album,
    min_score: score(least),
    max_score: most ? Math.min(1, score(most) + 0.01 - 1e-9) : undefined, // all that read as this percentage
  };
}

async function filters(query, apply) {
  const [{ operations }, { albums }] = await Promise.all([
    call("ListOperations", { page_size: 100 }),
    call("ListAlbums", { page_size: 1000 }),
  ]);
  const value = (name) => query.get(name) ?? "";
  const choice = (name, options) => {
    const unlisted = value(name) && !options.some(([each]) => each === value(name));
    return select([["", "Any"], ...(unlisted ? [[value(name), value(name)]] : []), ...options], value(name), { name });
  };
  const text = (name) => ({ name, value: value(name), placeholder: "Any" });
  const bound = (name, placeholder) => h("input", { ...text(name), type: "number", min: 0, max: 100, placeholder });
  const runs = operations
    .filter(taggingWork)
    .map((each) => [each.operation_id, `${titleOf(each)}, ${moment(each.create_time)}`]);
  const form = h(
    "form.filters",
    { "aria-label": "Filters", onsubmit: (event) => event.preventDefault() },
    field("Tag", typeahead(text("tag"), changed).element),
    field("User", h("input", { ...text("user"), type: "text", maxlength: 256 })),
    field("Operation", choice("operation", runs)),
    field(
      "Album",
      choice(
        "album",
        albums.map(({ album_id }) => [album_id, album_id]),
      ),
    ),
    field("Score from, %", bound("least", "0")),
    field("Score to, %", bound("most", "100")),
    field("State", select(STATES, value("state"), { name: "state" })),
    field("Reviewer", h("input", { ...text("reviewer"), type: "text", maxlength: 256 })),
    field("Reviewed since", h("input", { ...text("since"), type: "date", max: "9999-12-31" })),
  );

  let applied = String(new URLSearchParams(new FormData(form)));
  function changed() {
    const latest = String(new URLSearchParams(new FormData(form)));
    if (latest === applied || !form.reportValidity()) return;
    applied = latest;
    apply();
  }
  form.onchange = changed;
  return form;
}

function nothing(values) {
  if (isFiltered(values)) {
    const clear = h("a.button.plain", { href: href("inbox") }, "Clear the filters");
    return empty("search", "Nothing matches", "No tag passes all of these filters.", clear);
  }
  return empty(
    "inbox",
    "Nothing to review",
    "Propagate a box, or suggest tags for an album. What is unsure waits here.",
  );
}
