// The library's tags with their counts, to rename, merge and block.

import { useState } from "preact/hooks";

import { write } from "../changes/outbox.js";
import { follow } from "../operations.js";
import { PagedList, pagesOf } from "../pages.js";
import { useSettled } from "../reading.js";
import { href } from "../routes.js";
import { announce, may, session } from "../session.js";
import { html } from "../ui.js";
import { Badge, Button, Field, Heading, IconButton, Select, Tabs } from "../widgets/controls.js";
import { ask } from "../widgets/dialogs.js";
import { Empty, Pending, toast } from "../widgets/notices.js";
import { Pager, usePage } from "../widgets/pager.js";
import { TagField } from "../widgets/typeahead.js";
import { counted, number, quoted } from "../words.js";

const ORDERS = [
  ["used", "Most used first"],
  ["name", "By name"],
];

export function TagsView({ query }) {
  const blocked_only = query.has("blocked");
  const [typed, setTyped] = useState("");
  const [order, setOrder] = useState("used");
  const [chosen, setChosen] = useState([]);
  const contains = useSettled(typed.trim(), 150);
  const fields = { blocked_only, contains, most_used_first: order === "used" };
  const reading = usePage(() => new PagedList(pagesOf("ListTags", fields, "tags")), 100, { inputs: [contains, order] });
  const page = reading.data;
  const changing = (action, tags) => async () => (await action(tags)) && setChosen([]);

  function row({ tag, photo_count, suggested_count, blocked }) {
    const tick = ({ target }) => setChosen(target.checked ? [...chosen, tag] : chosen.filter((each) => each !== tag));
    const [symbol, verb, toggle] = blocked ? ["undo", "Unblock", unblock] : ["block", "Block", block];
    return html`
      <li key=${tag}>
        ${
          may("admin") &&
          html`<input type="checkbox" aria-label="Select ${tag}" checked=${chosen.includes(tag)} onChange=${tick} />`
        }
        <div class="name">
          <a href=${href("photos", { tag })}><bdi>${tag}</bdi></a>
        </div>
        ${blocked && html`<${Badge} state="rejected">blocked<//>`}
        ${
          suggested_count > 0 &&
          html`
            <a class="badge" data-state="suggested" href=${href("inbox", { tag })}>
              ${number(suggested_count)} to review
            </a>
          `
        }
        <small class="total">${counted(photo_count, "photo")}</small>
        <${IconButton} needs="admin" symbol="rename" label="Rename ${tag}" run=${changing(rename, tag)} />
        <${IconButton} needs="admin" symbol=${symbol} label="${verb} ${tag}" run=${changing(toggle, tag)} />
      </li>
    `;
  }

  function results() {
    if (!page) return html`<${Pending} ...${reading} />`;
    if (!page.items.length) return nothing(fields);
    return html`
      <${Pager} page=${page}>
        <ul class="rows tag-list" aria-label="Tags">
          ${page.items.map(row)}
        </ul>
      <//>
    `;
  }
  const lists = [
    ["All tags", href("tags"), !blocked_only],
    ["Blocklist", href("tags", { blocked: "yes" }), blocked_only],
  ];
  return html`
    <${Heading} title="Tags" about=${may("admin") && "Tick two or more to merge them."}>
      <${Button} needs="admin" symbol="merge" disabled=${chosen.length < 2} run=${changing(merge, chosen)}>
        ${chosen.length < 2 ? "Merge" : `Merge ${chosen.length} tags`}
      <//>
      <${Button} needs="admin" symbol="block" run=${changing(block, "")}>Block a tag<//>
    <//>
    <${Tabs} label="Lists" links=${lists} />
    <div class="toolbar">
      <input
        type="search"
        maxlength="256"
        aria-label="Filter tags"
        placeholder="Filter tags"
        onInput=${({ target }) => setTyped(target.value)}
      />
      <${Select}
        aria-label="Order"
        options=${ORDERS}
        chosen="used"
        onChange=${({ target }) => setOrder(target.value)}
      />
    </div>
    <div class="results">${results()}</div>
  `;
}

/** Asks, and runs the operation that `method` starts to its end. The body's fields join the request's. */
function change(title, body, options, method, fields) {
  async function act(values) {
    const { error, merging } = await follow(await write(method, { user: session.user, ...fields, ...values }));
    announce("change");
    if (error) throw error;
    if (Number(merging?.rejected_count)) {
      toast(`Dropped ${counted(merging.rejected_count, "suggestion")} where another of the names had been rejected.`);
    }
  }
  return ask(title, body, { ...options, act });
}

function rename(tag) {
  const body = html`
    <${Field} label="New name">
      <input name="new_tag" required maxlength="256" autocomplete="off" defaultValue=${tag} />
    <//>
    <p class="quiet">It changes on every photo of the library.</p>
  `;
  return change(`Rename ${quoted(tag)}`, body, { confirm: "Rename" }, "RenameTag", { tag });
}

function merge(tags) {
  const body = html`
    <p>${tags.map(quoted).join(", ")} become one tag. This cannot be undone.</p>
    <${TagField} label="Into" name="into" required defaultValue=${tags[0]} />
  `;
  return change("Merge tags", body, { confirm: "Merge", danger: true }, "MergeTags", { tags });
}

function block(tag) {
  const body = html`
    ${!tag && html`<${TagField} label="Tag" name="tag" required />`}
    <p>
      The machine will neither predict, recommend nor propagate it, and its waiting suggestions are withdrawn. People
      may still write it.
    </p>
  `;
  return change(tag ? `Block ${quoted(tag)}?` : "Block a tag", body, { confirm: "Block" }, "BlockTag", { tag });
}

async function unblock(tag) {
  await write("UnblockTag", { tag });
  toast(`The machine may give ${quoted(tag)} again.`);
}

function nothing({ contains, blocked_only }) {
  const empty = (symbol, title, advice) => html`<${Empty} symbol=${symbol} title=${title} advice=${advice} />`;
  if (contains) return empty("search", "No such tag", `None contains ${quoted(contains)}.`);
  if (blocked_only) return empty("block", "Nothing is blocked", "Block a tag that the machine should never give.");
  return empty("tags", "No tags yet", "Open a photo, drag a box around something, and name it.");
}
