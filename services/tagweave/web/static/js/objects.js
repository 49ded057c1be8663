// Standing objects: what they have found, and pausing them.

import { call, thumbnailUrl } from "./api.js";
import { write } from "./changes/outbox.js";
import { html } from "./ui.js";
import { Badge, Button } from "./widgets/controls.js";
import { Picture } from "./widgets/picture.js";
import { counted, number } from "./words.js";

const STATES = {
  STATE_ACTIVE: "active",
  STATE_PAUSED: "paused",
  STATE_RETIRED: "retired",
  STATE_NO_EXAMPLES: "no examples",
};

/** Its tag's entry in the tag list. By name, that comes before all others that start with it. */
export async function countsOf({ tag }) {
  const { tags } = await call("ListTags", { prefix: tag, page_size: 20 });
  return tags.find((each) => each.tag === tag) ?? { accepted_count: 0, suggested_count: 0 };
}

export const factsOf = ({ example_count, rejection_count, labels }, { accepted_count, suggested_count }) =>
  [
    `${number(accepted_count)} tagged`,
    `${number(suggested_count)} in doubt`,
    counted(example_count, "example"),
    counted(rejection_count, "rejection"),
    ...Object.entries(labels).map((label) => label.join("=")),
  ]
    .map((fact) => fact.replaceAll(" ", "\u00a0"))
    .join(" · ");

export const ObjectPicture = ({ object: { photo_id, box, object_id }, size }) =>
  photo_id && html`<${Picture} src=${thumbnailUrl(photo_id, object_id, size, box)} />`;

export const ObjectState = ({ state }) => html`<${Badge} state=${STATES[state]} />`;

export function PauseButton({ object: { object_id, state, tag } }) {
  const [verb, wanted] = state === "STATE_PAUSED" ? ["Resume", "STATE_ACTIVE"] : ["Pause", "STATE_PAUSED"];
  const run = () => write("UpdateStandingObject", { object_id, state: wanted });
  return (
    state !== "STATE_RETIRED" &&
    html`<${Button} needs="tag" symbol=${verb.toLowerCase()} name="${verb} ${tag}" run=${run}>${verb}<//>`
  );
}
