// A grid of tagged crops, to accept or reject. It follows what others decide, and no crop changes its place.

import { decide, takeBack } from "../changes/decisions.js";
import { current } from "../changes/outbox.js";
import { useKeys } from "../gestures.js";
import { useData } from "../reading.js";
import { may, session } from "../session.js";
import { readAgain, reviewed, standing, undecided } from "../taggings.js";
import { openFrom, resumed } from "../trail.js";
import { html } from "../ui.js";
import { counted, fileName, moment, number, percent } from "../words.js";
import { useChoice } from "./choice.js";
import { Badge, Button, Hint, IconButton } from "./controls.js";
import { focusGrid, Grid } from "./grid.js";
import { toast } from "./notices.js";
import { cropUrl, Picture } from "./picture.js";

const UNDECIDED = { suggested: "to review", certain: "accepted by the machine" };

/** As `useData`, for the PagedList that `makeList()` gives. `data` has the `list`, and whether it has `grown`. */
export function useReviewList(makeList, inputs) {
  return useData(async (signal, earlier) => {
    const fresh = await makeList().reach(earlier ? 1 : (resumed()?.index ?? 0) + 1);
    if (!earlier?.list.length) return { list: fresh, visit: Symbol() };
    const [shown, read] = [earlier.list, fresh].map(({ items }) => new Set(items.map((each) => each.tagging_id)));
    await readAgain(earlier.list.items.filter((each) => !read.has(each.tagging_id)));
    // Of a list that is shown in part, what follows the last shown item is only its next page.
    const last = earlier.list.complete ? Infinity : fresh.items.findLastIndex((each) => shown.has(each.tagging_id));
    return { ...earlier, grown: fresh.items.some((each, n) => n < last && !shown.has(each.tagging_id)) };
  }, inputs);
}

/** `reading` is from `useReviewList`. Selecting all takes the undecided, and those in the `state` asked for. */
export const ReviewGrid = ({ reading: { data, restart }, state }) => html`
  <${Crops} key=${data.visit} ...${data} showNew=${restart} state=${state} />
`;

function Crops({ list, grown, showNew, state }) {
  const eligible = (tagging) => undecided(tagging) || standing(tagging) === state;
  const choice = useChoice(list, { idOf: (tagging) => tagging.tagging_id, seen: current, eligible });
  const rule = (taggings, verdict) => decide(taggings, verdict, (first) => choice.moveTo(choice.indexOf(first)));

  function takeChosen() {
    const { chosen } = choice;
    choice.clear();
    focusGrid();
    return chosen;
  }

  function ruleOnChosen(verdict) {
    if (!choice.chosen.length) return;
    const chosen = takeChosen();
    rule(chosen, verdict);
    choice.moveTo(choice.indexOf(chosen.at(-1)) + 1);
  }

  const isOwn = ({ review_time, reviewer }) => review_time && reviewer === session.user;
  async function undoChosen() {
    const count = await takeBack(takeChosen().filter(isOwn));
    if (count) toast(`Took back ${counted(count, "decision")}.`, { name: "step" });
  }

  function cell(item) {
    const tagging = current(item);
    const { tag, photo_id, score, reviewer, review_time } = tagging;
    const state = standing(tagging);
    const quick = (verdict) => () => {
      choice.drop(tagging); // or a verdict on the selection would reverse this one
      rule([tagging], verdict);
    };
    const content = html`
      <div class="frame crop" title=${reviewed(tagging)}>
        <${Picture} patient src=${cropUrl(tagging, 360)} />
        <${Badge} state=${state}>${state}${review_time && reviewer && ` by ${reviewer}`}<//>
        <div class="quick" onMouseDown=${(event) => event.preventDefault()}>
          <${IconButton} needs="tag" symbol="accept" label="Accept" tabindex="-1" run=${quick("accept")} />
          <${IconButton} needs="tag" symbol="close" label="Reject" tabindex="-1" run=${quick("reject")} />
        </div>
      </div>
      <div class="caption">
        <bdi>${tag}</bdi>
        <small>${percent(score)}</small>
      </div>
      <small class="source" title=${photo_id}>${review_time && `${moment(review_time)} · `}${fileName(photo_id)}</small>
    `;
    return { label: `${tag} in ${photo_id}, ${percent(score)}, ${state}`, state, content };
  }

  const [accept, reject] = ["accept", "reject"].map((verdict) => () => ruleOnChosen(verdict));
  useKeys({ a: accept, r: reject });
  return html`
    <div class="toolbar">
      <${Button} needs="tag" kind="good" symbol="accept" shortcut="A" run=${accept}>Accept<//>
      <${Button} needs="tag" kind="bad" symbol="close" shortcut="R" run=${reject}>Reject<//>
      <${Button} needs="tag" run=${() => choice.selectAll().then(focusGrid)}>Select all<//>
      <${Button} needs="tag" symbol="undo" disabled=${!choice.chosen.some(isOwn)} run=${undoChosen}>Take back<//>
      <span class="status">${choice.selected ? `${number(choice.selected.size)} selected` : whatIsLeft(list)}</span>
      ${
        grown
          ? html`<${Button} kind="quiet" symbol="inbox" run=${showNew}>Show new<//>`
          : html`<${Hint} keys=${{ Space: "select", Enter: "open", Z: "undo" }} />`
      }
    </div>
    <${Grid}
      label="Tags to review"
      selecting=${may("tag") ? "always" : null}
      caption=${46}
      choice=${choice}
      cell=${cell}
      open=${(index) => openFrom(list, index)}
    />
  `;
}

function whatIsLeft({ items, complete }) {
  const states = items.map((tagging) => standing(current(tagging)));
  const parts = Object.entries(UNDECIDED).map(([state, words]) => {
    const count = states.filter((each) => each === state).length;
    return count && `${number(count)}${complete ? "" : "+"} ${words}`;
  });
  return parts.filter(Boolean).join(" · ") || (complete ? "All reviewed" : "More below");
}
