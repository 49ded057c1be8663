// The boxes and tags of one photo, kept in step with the gateway.

import { call, everything, write } from "../api.js";
import { asDecided, etagAfterMove, settle } from "../decisions.js";
import { session } from "../session.js";
import { word } from "../words.js";
import { offerCorrections } from "./corrections.js";

/** A box with its taggings. One that was just drawn has no id, and is stored with its first tag. */
class Region {
  taggings = [];
  moved = false; // and not yet stored

  constructor(id, box) {
    [this.id, this.box, this.stored] = [id, box, box];
  }

  get #live() {
    return this.taggings.filter((tagging) => word(tagging.state) !== "rejected");
  }

  /** With a read-only key, only a new box can be changed. It is drawn for its recommendations. */
  get fixed() {
    return session.readOnly && Boolean(this.id);
  }

  get label() {
    return this.#live.map((tagging) => tagging.tag).join(", ") || (this.id ? "No tag" : "New box");
  }

  get state() {
    if (!this.id) return "new";
    return this.#live.some((tagging) => word(tagging.state) === "accepted") ? "accepted" : "suggested";
  }
}

export class Regions {
  all = [];
  whole = new Region(null, null); // holds the tags of the whole photo
  selected = null;
  changed = () => {};
  #library = { library_id: session.library }; // a late save may follow a switch of libraries
  #photo;
  #queue = Promise.resolve();

  constructor(photoId) {
    this.#photo = { ...this.#library, photo_id: photoId };
  }

  async load() {
    const [boxes, read] = await Promise.all([
      everything("ListBoxes", this.#photo, "boxes"),
      everything("ListTaggings", this.#photo, "taggings"),
    ]);
    const taggings = read.map(asDecided);
    const stored = boxes.map(({ box_id, box }) => {
      const region = this.all.find((each) => each.id === box_id) ?? new Region(box_id, box);
      if (!region.moved) region.box = region.stored = box;
      region.taggings = taggings.filter((tagging) => tagging.box_id === box_id);
      return region;
    });
    this.all = [...stored, ...this.all.filter((region) => !region.id)];
    this.whole.taggings = taggings.filter((tagging) => !tagging.box_id);
    if (!this.all.includes(this.selected)) this.selected = null;
    this.changed();
  }

  select(region) {
    if (region === this.selected) return;
    this.selected = region;
    this.all = this.all.filter((each) => each.id || each === region);
    this.changed();
  }

  draw(box) {
    this.all.push(new Region(null, box));
    this.select(this.all.at(-1));
  }

  /** Edits go one after another, each after any outline that was moved, and then the photo is read again. */
  #edit(action) {
    const result = this.#queue.then(async () => {
      await settle();
      try {
        for (const region of this.all.filter((each) => each.moved && each.id)) {
          region.moved = false;
          const outline = { box_id: region.id, box: region.box, seen: region.stored };
          const { box, corrections } = await call("RedrawBox", { ...this.#library, ...outline });
          region.stored = box;
          offerCorrections(this.#library, corrections);
        }
        return await action();
      } finally {
        await this.load();
      }
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  async saveOutlines() {
    if (this.all.some((region) => region.moved && region.id)) await this.#edit(() => {});
  }

  #place(region) {
    return region.id ? { box_id: region.id } : { box: region.box ?? undefined };
  }

  tag(region, tag) {
    return this.#edit(async () => {
      const { box_id, box } = await write("CreateTagging", { ...this.#photo, ...this.#place(region), tag });
      if (region.id || region === this.whole) return;
      // A new box that overlaps a stored one has joined it.
      const joined = this.all.find((each) => each.id === box_id);
      if (joined) this.select(joined);
      else Object.assign(region, { id: box_id, stored: box, moved: false });
    });
  }

  propagate(region, tag) {
    return this.#edit(() => write("PropagateTag", { ...this.#photo, ...this.#place(region), tag }));
  }

  /** By tagging id, for what the person saw of some taggings. */
  async #etags(seen) {
    const read = await everything("ListTaggings", this.#photo, "taggings");
    const shown = ({ box_id, box }) => !box_id || this.all.some((each) => each.id === box_id && same(each.stored, box));
    const now = ({ tagging_id }) => read.find((each) => each.tagging_id === tagging_id && shown(each));
    return Object.fromEntries(seen.map((each) => [each.tagging_id, etagAfterMove(each, now(each))]));
  }

  #change(method, tagging, fields) {
    const { tagging_id } = tagging;
    return this.#edit(async () => {
      const etag = (await this.#etags([tagging]))[tagging_id];
      return write(method, { ...this.#library, tagging_id, etag, ...fields });
    });
  }

  async rename(tagging, tag) {
    const { correction } = await this.#change("RenameTagging", tagging, { tag });
    offerCorrections(this.#library, correction ? [correction] : []);
  }

  untag(tagging) {
    return this.#change("DeleteTagging", tagging);
  }

  async remove({ id, taggings }) {
    if (!id) return this.select(null);
    const box = { ...this.#library, box_id: id };
    await this.#edit(async () => write("DeleteBox", { ...box, etags: await this.#etags(taggings) }));
  }
}

const same = (one, other) => ["x0", "y0", "x1", "y1"].every((edge) => one[edge] === other[edge]);
