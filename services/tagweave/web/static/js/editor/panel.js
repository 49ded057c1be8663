// Beside the photo: the tags of the selected box, or else of the whole photo.

import { decide, isPrediction, reviewed, standing, undecided } from "../decisions.js";
import { fill, h } from "../dom.js";
import { go, href } from "../routes.js";
import { button, field, iconButton, keycap, writing } from "../widgets/controls.js";
import { dialog } from "../widgets/dialogs.js";
import { typeahead } from "../widgets/typeahead.js";
import { lineage, number, percent, quoted, taken, word } from "../words.js";
import { Predictions } from "./predictions.js";
import { Recommendations } from "./recommendations.js";

export class Panel {
  #title = h("h2");
  #tools = h("div.actions");
  #tags = h("ul.taggings", { "aria-label": "Tags" });
  #boxes = h("div.chips");
  #entry = typeahead({ "aria-label": "Add a tag", placeholder: "Add a tag" }, () => this.#add());
  #predictions;
  #recommendations;
  #ofBox;
  #ofPhoto;
  #regions;
  #actions;
  #signal;
  #pressed = false;
  #outdated = false;

  /** `actions` has `choose(region)`, `newBox()`, `deleteBox()`, `draw(box)` and `preview(box, label)`. */
  constructor(photo, regions, actions, signal) {
    [this.#regions, this.#actions, this.#signal] = [regions, actions, signal];
    const pick = (tag) => regions.tag(regions.selected, tag).then(() => this.focusEntry());
    this.#recommendations = new Recommendations(photo.photo_id, pick, signal);
    this.#predictions = new Predictions(regions, { ...actions, rule: (...ruling) => this.rule(...ruling) });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#add();
    };
    const form = h("form.entry.writing", { onsubmit }, this.#entry.element, h("button.button.plain", {}, "Add"));
    this.#entry.input.addEventListener("keydown", (event) => {
      if (event.key !== "Escape" || event.defaultPrevented) return;
      event.target.blur();
      actions.choose(regions.selected);
    });
    const keys = h("p.hint.writing", {}, keycap("←↑↓→"), "move", keycap("Shift"), "resize", keycap("Esc"), "done");
    this.#ofBox = h("section", {}, h("h2", {}, "Recommended"), this.#recommendations.element, keys);
    const boxes = h("header", {}, h("h2", {}, "Boxes"), button("New box", actions.newBox, { symbol: "box", key: "N" }));
    this.#ofPhoto = h("div", {}, this.#predictions.element, h("section", {}, boxes, this.#boxes), details(photo));
    const tags = h("section", {}, h("header", {}, this.#title, this.#tools), this.#tags, form);
    this.element = h("aside.panel", { "aria-label": "Boxes and tags" }, tags, this.#ofBox, this.#ofPhoto);
    this.element.onpointerdown = ({ button }) => (this.#pressed = button === 0);
    const released = () => {
      this.#pressed = false;
      setTimeout(() => this.#outdated && !signal.aborted && this.draw()); // after the click
    };
    for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, released, { signal });
  }

  get #region() {
    return this.#regions.selected ?? this.#regions.whole;
  }

  /** Predictions have a list of their own. */
  get #listed() {
    return this.#region.taggings.filter((tagging) => !isPrediction(tagging));
  }

  focusEntry() {
    this.#entry.input.focus({ preventScroll: true });
  }

  /** Not under a press, since a control that is replaced before its release gets no click. */
  draw() {
    this.#outdated = this.#pressed;
    if (this.#pressed) return;
    const { selected, all } = this.#regions;
    const focused = this.element.contains(document.activeElement);
    this.#title.textContent = selected ? (selected.id ? "Selected box" : "New box") : "Whole photo";
    const done = iconButton("close", "Deselect the box", () => this.#actions.choose(null));
    fill(this.#tools, selected && [writing(iconButton("trash", "Delete the box", this.#actions.deleteBox)), done]);
    fill(
      this.#tags,
      this.#listed.map((tagging) => this.#row(tagging)),
    );
    this.#predictions.draw();
    [this.#ofBox.hidden, this.#ofPhoto.hidden] = [!selected, Boolean(selected)];
    const chip = (region) =>
      h("button.chip", { "data-state": region.state, onclick: () => this.#actions.choose(region) }, region.label);
    fill(this.#boxes, all.length ? all.map(chip) : h("p.quiet", {}, "Click an object, or drag across it."));
    if (selected) this.#recommendations.show(selected);
    if (focused && document.activeElement === document.body) this.element.closest("main").focus();
  }

  async #add() {
    const { input } = this.#entry;
    const tag = input.value;
    if (!tag.trim()) return;
    input.value = "";
    await this.#regions.tag(this.#region, tag).catch((error) => {
      input.value ||= tag;
      throw error;
    });
  }

  /** The selected box's first accepted tag, unless one is given. */
  async propagate(tagging = this.#regions.selected?.taggings.find((each) => word(each.state) === "accepted")) {
    if (!tagging) return this.focusEntry();
    const { operation_id } = await this.#regions.propagate(this.#regions.selected, tagging.tag);
    if (!this.#signal.aborted) go("operation", { id: operation_id });
  }

  rule(verdict, taggings = this.#listed.filter(undecided)) {
    decide(taggings, verdict, (_, outdated) => (outdated ? this.#regions.load() : this.#regions.changed()));
  }

  #rename(tagging) {
    const { input, element } = typeahead({ value: tagging.tag, required: true });
    const act = () => this.#regions.rename(tagging, input.value);
    return dialog(`Rename ${quoted(tagging.tag)} here`, field("New name", element), { confirm: "Rename", act });
  }

  #row(tagging) {
    const { tag, source, user, score, parents } = tagging;
    const state = standing(tagging);
    const machine = ["propagated", "predicted"].includes(word(source));
    const origin = [machine ? `${word(source)}, ${percent(score)}` : word(source) === "imported" && "imported", user];
    const about = h("small", {}, [lineage(parents), ...origin, reviewed(tagging)].filter(Boolean).join(" · "));
    const name = h("div", {}, h("a", { href: href("photos", { tag }) }, h("bdi", {}, tag)), about);
    // The photo may have been read again during the press.
    const same = (each) => each.tagging_id === tagging.tagging_id;
    const ruling = (verdict) => () => this.rule(verdict, this.#region.taggings.filter(same));
    const tools = [
      state !== "accepted" && iconButton("accept", `Accept ${tag}`, ruling("accept")),
      iconButton("rename", `Rename ${tag}`, () => this.#rename(tagging)),
      undecided(tagging)
        ? iconButton("close", `Reject ${tag}`, ruling("reject"))
        : state === "accepted" && iconButton("trash", `Remove ${tag}`, () => this.#regions.untag(tagging)),
    ];
    const look = { symbol: "propagate", kind: "primary", name: `Propagate ${tag}` };
    const spread = tagging.box_id && state === "accepted" && button("Propagate", () => this.propagate(tagging), look);
    const badge = state !== "accepted" && h("span.badge", { "data-state": state }, state);
    return h("li", this.#predictions.pointing(tagging), name, badge, [...tools, spread].filter(Boolean).map(writing));
  }
}

function details({ width, height, capture_time, capture_date, album_ids, labels }) {
  const albums = album_ids.map((album) => h("a.chip", { href: href("photos", { album }) }, album));
  const facts = [
    ["Size", `${number(width)} × ${number(height)}`],
    capture_time && ["Taken", taken(capture_date || capture_time)],
    albums.length && ["Albums", h("div.chips", {}, albums)],
    ...Object.entries(labels),
  ];
  const list = facts.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h("section", {}, h("h2", {}, "Details"), h("dl", {}, list));
}
