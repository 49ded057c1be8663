// Reports on the photos that are being added.

import { write } from "../changes/outbox.js";
import { may } from "../session.js";
import { html } from "../ui.js";
import { Button, IconButton } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { counted, fileName, number, quoted } from "../words.js";
import { queue } from "./queue.js";

const LISTED = 200; // of each kind, at most
const KINDS = {
  renamed: "kept under another name",
  skipped: "skipped (not photos)",
  unsent: "not sent",
  keywords: "with keywords left out",
  failed: "failed",
};

/** Whether sending the same file again could help. */
const retriable = ({ kind, job, code }) =>
  job && ["failed", "unsent"].includes(kind) && !["INVALID_ARGUMENT", "PERMISSION_DENIED"].includes(code);

export function Tray() {
  const { counts, notes, busy, total, unlisted } = queue;
  if (!total && !notes.length) return null;
  const byKind = Map.groupBy(notes, (note) => note.kind);
  const countOf = (kind) => (byKind.get(kind)?.length ?? 0) + (kind === "unsent" ? unlisted : 0);
  const parts = [
    [busy && queue.finished, "done"],
    [counts.unchanged, "already here"],
    ...Object.entries(KINDS).map(([kind, words]) => [countOf(kind), words]),
  ];
  const title = busy
    ? `Adding ${counted(total, "file")}`
    : total
      ? `Added ${counted(counts.added, "photo")}`
      : "Not added last time";
  const again = notes.filter(retriable);
  const listed = (kind, draw) => {
    const some = byKind.get(kind)?.slice(0, LISTED) ?? [];
    return [
      some.map(draw),
      countOf(kind) > some.length && html`<li class="quiet">And ${number(countOf(kind) - some.length)} more.</li>`,
    ];
  };
  return html`
    <section class="tray" aria-label="Uploads">
      <header>
        <h2 role="status">${title}</h2>
        ${!busy && again.length > 1 && html`<${Button} run=${() => queue.retry(again)}>Try all again<//>`}
        ${
          busy
            ? html`<${Button} run=${() => queue.cancel()}>Stop<//>`
            : html`<${IconButton} symbol="close" label="Close" run=${() => queue.clear()} />`
        }
      </header>
      ${busy && html`<progress aria-label="Adding photos" max=${total} value=${queue.progress} />`}
      <p>${parts.flatMap(([count, words]) => (count ? `${number(count)} ${words}` : [])).join(" · ")}</p>
      <ul class="failures" aria-label="Files to look at">
        ${["failed", "unsent", "renamed", "keywords"].map((kind) => listed(kind, row))}
      </ul>
      ${
        byKind.has("skipped") &&
        html`
          <details>
            <summary>Which were skipped</summary>
            <ul class="skipped">
              ${listed("skipped", ({ job }) => html`<li><bdi>${job.file.path}</bdi></li>`)}
            </ul>
          </details>
        `
      }
    </section>
  `;
}

function row(note) {
  const { kind, photo, message, job, keptAs } = note;
  const cause = keptAs
    ? `Another photo has this name, so it was added as ${quoted(fileName(keptAs))}.`
    : [message ?? "It may not have been sent.", !job && "Drop it again to add it."].filter(Boolean).join(" ");
  return html`
    <li key=${note} data-kind=${kind}>
      <div>
        <bdi>${photo}</bdi>
        <small>${cause}</small>
      </div>
      ${retriable(note) && html`<${Button} run=${() => queue.retry([note])}>Try again<//>`}
      ${keptAs && may("admin") && html`<${Button} run=${() => replace(note)}>Replace…<//>`}
    </li>
  `;
}

function replace(note) {
  const { photo, keptAs, library } = note;
  const body = html`
    <p>
      The new file takes its place, and ${quoted(fileName(keptAs))} is deleted. Unless the new file is an edit of the
      same picture, the first photo's boxes and tags are lost for good.
    </p>
  `;
  async function act() {
    await queue.replace(note);
    await write("DeletePhoto", { library_id: library, photo_id: keptAs });
  }
  return ask(`Replace the first ${quoted(fileName(photo))}?`, body, { confirm: "Replace", danger: true, act });
}
