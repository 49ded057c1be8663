// The copies of an object that have been found, as teaching adds to them.

import { countsOf } from "../objects.js";
import { everything } from "../pages.js";
import { useData } from "../reading.js";
import { href } from "../routes.js";
import { ACCEPTED, taggingPages } from "../taggings.js";
import { html } from "../ui.js";
import { Loading } from "../widgets/notices.js";
import { cropUrl, Picture } from "../widgets/picture.js";
import { counted, number } from "../words.js";

const COPIES_SHOWN = 24;

/** Those that have been found since teaching began come first. */
export function Copies({ tag, learning }) {
  const { data } = useData(async (signal, earlier) => {
    const [counts, found] = await Promise.all([
      countsOf({ tag }),
      everything(taggingPages({ tag, states: [ACCEPTED] })),
    ]);
    return { counts, found, atFirst: earlier?.atFirst ?? new Set(found.map((each) => each.tagging_id)) };
  });
  if (!data) return null;
  const { counts, found, atFirst } = data;
  const isNew = (tagging) => !atFirst.has(tagging.tagging_id);
  const fresh = found.filter(isNew);
  const copy = (each) => html`
    <a
      key=${each.tagging_id}
      class="frame ${isNew(each) ? "new" : ""}"
      href=${href("photo", { id: each.photo_id, box: each.box_id })}
    >
      <${Picture} src=${cropUrl(each, 160)} alt=${each.photo_id} />
    </a>
  `;
  return html`
    <section class="copies" aria-label="Copies found">
      <h2 role="status">
        ${counted(found.length, "copy", "copies")} found${fresh.length > 0 && `, ${number(fresh.length)} new`}
      </h2>
      ${
        learning
          ? html`<${Loading}>Looking for more…<//>`
          : html`<p class="quiet">${number(counts.suggested_count)} in doubt</p>`
      }
      <div class="crops">${[...fresh, ...found.filter((each) => !isNew(each))].slice(0, COPIES_SHOWN).map(copy)}</div>
    </section>
  `;
}
