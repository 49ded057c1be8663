// What the machine may do by itself in this library.

import { call } from "../api.js";
import { h } from "../dom.js";
import { announce, session } from "../session.js";
import { field, select } from "../widgets/controls.js";
import { dialog } from "../widgets/dialogs.js";
import { quoted } from "../words.js";

const PREDICTING = [
  ["true", "As photos arrive"],
  ["false", "Only when asked"],
];

export async function editLibrary() {
  const named = { library_id: session.library };
  const { auto_predict, accept_above, suggest_only } = await call("GetLibrary", named);
  const predicting = select(PREDICTING, String(auto_predict));
  const value = accept_above ? Number((accept_above * 100).toPrecision(12)) : null;
  const above = h("input", { type: "number", min: 50, max: 99.99, step: "any", placeholder: "None", value });
  const note = suggest_only
    ? "This library only suggests, so the machine accepts nothing."
    : "They are marked as the machine's, and can be undone under Activity.";
  const body = [
    field("Predict tags", predicting),
    field("Accept predictions above, %", above),
    h("p.quiet", {}, note),
  ];
  const act = async () => {
    const settings = { auto_predict: predicting.value === "true", accept_above: above.value / 100 };
    await call("UpdateLibrary", { ...named, ...settings });
    announce("tags");
  };
  return dialog(`Settings of ${quoted(session.library)}`, body, { confirm: "Save", act });
}
