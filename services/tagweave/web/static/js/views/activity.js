// The library's operations, newest first.

import { stateOf, summaryOf, taggingWork, titleOf } from "../operations.js";
import { PagedList, pagesOf } from "../pages.js";
import { href } from "../routes.js";
import { html } from "../ui.js";
import { Badge, Heading } from "../widgets/controls.js";
import { Empty, Pending } from "../widgets/notices.js";
import { Pager, usePage } from "../widgets/pager.js";
import { moment } from "../words.js";

export function ActivityView() {
  const reading = usePage(() => new PagedList(pagesOf("ListOperations", {}, "operations")), 50);
  const page = reading.data;
  if (!page) return html`<${Pending} ...${reading} />`;
  return html`
    <${Heading} title="Activity" about="Propagations and suggestions. Open one to review or undo it." />
    ${
      page.items.length
        ? html`
            <${Pager} page=${page}>
              <ul class="rows">
                ${page.items.filter(titleOf).map(row)}
              </ul>
            <//>
          `
        : html`
            <${Empty} symbol="activity" title="Nothing yet" advice="Box an object in a photo, tag it, and propagate." />
          `
    }
  `;
}

function row(operation) {
  const { operation_id, user, create_time } = operation;
  const title = html`<bdi>${titleOf(operation)}</bdi>`;
  return html`
    <li key=${operation_id}>
      <div class="name">
        ${taggingWork(operation) ? html`<a href=${href("operation", { id: operation_id })}>${title}</a>` : title}
        <small>${[summaryOf(operation), user, moment(create_time)].filter(Boolean).join(" · ")}</small>
      </div>
      <${Badge} state=${stateOf(operation)} />
    </li>
  `;
}
