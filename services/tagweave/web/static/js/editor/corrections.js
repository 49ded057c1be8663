// Offers to correct all that was propagated from a tag that has been renamed, or a box that has been redrawn.

import { write } from "../api.js";
import { toast } from "../widgets/notices.js";
import { counted } from "../words.js";

const OFFER_MILLISECONDS = 20000;

let withdraw = null;

/** It takes the place of the last offer, since a box is often moved in several steps. */
export function offerCorrections(library, corrections) {
  if (!corrections.length) return;
  withdraw?.();
  const count = corrections.reduce((sum, each) => sum + Number(each.tagging_count), 0);
  const run = async () => {
    dismiss();
    for (const { tagging_id, operation_ids } of corrections) {
      await write("CorrectPropagations", { ...library, tagging_id, operation_ids });
    }
    toast("The corrected tag is being propagated.");
  };
  const look = { action: { label: "Correct all", run }, lasting: true };
  const dismiss = toast(`A propagation began here, and gave ${counted(count, "tag")}.`, look);
  withdraw = dismiss;
  setTimeout(dismiss, OFFER_MILLISECONDS);
}
