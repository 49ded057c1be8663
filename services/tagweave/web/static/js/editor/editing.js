// Which box of a photo is selected, and all that can be done to it.

import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { decide } from "../changes/decisions.js";
import { addTag, deleteBox, reshapeBox } from "../changes/edits.js";
import { write } from "../changes/outbox.js";
import { go } from "../routes.js";
import { session } from "../session.js";
import { ACCEPTED, isPrediction, undecided } from "../taggings.js";
import { useOneAtATime } from "../widgets/controls.js";
import { edges } from "./geometry.js";
import { regionsOf } from "./regions.js";

/** `read` is from `readPhoto`. `entry` is the ref for the field that tags are typed in. */
export function useEditing(read, box_id) {
  const { photo_id, width, height } = read.photo;
  // `focus` is where the keys go once the choice is drawn.
  const [chosen, choose] = useState(box_id ? { box_id } : null);
  const regions = regionsOf(read, chosen);
  const { selected, whole } = regions;
  const entry = useRef();
  const latest = useRef({ library: session.library, address: location.hash, left: false }).current;
  latest.selected = selected;

  useLayoutEffect(() => {
    const target = chosen?.focus === "entry" ? entry.current : document.querySelector(".box[aria-pressed=true]");
    if (chosen?.focus || !chosen) (target ?? document.querySelector("main")).focus({ preventScroll: true });
  }, [chosen]);
  // A box that was drawn goes by its id from the moment that it has one.
  if (selected?.box_id) chosen.box_id = selected.box_id;
  // What was typed for a box that someone has deleted must not go to the whole photo.
  useLayoutEffect(() => void (chosen && !selected && takeTyped()), [Boolean(selected)]);

  function takeTyped() {
    const text = entry.current?.value ?? "";
    if (text) entry.current.value = "";
    return text;
  }

  /** What was typed for a box is its tag, even without Enter. It never carries over to another. */
  function leave() {
    const text = takeTyped();
    const chose = session.stage === "signed-in" && latest.library === session.library; // and was not interrupted
    if (text.trim() && latest.selected && chose) addTag(read.photo, latest.selected, text);
  }

  useLayoutEffect(
    () => () => {
      latest.left = true;
      if (location.hash !== latest.address) leave(); // or else the photo was replaced or deleted while they typed
    },
    [],
  );

  function moveTo(place, focus) {
    if (latest.left) return;
    if (edges(place?.box) !== edges(latest.selected?.box)) leave();
    choose(place && { box_id: place.box_id, box: place.box_id ? undefined : place.box, focus });
  }

  const type = () => entry.current?.focus({ preventScroll: true });

  // It stays busy after it has succeeded, since the view is only left a moment later.
  const [propagate] = useOneAtATime(async (tagging = selected?.taggings.find((each) => each.state === ACCEPTED)) => {
    if (!tagging) return type();
    const { box_id, tag } = tagging;
    const { operation_id } = await write("PropagateTag", { user: session.user, photo_id, box_id, tag });
    if (latest.left) return;
    go("operation", { id: operation_id });
    await new Promise(() => {});
  });

  const actions = {
    type,
    propagate,
    select: (region) => moveTo(region, "box"),
    draw: (box) => moveTo({ box }, "entry"),
    newBox() {
      const [x0, y0] = [width, height].map((side) => Math.floor(side / 3));
      moveTo({ box: { x0, y0, x1: width - x0, y1: height - y0 } }, "box");
    },
    /** Without storing what was typed. */
    deselect() {
      takeTyped();
      choose(null);
    },
    reshape(region, box, nudged) {
      if (edges(box) === edges(region.box)) return;
      if (region.box_id) reshapeBox(region, box, nudged);
      choose({
        box_id: region.box_id,
        box: region.box_id ? undefined : box,
        focus: region.box_id || nudged ? "box" : "entry",
      });
    },
    /** What was typed, unless a tag is given. */
    async addTag(given) {
      const typed = takeTyped();
      const tag = given ?? typed;
      type();
      if (!tag.trim() || (await addTag(read.photo, selected ?? whole, tag))) return;
      if (entry.current && latest.selected?.key === selected?.key) entry.current.value ||= tag;
    },
    deleteBox() {
      if (!selected || selected.fixed) return;
      if (selected.box_id) deleteBox(selected);
      actions.deselect();
    },
    rule(verdict) {
      if (chosen && !selected) return; // the key was for a box that has just gone
      const open = (selected ?? whole).taggings.filter((each) => undecided(each) && !isPrediction(each));
      decide(open, verdict);
    },
  };
  return { regions, entry, actions };
}
