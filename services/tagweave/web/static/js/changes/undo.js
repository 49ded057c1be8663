// The steps that this tab can take back, latest first.

import { session } from "../session.js";
import { dismiss, toast } from "../widgets/notices.js";

const steps = [];

const isOwn = ({ library, user }) => library === session.library && user === session.user;

/** `step` has `what` was done, in words, and `revert()`. */
export function undoable(step) {
  dismiss("step"); // its button was for the step before
  steps.push(Object.assign(step, { library: session.library, user: session.user }));
  return step;
}

export const lastStep = () => steps.findLast(isOwn);

/** For a step that is undone, or that turned out to change nothing. */
export function forget(step) {
  if (steps.includes(step)) steps.splice(steps.indexOf(step), 1);
}

/** Says that a step is stored, unless it has been taken back meanwhile. */
export function confirm(step) {
  if (step !== lastStep()) return;
  toast(`${step.what}.`, {
    name: "step",
    action: { label: "Undo", key: "Z", run: () => step === lastStep() && undo() },
  });
}

export async function undo() {
  const step = lastStep();
  if (!step) return toast("Nothing to undo here. The Inbox lists earlier decisions by time.", { name: "step" });
  forget(step);
  if (await step.revert()) toast(`Undone: ${step.what.replace(/^./, (c) => c.toLowerCase())}.`, { name: "step" });
}
