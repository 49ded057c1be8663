// The tags that other copies of a boxed object carry, each with the crops behind it. With none, guesses.

import { call } from "../api.js";
import { useData, useSettled } from "../reading.js";
import { may } from "../session.js";
import { ACCEPTED } from "../taggings.js";
import { html } from "../ui.js";
import { Button } from "../widgets/controls.js";
import { Loading } from "../widgets/notices.js";
import { cropUrl, Picture } from "../widgets/picture.js";
import { counted, lineage, percent } from "../words.js";
import { edges } from "./geometry.js";

export function Recommendations({ photoId, region, pick }) {
  const outline = useSettled(edges(region.box), 200);
  const search = async (signal) => {
    const { box } = region;
    return { ...(await call("RecommendTags", { query: { photo_id: photoId, box } }, { signal })), box };
  };
  const { data, error, restart } = useData(search, [outline], { live: false });

  const adding = (tag, about) =>
    may("tag") ? { "aria-label": `Add ${tag}, ${about}`, onClick: () => pick(tag) } : { disabled: true };
  const caption = (tag, about) => html`
    <span class="caption">
      <bdi>${tag}</bdi>
      <small>${about}</small>
    </span>
  `;

  function guess({ tag, score, parents }) {
    const about = `a guess, ${percent(score)}`;
    const above = parents.length > 0 && html`<small>${lineage(parents)}</small>`;
    return html`
      <button key=${tag} class="offer guess" ...${adding(tag, about)}>${caption(tag, about)}${above}</button>
    `;
  }

  function offer({ tag, score, evidence, evidence_count }) {
    const about = `${percent(score)} · ${counted(evidence_count, "copy", "copies")}`;
    const crops = evidence.slice(0, 4).map((each) => html`<${Picture} src=${cropUrl(each, 160)} />`);
    return html`
      <button key=${tag} class="offer" ...${adding(tag, about)}>
        ${caption(tag, about)}
        <span class="crops">${crops}</span>
      </button>
    `;
  }

  function content() {
    if (error)
      return html`
        <p class="problem">${error.message}</p>
        <${Button} run=${restart}>Try again<//>
      `;
    if (edges(data?.box) !== edges(region.box)) return html`<${Loading}>Looking for this object…<//>`;
    const { recommendations, guesses, empty_reason } = data;
    const given = [
      ...region.taggings.filter((each) => each.state === ACCEPTED).map((each) => each.tag),
      ...region.saving,
    ];
    const isNew = ({ tag }) => !given.includes(tag);
    const offers = recommendations.filter(isNew).map(offer);
    const reason = recommendations.length ? "Its copies carry no other tag." : empty_reason;
    return [offers.length ? offers : html`<p class="quiet">${reason}</p>`, guesses.filter(isNew).map(guess)];
  }
  return html`<div class="recommendations" aria-live="polite">${content()}</div>`;
}
