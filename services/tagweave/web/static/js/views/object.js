// One standing object with its examples, to add to, prune or take back.

import { useRef } from "preact/hooks";

import { bytesOf, call, thumbnailUrl } from "../api.js";
import { write } from "../changes/outbox.js";
import { icon } from "../icons.js";
import { countsOf, factsOf, ObjectPicture, ObjectState, PauseButton } from "../objects.js";
import { follow } from "../operations.js";
import { PagedList, pagesOf } from "../pages.js";
import { go, href } from "../routes.js";
import { may, session } from "../session.js";
import { html } from "../ui.js";
import { Badge, Button, Heading, IconButton, pickFiles } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { Empty, Pending, toast } from "../widgets/notices.js";
import { Pager, usePage } from "../widgets/pager.js";
import { Picture } from "../widgets/picture.js";
import { counted, fileName, number, quoted } from "../words.js";

export function ObjectView({ query }) {
  const object_id = query.get("id") ?? "";
  const read = useRef();
  const makeList = async () => {
    read.current = await call("GetStandingObject", { object_id });
    return new PagedList(pagesOf("ListObjectExamples", { object_id }, "examples"), read.current.example_count);
  };
  const reading = usePage(makeList, 48, { details: () => countsOf(read.current) });
  const [page, object] = [reading.data, read.current];
  if (!page) return html`<${Pending} ...${reading} />`;
  const { tag, state, operation_ids } = object;
  const lead = html`<span class="seed"><${ObjectPicture} object=${object} size=${160} /></span>`;
  const examples = html`
    <${Pager} page=${page}>
      <h2>Examples</h2>
      <p class="quiet">It looks for these. Each match that a person accepts becomes one.</p>
      <ul class="cards small" aria-label="Examples">
        ${page.items.map((example) => card(example, tag))}
      </ul>
    <//>
  `;
  return html`
    <${Heading}
      title=${tag}
      about=${[html`<${ObjectState} state=${state} />`, " ", factsOf(object, page.details)]}
      lead=${lead}
    >
      ${may("tag") && html`<a class="button primary" href=${href("teach", { tag })}>Teach</a>`}
      <a class="button plain" href=${href("photos", { tag })}>Its photos</a>
      <${Button} needs="tag" symbol="add" run=${() => addExample(object)}>Add an example<//>
      <${PauseButton} object=${object} />
      ${
        operation_ids.length > 0 &&
        html`<${Button} needs="tag" kind="bad" symbol="undo" run=${() => takeBack(object)}>Take back<//>`
      }
    <//>
    ${
      page.items.length
        ? examples
        : html`<${Empty} symbol="objects" title="No examples" advice="It tags nothing until it has one." />`
    }
  `;
}

function card({ example_id, object_id, photo_id, checksum, box, seed }, tag) {
  const name = photo_id ? fileName(photo_id) : "An added file";
  const remove = () => {
    const body = html`
      <p>
        ${quoted(tag)} no longer learns from it. ${photo_id ? "The tag stays on its photo." : "The file is deleted."}
      </p>
    `;
    const act = () => write("RemoveObjectExample", { object_id, example_id });
    return ask("Remove this example?", body, { confirm: "Remove", danger: true, act });
  };
  const picture = photo_id && html`<${Picture} src=${thumbnailUrl(photo_id, checksum, 360, box)} alt=${photo_id} />`;
  return html`
    <li key=${example_id}>
      <a class="frame crop" href=${photo_id ? href("photo", { id: photo_id }) : undefined}>
        ${picture || icon("photos")}${seed && html`<${Badge}>given<//>`}
      </a>
      <div class="caption">
        <small class="source" title=${photo_id}>${name}</small>
        <${IconButton} needs="tag" symbol="trash" label="Remove the example ${name}" run=${remove} />
      </div>
    </li>
  `;
}

async function addExample({ tag, labels }) {
  const by = { library_id: session.library, user: session.user };
  const [file] = await pickFiles({});
  if (!file) return;
  const { outcome } = await write("AddObjectExample", { ...by, tag, labels, image: await bytesOf(file) });
  const added = outcome === "UPLOAD_OUTCOME_ADDED";
  toast(
    added
      ? `The whole of ${quoted(file.name)} is an example now. Its copies are being found.`
      : "It is an example already.",
  );
}

/** Undoes each of its propagations, which retires it. */
async function takeBack({ tag, operation_ids }) {
  const body = html`
    <p>It stops tagging, and its tags are withdrawn. What a person has written, accepted or rejected stays.</p>
  `;
  async function act() {
    let withdrawn = 0;
    for (const operation_id of operation_ids) {
      const { undo, error } = await follow(await write("UndoOperation", { user: session.user, operation_id }));
      if (error) throw error;
      withdrawn += Number(undo.withdrawn_count);
    }
    const { accepted_count } = await countsOf({ tag });
    toast(`Took back ${quoted(tag)}: ${counted(withdrawn, "tag")} withdrawn, ${number(accepted_count)} kept.`);
  }
  if (await ask(`Take back ${quoted(tag)}?`, body, { confirm: "Take back", danger: true, act })) go("objects");
}
