// A propagation or a run of suggestions: its progress, then what it found, to review or undo.

import { call, thumbnailUrl } from "../api.js";
import { current, write } from "../changes/outbox.js";
import { useKeys } from "../gestures.js";
import { stateOf, summaryOf, summaryOfTags, taggingsOf, taggingWork, titleOf } from "../operations.js";
import { PagedList } from "../pages.js";
import { useData } from "../reading.js";
import { href } from "../routes.js";
import { announce, may, session } from "../session.js";
import { undecided } from "../taggings.js";
import { html } from "../ui.js";
import { Button, Heading } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { Empty, Failure, Pending } from "../widgets/notices.js";
import { Picture } from "../widgets/picture.js";
import { ReviewGrid, useReviewList } from "../widgets/review.js";
import { Running } from "../widgets/running.js";
import { counted, moment, number } from "../words.js";

async function read(operation_id) {
  const operation = await call("GetOperation", { operation_id });
  const undoId = taggingWork(operation)?.undo_operation_id;
  return { operation, undoing: undoId && (await call("GetOperation", { operation_id: undoId })) };
}

export function OperationView({ query }) {
  const reading = useData(() => read(query.get("id") ?? ""));
  if (!reading.data) return html`<${Pending} ...${reading} />`;
  const { operation, undoing } = reading.data;
  const work = taggingWork(operation);
  if (!work)
    return html`<${Empty} symbol="activity" title="Nothing to review" advice="This operation stores no tags." />`;
  const pending = [operation, undoing].find((each) => each && !each.done);
  if (!pending) {
    const undone = undoing?.state === "STATE_SUCCEEDED" ? undoing.undo : null;
    return html`<${Outcome} key=${undoing?.operation_id} operation=${operation} undone=${undone} />`;
  }
  const words = pending === undoing ? "Undoing" : work.tag ? "Looking for every copy" : "Reading the photos";
  return html`
    <${Top} operation=${operation} />
    <${Running} key=${pending.operation_id} operation=${pending} words=${words} ended=${() => announce("change")} />
  `;
}

function Outcome({ operation, undone }) {
  const { operation_id, propagation } = operation;
  const reading = useReviewList(() => new PagedList(taggingsOf(operation)));
  function undo() {
    const advice = html`<p>Its tags are withdrawn. What a person has accepted or rejected since stays.</p>`;
    const act = () => write("UndoOperation", { user: session.user, operation_id });
    return ask("Undo this operation?", advice, { confirm: "Undo it", danger: true, act });
  }
  useKeys(undone || !may("tag") ? {} : { u: undo });
  if (!reading.data) return html`<${Pending} ...${reading} />`;
  const { list } = reading.data;
  const taggings = list.items.map(current);
  const found = list.complete && !propagation && !operation.error ? summaryOfTags(taggings) : summaryOf(operation);
  const summary = undone
    ? `Undone: ${counted(undone.withdrawn_count, "tag")} withdrawn`
    : [stateOf(operation) === "cancelled" && "Cancelled", found].filter(Boolean).join(": ");
  const { suggest_only_reason } = taggingWork(operation);
  const note = undone
    ? whyTheyStay(taggings, list.complete)
    : suggest_only_reason && `${suggest_only_reason} So certain matches wait too.`;
  const teaching = !undone && propagation?.object_id && may("tag");
  return html`
    <${Top} operation=${operation} summary=${summary}>
      ${teaching && html`<a class="button primary" href=${href("teach", { tag: propagation.tag })}>Teach</a>`}
      ${!undone && html`<${Button} needs="tag" symbol="undo" shortcut="U" run=${undo}>Undo all<//>`}
    <//>
    ${note && html`<p class="note">${note}</p>`}
    ${list.length ? html`<${ReviewGrid} reading=${reading} />` : nothing(operation, undone)}
  `;
}

function whyTheyStay(taggings, complete) {
  const found = taggings.filter(undecided).length;
  const stay = (count, reason) =>
    count && `${complete ? "" : "At least "}${number(count)} ${count === 1 ? "stays" : "stay"}, because ${reason}`;
  return [
    stay(found, "another operation also found them. Undo that one too, under Activity, to withdraw them."),
    stay(taggings.length - found, "a person has decided on them."),
  ]
    .filter(Boolean)
    .join(" ");
}

function Top({ operation, summary, children }) {
  const { operation_id, user, create_time, propagation } = operation;
  const seed =
    propagation?.photo_id &&
    html`
      <a class="seed" href=${href("photo", { id: propagation.photo_id })} aria-label="From ${propagation.photo_id}">
        <${Picture} src=${thumbnailUrl(propagation.photo_id, operation_id, 160, propagation.box)} />
      </a>
    `;
  const about = [summary, user, moment(create_time)].filter(Boolean).join(" · ");
  return html`<${Heading} title=${titleOf(operation)} about=${about} lead=${seed}>${children}<//>`;
}

function nothing({ error, propagation }, undone) {
  const empty = (symbol, title, advice) => html`<${Empty} symbol=${symbol} title=${title} advice=${advice} />`;
  if (error) return html`<${Failure} error=${error} />`;
  if (undone) return empty("undo", "Undone", "None of its tags is left.");
  if (propagation?.empty_reason) return empty("search", "Nothing to search for", propagation.empty_reason);
  const later = propagation?.object_id ? " Photos that you add later are searched for it too." : "";
  return empty("search", "No new tags", `It left nothing to review.${later}`);
}
