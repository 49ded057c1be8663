// A photo's tags in a row, each to accept or reject.

import { useRef } from "preact/hooks";

import { thumbnailUrl } from "../api.js";
import { decide } from "../changes/decisions.js";
import { current } from "../changes/outbox.js";
import { isShortcut } from "../gestures.js";
import { href } from "../routes.js";
import { isLive, REMOVED, reviewed, standing } from "../taggings.js";
import { html } from "../ui.js";
import { Button, IconButton } from "../widgets/controls.js";
import { Picture } from "../widgets/picture.js";
import { fileName, percent } from "../words.js";

/** A tag keeps its place once it has been shown, so that none slides under the pointer. */
export function Row({ photo_id, checksum, read, open }) {
  const places = useRef(new Map()).current;
  for (const each of read.toSorted((a, b) => b.score - a.score)) {
    if (isLive(each) || places.has(each.tagging_id)) places.set(each.tagging_id, each);
  }
  const taggings = [...places.values()].map(current).filter((each) => each.state !== REMOVED);
  const waiting = taggings.filter((each) => standing(each) === "suggested");
  const acceptAll = () => decide(waiting, "accept");
  const chips = taggings.map((each) => html`<${Chip} key=${each.tagging_id} tagging=${each} />`);
  return html`
    <li>
      <a class="frame" href=${href("photo", { id: photo_id })} onClick=${open}>
        <${Picture} src=${thumbnailUrl(photo_id, checksum, 360)} alt=${photo_id} />
      </a>
      <div class="name">
        <small>${fileName(photo_id)}</small>
        <div class="chips">
          ${chips.length ? chips : html`<p class="quiet">No tags yet.</p>`}
        </div>
      </div>
      <${Button} needs="tag" name="Accept all for ${photo_id}" disabled=${!waiting.length} run=${acceptAll}>
        Accept all
      <//>
    </li>
  `;
}

function Chip({ tagging }) {
  const { tag, score } = tagging;
  const state = standing(tagging);
  function press(event) {
    const verdict = { a: "accept", r: "reject" }[event.key.toLowerCase()];
    if (!verdict || !isShortcut(event)) return;
    decide([tagging], verdict);
    beside(event.currentTarget, 1)?.focus();
  }
  const tick = (symbol, verb, verdict) => html`
    <${IconButton}
      needs="tag"
      symbol=${symbol}
      label="${verb} ${tag}"
      tabindex="-1"
      disabled=${state === `${verdict}ed`}
      run=${() => decide([tagging], verdict)}
    />
  `;
  return html`
    <span
      class="chip"
      role="group"
      tabindex="0"
      aria-label="${tag}, ${state}"
      title=${reviewed(tagging)}
      data-state=${state}
      onKeyDown=${press}
    >
      <bdi>${tag}</bdi>
      ${score < 1 && html`<small>${percent(score)}</small>`}
      ${tick("accept", "Accept", "accept")}${tick("close", "Reject", "reject")}
    </span>
  `;
}

function beside(chip, by) {
  const chips = [...chip.closest("ul").querySelectorAll(".chip")];
  return chips[chips.indexOf(chip) + by];
}

export function moveFocus(event) {
  const chip = event.target.closest(".chip");
  if (!chip || !event.key.startsWith("Arrow") || !isShortcut(event)) return;
  event.preventDefault();
  const by = { ArrowLeft: -1, ArrowUp: -1 }[event.key] ?? 1;
  if (event.key === "ArrowLeft" || event.key === "ArrowRight") return beside(chip, by)?.focus();
  const firsts = [...event.currentTarget.querySelectorAll(".chip:first-child")];
  firsts[firsts.indexOf(chip.parentElement.firstChild) + by]?.focus();
}
