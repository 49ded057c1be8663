// The tags that other copies of a boxed object carry, each with the crops behind it. With none, guesses.

import { call, thumbnailUrl } from "../api.js";
import { fill, h } from "../dom.js";
import { session } from "../session.js";
import { button, picture } from "../widgets/controls.js";
import { loading } from "../widgets/notices.js";
import { counted, lineage, percent } from "../words.js";

export class Recommendations {
  element = h("div.recommendations", { "aria-live": "polite" });
  #asked = null; // the region and box of the latest search
  #search = null;
  #answer = null;
  #photoId;
  #pick;

  constructor(photoId, pick, signal) {
    [this.#photoId, this.#pick] = [photoId, pick];
    signal.addEventListener("abort", () => this.#search?.abort());
  }

  /** Searches only if the box is another, or has moved. */
  async show(region) {
    const outline = ["x0", "y0", "x1", "y1"].map((edge) => region.box[edge]).join();
    if (this.#asked?.region === region && this.#asked.outline === outline) return this.#draw();
    this.#search?.abort();
    [this.#asked, this.#search, this.#answer] = [{ region, outline }, new AbortController(), null];
    fill(this.element, loading("Looking for this object…"));
    try {
      const query = { photo_id: this.#photoId, box: region.box };
      this.#answer = await call("RecommendTags", { query }, { signal: this.#search.signal });
      this.#draw();
    } catch (error) {
      if (error.name === "AbortError") return;
      this.#asked = null;
      fill(
        this.element,
        h("p.problem", {}, error.message),
        button("Try again", () => this.show(region)),
      );
    }
  }

  #draw() {
    if (!this.#answer) return;
    const { recommendations, guesses, empty_reason } = this.#answer;
    const accepted = this.#asked.region.taggings.filter((tagging) => tagging.state === "TAG_STATE_ACCEPTED");
    const isNew = (offer) => !accepted.some((tagging) => tagging.tag === offer.tag);
    const offers = recommendations.filter(isNew).map((offer) => this.#offer(offer));
    const reason = recommendations.length ? "Its copies carry no other tag." : empty_reason;
    const guessed = guesses.filter(isNew).map((guess) => this.#guess(guess));
    fill(this.element, offers.length ? offers : h("p.quiet", {}, reason), guessed);
  }

  #adding(tag, about) {
    const adding = { "aria-label": `Add ${tag}, ${about}`, onclick: () => this.#pick(tag) };
    return { type: "button", ...(session.readOnly ? { disabled: true } : adding) };
  }

  #guess({ tag, score, parents }) {
    const about = `a guess, ${percent(score)}`;
    const words = h("span.caption", {}, h("bdi", {}, tag), h("small", {}, about));
    const above = parents.length > 0 && h("small", {}, lineage(parents));
    return h("button.offer.guess", this.#adding(tag, about), words, above);
  }

  #offer({ tag, score, evidence, evidence_count }) {
    const crops = evidence.slice(0, 4).map((each) => picture(thumbnailUrl(each.photo_id, each.box_id, 160, each.box)));
    const support = `${percent(score)} · ${counted(evidence_count, "copy", "copies")}`;
    const words = h("span.caption", {}, h("bdi", {}, tag), h("small", {}, support));
    return h("button.offer", this.#adding(tag, support), words, h("span.crops", {}, crops));
  }
}
