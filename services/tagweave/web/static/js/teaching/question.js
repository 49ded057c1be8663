// One suggestion, large, to answer by key, button or swipe.

import { useState } from "preact/hooks";

import { call, thumbnailUrl } from "../api.js";
import { over } from "../editor/geometry.js";
import { useKeys } from "../gestures.js";
import { useData, useSettled } from "../reading.js";
import { href } from "../routes.js";
import { html } from "../ui.js";
import { Button } from "../widgets/controls.js";
import { cropUrl, Picture } from "../widgets/picture.js";
import { useSwipe } from "../widgets/swipe.js";
import { fileName, percent, quoted } from "../words.js";

const GLANCE_MILLISECONDS = 250; // an earlier answer was meant for the question before

export function Question({ question, answer, skip }) {
  const { tag, photo_id, score, box } = question;
  const [loaded, see] = useState(false);
  const seen = useSettled(loaded, GLANCE_MILLISECONDS);
  const [yes, no] = ["accept", "reject"].map((verdict) => () => seen && answer(question, verdict));
  const pass = () => skip(question);
  useKeys({ y: yes, a: yes, n: no, r: no, s: pass });
  const { shift, listeners } = useSwipe(no, yes);
  const { data: photo } = useData(() => call("GetPhoto", { photo_id }), [], { live: false });
  const whole = () => html`
    <a class="context" href=${href("photo", { id: photo_id, box: question.box_id })} aria-label="Open ${photo_id}">
      <${Picture} src=${thumbnailUrl(photo_id, photo.checksum, 360)} />
      <span class="box" style=${over(box, photo)} />
    </a>
  `;
  return html`
    <h2>Is this ${quoted(tag)}?</h2>
    <div
      class="question"
      data-leaning=${Math.abs(shift) > 0.5 ? (shift > 0 ? "yes" : "no") : null}
      style=${{ "--shift": shift }}
      ...${listeners}
    >
      <${Picture} src=${cropUrl(question, 1024)} alt="${tag} in ${photo_id}" shown=${() => see(true)} />
      ${photo && box && whole()}
    </div>
    <small>${fileName(photo_id)} · ${percent(score)} sure</small>
    <div class="answers">
      <${Button} needs="tag" kind="bad" symbol="close" shortcut="N" disabled=${!seen} run=${no}>No<//>
      <${Button} kind="quiet" shortcut="S" run=${pass}>Skip<//>
      <${Button} needs="tag" kind="good" symbol="accept" shortcut="Y" disabled=${!seen} run=${yes}>Yes<//>
    </div>
  `;
}
