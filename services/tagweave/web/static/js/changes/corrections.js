// Offers to carry a change of the tag or box where a propagation began to all that came from it.

import { call } from "../api.js";
import { go } from "../routes.js";
import { session } from "../session.js";
import { standing } from "../taggings.js";
import { dismiss, toast } from "../widgets/notices.js";
import { counted, quoted } from "../words.js";
import { idOf } from "./known.js";
import { write } from "./outbox.js";

const renamings = new Map(); // the open offers, by the tagging that has the new name

const nameFor = (item) => `offer ${idOf(item)}`;

export function withdrawOffer(item) {
  renamings.delete(idOf(item));
  dismiss(nameFor(item));
}

/** It stays until it is answered or closed, since the old tag goes on spreading meanwhile. */
function offer(item, what, corrections, label, act) {
  const count = corrections.reduce((sum, each) => sum + Number(each.tagging_count), 0);
  const library_id = session.library;
  const run = async () => {
    await act({ library_id, user: session.user });
    withdrawOffer(item);
  };
  const message = `${what} was propagated from here, and gave ${counted(count, "tag")}.`;
  toast(message, { name: nameFor(item), action: { label, run }, lasting: true });
}

function offerCorrection(item, what, corrections) {
  offer(item, what, corrections, "Correct everywhere", async (by) => {
    let kept = 0;
    for (const { tagging_id, operation_ids } of corrections) {
      kept += Number((await write("CorrectPropagations", { ...by, tagging_id, operation_ids })).kept_count);
    }
    const left = kept ? ` ${counted(kept, "copy keeps", "copies keep")} the old tag, which someone else accepted.` : "";
    toast(`The corrected tag is being propagated.${left}`, { lasting: kept > 0 });
  });
}

/** `box` is the answer to a redrawing. A box that is back where it was has nothing to correct. */
export function offerAfterRedrawing(box) {
  if (box.corrections.length) offerCorrection(box, "The old outline", box.corrections);
  else withdrawOffer(box);
}

/** An offer that is still open passes on to a second renaming. */
export function offerAfterRenaming(before, after) {
  const open = after.correction ? { seed: before, correction: after.correction } : renamings.get(before.tagging_id);
  withdrawOffer(before);
  if (!open || open.seed.tagging_id === after.tagging_id) return;
  renamings.set(after.tagging_id, open);
  offerCorrection(after, quoted(open.seed.tag), [{ ...open.correction, tagging_id: after.tagging_id }]);
}

/** `removed` are taggings as they were before a person rejected or deleted them. */
export async function offerRemoval(removed) {
  for (const tagging of removed.filter((each) => each.box_id && standing(each) === "accepted")) {
    const earlier = renamings.get(tagging.tagging_id);
    const { correction } = earlier ?? (await call("GetTagging", { tagging_id: tagging.tagging_id }));
    if (!correction) continue;
    offer(tagging, quoted((earlier?.seed ?? tagging).tag), [correction], "Remove everywhere", async (by) => {
      for (const operation_id of correction.operation_ids) await write("UndoOperation", { ...by, operation_id });
      go("operation", { library: by.library_id, id: correction.operation_ids.at(-1) }); // it says why any stay
    });
  }
}
