// The keyboard's shortcuts.

import { may } from "../session.js";
import { html } from "../ui.js";
import { ask } from "../widgets/dialogs.js";

const KEYS = {
  Anywhere: {
    "/": "Search",
    "1 – 6": "Go to a section",
    Z: "Undo the last step",
    "?": "This list",
  },
  "In a grid": {
    "← ↑ ↓ →": "Move; with Shift, select",
    Enter: "Open",
    Space: "Select",
    "Ctrl A": "Select all; of tags, the undecided",
    "A / R": "Accept or reject",
    U: "Undo the whole operation",
  },
  Teaching: {
    "Y / N": "Yes or no",
    S: "Skip",
  },
  "On a photo": {
    N: "New box",
    Tab: "Next box",
    "← ↑ ↓ →": "Move the box; with Shift, resize it",
    T: "Type a tag",
    P: "Propagate the box's tag",
    "A / R": "Accept or reject its suggestions",
    Delete: "Delete the box",
    "+ – 0": "Zoom in, out, or to fit; so does the wheel",
    Space: "Hold it and drag to pan",
    "← →": "With no box in focus: another photo",
    Esc: "Deselect, then go back",
  },
};
const WRITING = ["Z", "A / R", "Y / N", "U", "T", "P", "Delete"];

export function showKeys() {
  const entry = ([key, does]) =>
    (may("tag") || !WRITING.includes(key)) &&
    html`
      <dt><kbd>${key}</kbd></dt>
      <dd>${does}</dd>
    `;
  const part = ([title, keys]) => html`
    <section>
      <h3>${title}</h3>
      <dl>${Object.entries(keys).map(entry)}</dl>
    </section>
  `;
  return ask("Keyboard", html`<div class="keys">${Object.entries(KEYS).map(part)}</div>`);
}
