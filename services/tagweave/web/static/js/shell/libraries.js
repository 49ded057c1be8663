// Choosing a library, creating one, and setting what the machine may do by itself in it.

import { call } from "../api.js";
import { write } from "../changes/outbox.js";
import { go } from "../routes.js";
import { session, updateSession } from "../session.js";
import { html } from "../ui.js";
import { Field, IconButton, Select } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { quoted } from "../words.js";
import { libraryNames } from "./signing-in.js";

const PREDICTING = [
  ["true", "As photos arrive"],
  ["false", "Only when asked"],
];

export function LibraryChooser() {
  const names = [...new Set([...session.libraries, session.library])].map((name) => [name, name]);
  const change = ({ target }) => go("photos", { library: target.value });
  return html`
    <div class="library">
      <small>Library</small>
      <${Select}
        key=${session.library}
        aria-label="Library"
        options=${names}
        chosen=${session.library}
        onChange=${change}
      />
      <${IconButton} needs="admin" symbol="settings" label="Library settings" run=${editLibrary} />
      <${IconButton} needs="admin" symbol="add" label="New library" run=${createLibrary} />
    </div>
  `;
}

async function createLibrary() {
  const body = html`
    <${Field} label="Name"><input name="name" required maxlength="63" autocapitalize="none" /><//>
    <p class="quiet">Lower-case letters, digits, “-” and “_”. Nothing in one library is seen from another.</p>
  `;
  const act = ({ name }) => write("CreateLibrary", { library_id: name.trim() });
  const made = await ask("New library", body, { confirm: "Create", act });
  if (!made) return;
  updateSession({ libraries: await libraryNames() });
  go("photos", { library: made.library_id });
}

async function editLibrary() {
  const { library_id, auto_predict, accept_above, suggest_only } = await call("GetLibrary");
  const above = accept_above ? Number((accept_above * 100).toPrecision(12)) : "";
  const note = suggest_only
    ? "This library only suggests, so the machine accepts nothing."
    : "They are marked as the machine's, and can be undone under Activity.";
  const body = html`
    <${Field} label="Predict tags"><${Select} name="predict" options=${PREDICTING} chosen=${String(auto_predict)} /><//>
    <${Field} label="Accept predictions above, %">
      <input name="above" type="number" min="50" max="99.99" step="any" placeholder="None" defaultValue=${above} />
    <//>
    <p class="quiet">${note}</p>
  `;
  const act = ({ predict, above }) =>
    write("UpdateLibrary", { library_id, auto_predict: predict === "true", accept_above: above / 100 });
  await ask(`Settings of ${quoted(library_id)}`, body, { confirm: "Save", act });
}
