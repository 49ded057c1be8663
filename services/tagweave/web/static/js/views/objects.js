// Every standing object, with what it knows and has found.

import { countsOf, factsOf, ObjectPicture, ObjectState, PauseButton } from "../objects.js";
import { PagedList, pagesOf } from "../pages.js";
import { href } from "../routes.js";
import { may } from "../session.js";
import { html } from "../ui.js";
import { Heading } from "../widgets/controls.js";
import { Empty, Pending } from "../widgets/notices.js";
import { Pager, usePage } from "../widgets/pager.js";

export function ObjectsView() {
  const makeList = () => new PagedList(pagesOf("ListStandingObjects", {}, "standing_objects"));
  const reading = usePage(makeList, 24, { details: (objects) => Promise.all(objects.map(countsOf)) });
  const page = reading.data;
  if (!page) return html`<${Pending} ...${reading} />`;
  const cards = page.items.map((object, n) => card(object, page.details[n]));
  return html`
    <${Heading} title="Objects" about="Each goes on tagging the photos that arrive, and learns from your answers." />
    ${
      cards.length
        ? html`
            <${Pager} page=${page}>
              <ul class="cards" aria-label="Objects">
                ${cards}
              </ul>
            <//>
          `
        : html`
            <${Empty}
              symbol="objects"
              title="No objects yet"
              advice="Box something in a photo, tag it, and propagate."
            />
          `
    }
  `;
}

function card(object, counts) {
  const { object_id, tag, state } = object;
  const teaching = may("tag") && counts.suggested_count > 0;
  return html`
    <li key=${object_id}>
      <a href=${href("object", { id: object_id })}>
        <div class="frame crop"><${ObjectPicture} object=${object} size=${480} /></div>
        <div class="caption">
          <bdi>${tag}</bdi>
          <${ObjectState} state=${state} />
        </div>
      </a>
      <small>${factsOf(object, counts)}</small>
      <div class="actions">
        <${PauseButton} object=${object} />
        ${
          teaching && html`<a class="button primary" aria-label="Teach ${tag}" href=${href("teach", { tag })}>Teach</a>`
        }
      </div>
    </li>
  `;
}
