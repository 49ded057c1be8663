// A photo's predicted tags. They need no review, so they stand apart from the tags that people gave.

import { decide } from "../changes/decisions.js";
import { standing, undecided } from "../taggings.js";
import { html } from "../ui.js";
import { IconButton } from "../widgets/controls.js";
import { lineage, percent } from "../words.js";

/** Listeners that outline a predicted thing while its row is pointed at. The outline is no box of the photo's. */
export function pointingAt({ tag, box, box_id }, preview) {
  const [show, hide] = [{ box, label: tag }, null].map((shown) => () => preview(shown));
  return box_id ? {} : { onPointerEnter: show, onFocusIn: show, onPointerLeave: hide, onFocusOut: hide };
}

export function Predictions({ taggings, actions }) {
  function row(tagging) {
    const { tag, tagging_id, parents, score, box } = tagging;
    const words = html`
      <bdi>${tag}</bdi>
      <small>${lineage(parents)}</small>
    `;
    // The row may go, and then hears of no leaving.
    const then = (action) => () => {
      actions.preview(null);
      return action();
    };
    const [accept, reject] = ["accept", "reject"].map((verdict) => then(() => decide([tagging], verdict)));
    return html`
      <li key=${tagging_id} data-state=${standing(tagging)} ...${pointingAt(tagging, actions.preview)}>
        ${
          box
            ? html`
                <button class="name" title="Draw its box" onClick=${then(() => actions.draw(box))}>${words}</button>
              `
            : html`<span class="name">${words}</span>`
        }
        <small>${percent(score)}</small>
        <${IconButton} needs="tag" symbol="accept" label="Accept ${tag}" run=${accept} />
        <${IconButton} needs="tag" symbol="close" label="Reject ${tag}" disabled=${!undecided(tagging)} run=${reject} />
      </li>
    `;
  }

  if (!taggings.length) return null;
  return html`
    <section>
      <h2>Predicted</h2>
      <ul class="predictions" aria-label="Predicted tags">
        ${taggings.toSorted((a, b) => b.score - a.score).map(row)}
      </ul>
    </section>
  `;
}
