// What waits for review, and what has been decided. Under a filter, every tag that passes.

import { useRef, useState } from "preact/hooks";

import { call } from "../api.js";
import { taggingWork, titleOf } from "../operations.js";
import { everything, PagedList, pagesOf } from "../pages.js";
import { useData } from "../reading.js";
import { amend, go, href } from "../routes.js";
import { ACCEPTED, REJECTED, REMOVED, SUGGESTED, taggingPages, waitingList } from "../taggings.js";
import { html } from "../ui.js";
import { Button, Field, Heading, Select, Tabs } from "../widgets/controls.js";
import { Empty, Pending } from "../widgets/notices.js";
import { ReviewGrid, useReviewList } from "../widgets/review.js";
import { TagField } from "../widgets/typeahead.js";
import { moment } from "../words.js";

const FILTERS = ["tag", "user", "operation", "album", "least", "most", "state", "reviewer", "since"];
const STATES = { accepted: ACCEPTED, rejected: REJECTED, removed: REMOVED };

export function InboxView({ query }) {
  const byTime = query.has("latest");
  const [values, setValues] = useState(Object.fromEntries(FILTERS.map((name) => [name, query.get(name) ?? ""])));
  const [unfolded, unfold] = useState(false);
  const set = Object.values(values).filter(Boolean).length;
  const makeList = () => (set || byTime ? new PagedList(taggingPages(requestOf(values, byTime))) : waitingList());
  const reading = useReviewList(makeList, [JSON.stringify(values)]);
  const order = { latest: byTime ? "first" : null };
  const apply = (latest) => {
    amend("inbox", { ...latest, ...order });
    setValues(latest);
  };
  const about = byTime
    ? "Who decided what, the latest first. Select a slip of your own to take it back."
    : "Unsure matches, then a few predictions to learn from. A filter shows every tag that passes it.";
  const lists = [
    ["Best first", href("inbox", values), !byTime],
    ["Latest decisions", href("inbox", { ...values, latest: "first" }), byTime],
  ];
  function results() {
    if (!reading.data) return html`<${Pending} ...${reading} />`;
    return reading.data.list.length
      ? html`<${ReviewGrid} reading=${reading} state=${values.state} />`
      : nothing(set, order);
  }
  return html`
    <${Heading} title="Inbox" about=${about} />
    <div class="tab-row">
      <${Tabs} label="Order" links=${lists} />
      <${Button} kind="quiet folding" symbol="filter" aria-expanded=${unfolded} run=${() => unfold(!unfolded)}>
        Filters${set > 0 && ` (${set})`}
      <//>
    </div>
    <${Filters} values=${values} apply=${apply} byTime=${byTime} unfolded=${unfolded} />
    <div class="results">${results()}</div>
  `;
}

function requestOf({ tag, user, operation, album, least, most, state, reviewer, since }, byTime) {
  const score = (text) => (text === "" ? undefined : text / 100);
  const anyState = byTime ? Object.values(STATES) : reviewer.trim() || since ? [] : [SUGGESTED];
  return {
    [byTime ? "latest_review_first" : "best_first"]: true,
    states: STATES[state] ? [STATES[state]] : anyState,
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

async function readOptions() {
  const [{ operations }, albums] = await Promise.all([
    call("ListOperations", { page_size: 100 }),
    everything(pagesOf("ListAlbums", {}, "albums")),
  ]);
  const runs = operations.filter(taggingWork);
  return {
    operation: runs.map((each) => [each.operation_id, `${titleOf(each)}, ${moment(each.create_time)}`]),
    album: albums.map(({ album_id }) => [album_id, album_id]),
  };
}

function Filters({ values, apply, byTime, unfolded }) {
  const form = useRef();
  const { data: options } = useData(readOptions, [], { live: false });
  function changed() {
    // A field that is left half typed reports its change as the view goes.
    if (form.current?.reportValidity()) apply(Object.fromEntries(new FormData(form.current)));
  }
  function choice(name) {
    const listed = options?.[name] ?? [];
    const unlisted =
      values[name] && !listed.some(([each]) => each === values[name]) ? [[values[name], values[name]]] : [];
    return html`<${Select} name=${name} options=${[["", "Any"], ...unlisted, ...listed]} chosen=${values[name]} />`;
  }
  const text = (name) => ({ name, defaultValue: values[name], placeholder: "Any" });
  const states = [
    ["", byTime ? "Any" : "Waiting"],
    ["accepted", "Accepted"],
    ["rejected", "Rejected"],
    ["removed", "Removed"],
  ];
  return html`
    <form
      ref=${form}
      class="filters ${unfolded ? "" : "folded"}"
      aria-label="Filters"
      onChange=${changed}
      onSubmit=${(event) => event.preventDefault()}
    >
      <${TagField} floating label="Tag" pick=${changed} ...${text("tag")} />
      <${Field} label="User"><input maxlength="256" ...${text("user")} /><//>
      <${Field} label="Operation">${choice("operation")}<//>
      <${Field} label="Album">${choice("album")}<//>
      <${Field} label="Score from, %"><input type="number" min="0" max="100" ...${text("least")} placeholder="0" /><//>
      <${Field} label="Score to, %"><input type="number" min="0" max="100" ...${text("most")} placeholder="100" /><//>
      <${Field} label="State"><${Select} name="state" options=${states} chosen=${values.state} /><//>
      <${Field} label="Reviewer"><input maxlength="256" ...${text("reviewer")} /><//>
      <${Field} label="Reviewed since"><input type="date" max="9999-12-31" ...${text("since")} /><//>
    </form>
  `;
}

function nothing(filtered, order) {
  if (filtered) {
    return html`
      <${Empty} symbol="search" title="Nothing matches" advice="No tag passes all of these filters.">
        <${Button} run=${() => go("inbox", order)}>Clear the filters<//>
      <//>
    `;
  }
  const [title, advice] = order.latest
    ? ["No decisions yet", "What anyone accepts, rejects or removes is listed here."]
    : ["Nothing to review", "Propagate a box, or suggest tags for an album. What is unsure waits here."];
  return html`<${Empty} symbol="inbox" title=${title} advice=${advice} />`;
}
