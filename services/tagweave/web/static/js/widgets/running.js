// The progress of an operation, with a way to cancel it.

import { useState } from "preact/hooks";

import { call } from "../api.js";
import { follow, summaryOf, taggingWork } from "../operations.js";
import { useData } from "../reading.js";
import { html } from "../ui.js";
import { number } from "../words.js";
import { Button } from "./controls.js";
import { Pending } from "./notices.js";

/** Calls `ended` with the finished operation. */
export function Running({ operation, words, ended }) {
  const { operation_id } = operation;
  const [latest, show] = useState(operation);
  const following = (signal) => follow(operation, show, signal).then(ended);
  const { error, restart } = useData(async (signal) => (await following(signal)) ?? true, [operation_id], {
    live: false,
  });
  if (error) return html`<${Pending} error=${error} restart=${restart} />`;
  const [done, total] = [Number(latest.steps_done), Number(latest.steps_total)];
  const detail = [total && `${number(done)} of ${number(total)}`, taggingWork(latest) && summaryOf(latest)];
  return html`
    <div class="empty running">
      <h2 role="status">${words}…</h2>
      <div>
        <progress aria-label=${words} ...${total ? { max: total, value: done } : {}} />
        <p>${detail.filter(Boolean).join(" · ") || "It goes on if you leave this page."}</p>
      </div>
      <${Button} needs="tag" run=${() => call("CancelOperation", { operation_id })}>Cancel<//>
    </div>
  `;
}
