// Beside the photo: the tags of the selected box, or else of the whole photo.

import { decide } from "../changes/decisions.js";
import { removeTag, renameTag } from "../changes/edits.js";
import { href } from "../routes.js";
import { may } from "../session.js";
import { isPrediction, reviewed, standing, undecided } from "../taggings.js";
import { html } from "../ui.js";
import { Badge, Button, Hint, IconButton } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { TagField, Typeahead } from "../widgets/typeahead.js";
import { lineage, number, percent, quoted, taken, word } from "../words.js";
import { pointingAt, Predictions } from "./predictions.js";
import { Recommendations } from "./recommendations.js";

/** `actions` are those of `useEditing`, and `preview(outline)`. */
export function Panel({ photo, regions: { all, whole, selected }, entry, actions }) {
  const region = selected ?? whole;
  const listed = region.taggings.filter((tagging) => !isPrediction(tagging));
  const submit = (event) => {
    event.preventDefault();
    actions.addTag();
  };
  const escape = (event) => {
    if (event.key !== "Escape" || event.defaultPrevented) return;
    entry.current.value = "";
    entry.current.blur();
    actions.select(selected);
  };
  const chip = (each) => html`
    <button class="chip" data-state=${each.state} onClick=${() => actions.select(each)}>${each.label}</button>
  `;
  const ofBox = () => html`
    <section>
      <h2>Recommended</h2>
      <${Recommendations} photoId=${photo.photo_id} region=${selected} pick=${actions.addTag} />
      <${Hint} keys=${{ "←↑↓→": "move", Shift: "resize", Esc: "done" }} />
    </section>
  `;
  const ofPhoto = () => html`
    <${Predictions} taggings=${whole.taggings.filter(isPrediction)} actions=${actions} />
    <section>
      <header>
        <h2>Boxes</h2>
        <${Button} symbol="box" shortcut="N" run=${actions.newBox}>New box<//>
      </header>
      <div class="chips">
        ${all.length ? all.map(chip) : html`<p class="quiet">Click an object, or drag across it.</p>`}
      </div>
    </section>
    <${Details} ...${photo} />
  `;
  return html`
    <aside class="panel" aria-label="Boxes and tags">
      <section>
        <header>
          <h2>${selected ? (selected.box_id ? "Selected box" : "New box") : "Whole photo"}</h2>
          <div class="actions" hidden=${!selected}>
            <${IconButton} needs="tag" symbol="trash" label="Delete the box" run=${actions.deleteBox} />
            <${IconButton} symbol="close" label="Deselect the box" run=${actions.deselect} />
          </div>
        </header>
        <form class="entry" hidden=${!may("tag")} onSubmit=${submit} onKeyDown=${escape}>
          <${Typeahead} input=${entry} aria-label="Add a tag" placeholder="Add a tag" pick=${actions.addTag} />
          <button class="button plain">Add</button>
        </form>
        <ul class="taggings" aria-label="Tags">
          ${listed.map(
            (each) => html`<${Row} key=${each.tagging_id} tagging=${each} region=${region} actions=${actions} />`,
          )}
          ${region.saving.map(
            (tag) => html`
              <li>
                <div>
                  <bdi>${tag}</bdi>
                  <small>Saving…</small>
                </div>
              </li>
            `,
          )}
        </ul>
      </section>
      ${selected ? ofBox() : ofPhoto()}
    </aside>
  `;
}

function Row({ tagging, region, actions }) {
  const { tag, source, user, score, parents, box_id } = tagging;
  const state = standing(tagging);
  const machine = ["propagated", "predicted"].includes(word(source));
  const origin = machine ? `${word(source)}, ${percent(score)}` : word(source) === "imported" && "imported";
  const tool = (symbol, verb, run) => html`
    <${IconButton} key=${verb} needs="tag" symbol=${symbol} label="${verb} ${tag}" run=${run} />
  `;
  const rename = () => {
    const body = html`<${TagField} label="New name" name="name" required defaultValue=${tag} />`;
    const act = ({ name }) => renameTag(tagging, name, region.taggings);
    return ask(`Rename ${quoted(tag)} here`, body, { confirm: "Rename", act });
  };
  const propagate = () => actions.propagate(tagging);
  return html`
    <li ...${pointingAt(tagging, actions.preview)}>
      <div>
        <a href=${href("photos", { tag })}><bdi>${tag}</bdi></a>
        <small>${[lineage(parents), origin, user !== tagging.reviewer && user, reviewed(tagging)].filter(Boolean).join(" · ")}</small>
      </div>
      ${state !== "accepted" && html`<${Badge} state=${state} />`}
      ${state !== "accepted" && tool("accept", "Accept", () => decide([tagging], "accept"))}
      ${tool("rename", "Rename", rename)}
      ${undecided(tagging) && tool("close", "Reject", () => decide([tagging], "reject"))}
      ${state === "accepted" && tool("trash", "Remove", () => removeTag(tagging))}
      ${
        box_id &&
        state === "accepted" &&
        html`
          <${Button} needs="tag" kind="primary" symbol="propagate" name="Propagate ${tag}" run=${propagate}>
            Propagate
          <//>
        `
      }
    </li>
  `;
}

function Details({ width, height, capture_time, capture_date, album_ids, labels }) {
  const albums = album_ids.map((album) => html`<a class="chip" href=${href("photos", { album })}>${album}</a>`);
  const facts = [
    ["Size", `${number(width)} × ${number(height)}`],
    capture_time && ["Taken", taken(capture_date || capture_time)],
    albums.length && ["Albums", html`<div class="chips">${albums}</div>`],
    ...Object.entries(labels),
  ];
  return html`
    <section>
      <h2>Details</h2>
      <dl>
        ${facts.filter(Boolean).map(
          ([name, value]) => html`
            <dt>${name}</dt>
            <dd>${value}</dd>
          `,
        )}
      </dl>
    </section>
  `;
}
