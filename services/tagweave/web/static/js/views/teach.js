// Teaching an object: one large question at a time, beside the copies that the answers find.

import { useRef, useState } from "preact/hooks";

import { call } from "../api.js";
import { decide } from "../changes/decisions.js";
import { allStored, current } from "../changes/outbox.js";
import { lastStep, undo } from "../changes/undo.js";
import { ObjectPicture } from "../objects.js";
import { useData } from "../reading.js";
import { href } from "../routes.js";
import { announce } from "../session.js";
import { questions, readAgain, standing, undecided } from "../taggings.js";
import { Copies } from "../teaching/copies.js";
import { Question } from "../teaching/question.js";
import { html, redraw } from "../ui.js";
import { Button, Heading } from "../widgets/controls.js";
import { Empty, Loading, Pending } from "../widgets/notices.js";
import { counted, quoted } from "../words.js";

const ROUND = 10; // questions that are chosen together, across the range of scores

export function TeachView({ query }) {
  const tag = query.get("tag") ?? "";
  const [skipped] = useState(new Set());
  const [answered, setAnswered] = useState(0);
  const shown = useRef(); // it stays even if the machine becomes certain of it meanwhile
  const isOpen = (tagging) => standing(current(tagging)) === "suggested" && !skipped.has(tagging.tagging_id);

  const reading = useData(async (signal, earlier) => {
    await allStored();
    await readAgain(earlier?.round ?? []);
    if (earlier?.round.some(isOpen)) return earlier;
    const asked = await questions({ tag, count: Math.min(1000, ROUND + skipped.size) });
    return { round: asked.filter(isOpen), object: earlier?.object ?? (await objectOf(tag)) };
  });
  const learning = useLearning(answered);
  if (!reading.data) return html`<${Pending} ...${reading} />`;
  const { round, object } = reading.data;

  function answer(question, verdict) {
    const count = (by) => setAnswered((before) => before + by);
    decide([question], verdict, () => {
      shown.current = question;
      count(-1);
    });
    count(1);
  }

  function skip(question) {
    skipped.add(question.tagging_id);
    announce("change");
    redraw();
  }

  const stays = shown.current && undecided(current(shown.current)) && !skipped.has(shown.current.tagging_id);
  const question = (shown.current = stays ? shown.current : round.find(isOpen));
  const lead =
    object &&
    html`
      <a class="seed" href=${href("object", { id: object.object_id })} aria-label="Its examples">
        <${ObjectPicture} object=${object} size=${160} />
      </a>
    `;
  const finished = html`
    <${Empty}
      symbol="accept"
      title="No more questions"
      advice=${skipped.size ? `${counted(skipped.size, "question")} skipped.` : "Nothing about it is in doubt."}
    >
      <a class="button plain" href=${href("objects")}>All objects</a>
    <//>
  `;
  const between = round.length || learning ? html`<${Loading}>Choosing what to ask…<//>` : finished;
  return html`
    <${Heading}
      title="Teach ${quoted(tag)}"
      about="${counted(answered, "answer")} so far. Stop whenever you like."
      lead=${lead}
    >
      <${Button} needs="tag" symbol="undo" shortcut="Z" disabled=${!lastStep()} run=${undo}>Undo<//>
    <//>
    <div class="teaching">
      <section class="asking">
        ${
          question
            ? html`
                <${Question} key=${question.tagging_id} question=${current(question)} answer=${answer} skip=${skip} />
              `
            : between
        }
      </section>
      <${Copies} tag=${tag} learning=${learning} />
    </div>
  `;
}

const objectOf = async (tag) => (await call("ListStandingObjects", { tag, page_size: 1 })).standing_objects[0];

/** Has the objects act on the answers now, and not after a pause in them. Says whether they are still at it. */
function useLearning(answered) {
  const { data, error } = useData(
    async (signal) => {
      await allStored();
      for (let state = {}; !state.done;) {
        state = await call("WaitStandingObjects", { change_number: state.change_number }, { signal });
      }
      announce("change");
      return answered;
    },
    [answered],
    { live: false },
  );
  return !error && data !== answered;
}
