// The learned groups that an album is like.

import { useState } from "preact/hooks";

import { own } from "../api.js";
import { useData } from "../reading.js";
import { html } from "../ui.js";
import { Button } from "../widgets/controls.js";
import { Loading } from "../widgets/notices.js";
import { counted, percent } from "../words.js";

const MATCHED_UNASKED = 300; // photos; matching reads every one

export function Groups({ album_id, photo_count }) {
  const [wanted, want] = useState(photo_count <= MATCHED_UNASKED);
  const match = async (signal) => wanted && own("groups", { album: album_id }, { signal });
  const { data, error, restart } = useData(match, [wanted], { live: false });
  const group = ({ group_id, weight, score }) => html`
    <div class="group">
      <bdi>${group_id}</bdi>
      <meter value=${weight} aria-label="Share of the album" />
      <small>${percent(weight)} of the album, ${percent(score)} sure</small>
    </div>
  `;
  function content() {
    if (!wanted) return html`<${Button} run=${() => want(true)}>Match its ${counted(photo_count, "photo")}<//>`;
    if (error)
      return html`
        <p class="quiet">It cannot be matched. ${error.message}</p>
        <${Button} run=${restart}>Try again<//>
      `;
    if (!data) return html`<${Loading}>Matching…<//>`;
    const none = data.trained
      ? "It is like no learned group."
      : "No groups are learned yet, so tags come from words alone.";
    return data.groups.length ? data.groups.map(group) : html`<p class="quiet">${none}</p>`;
  }
  return html`
    <section class="groups">
      <h2>Matched groups</h2>
      <div class="chips" aria-live="polite">${content()}</div>
    </section>
  `;
}
