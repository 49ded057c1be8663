// A photo's predicted tags. They need no review, so they stand apart from the tags that people gave.

import { isPrediction, standing, undecided } from "../decisions.js";
import { fill, h } from "../dom.js";
import { iconButton, writing } from "../widgets/controls.js";
import { lineage, percent } from "../words.js";

export class Predictions {
  #list = h("ul.predictions", { "aria-label": "Predicted tags" });
  element = h("section", {}, h("h2", {}, "Predicted"), this.#list);
  #regions;
  #actions;

  /** `actions` has `draw(box)`, `preview(box, label)` and `rule(verdict, taggings)`. */
  constructor(regions, actions) {
    [this.#regions, this.#actions] = [regions, actions];
  }

  get #all() {
    return this.#regions.whole.taggings.filter(isPrediction).sort((a, b) => b.score - a.score);
  }

  draw() {
    const rows = this.#all.map((tagging) => this.#row(tagging));
    this.element.hidden = !rows.length;
    fill(this.#list, rows);
  }

  /** Listeners that outline a predicted thing while its row is pointed at. The outline is no box of the photo's. */
  pointing({ tag, box, box_id }) {
    const [show, hide] = [box, null].map((shown) => () => this.#actions.preview(shown, tag));
    return box_id ? {} : { onpointerenter: show, onfocusin: show, onpointerleave: hide, onfocusout: hide };
  }

  #row(tagging) {
    const { tag, tagging_id, parents, score, box } = tagging;
    // The photo may have been read again during the press.
    const same = (each) => each.tagging_id === tagging_id;
    const ruling = (verdict) => () => this.#actions.rule(verdict, this.#all.filter(same));
    const words = [h("bdi", {}, tag), h("small", {}, lineage(parents))];
    const name = box
      ? h("button.name", { type: "button", title: "Draw its box", onclick: () => this.#actions.draw(box) }, words)
      : h("span.name", {}, words);
    const tools = [
      iconButton("accept", `Accept ${tag}`, ruling("accept")),
      undecided(tagging) && iconButton("close", `Reject ${tag}`, ruling("reject")),
    ];
    const attributes = { "data-state": standing(tagging), ...this.pointing(tagging) };
    return h("li", attributes, name, h("small", {}, percent(score)), tools.filter(Boolean).map(writing));
  }
}
