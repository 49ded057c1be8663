// What a person has done and the gateway has not yet confirmed. Each change is sent at once and in order, and is kept
// in the browser's storage until it is answered, so a reload, an outage or a new sign-in loses none. Its request id
// makes sending it twice harmless.

import { call } from "../api.js";
import { failure, mayPass, UNREACHABLE } from "../errors.js";
import { announce, may, news, READ_ONLY, session } from "../session.js";
import { redraw } from "../ui.js";
import { nextAnswer } from "../watch.js";
import { absorb, reportRefusal } from "./answers.js";
import { idOf, latest } from "./known.js";

const PREFIX = "outbox ";
const OWN = PREFIX + crypto.randomUUID();

/** Each has a `method`, its `fields`, and `expected`: pairs of some ids and the values that it will give them. */
export const unsent = [];
export const outbox = { stalled: false };
const waiting = new Map(); // who to tell the answer, by change
let expected = new Map();
let sending = null;
let kept = true;

/** A tagging or a box as it will be once all changes are stored. */
export function current(item) {
  const values = expected.get(idOf(item));
  return values ? { ...latest(item), ...values } : latest(item);
}

function keep() {
  expected = new Map();
  for (const [ids, values] of unsent.flatMap((change) => change.expected)) {
    for (const id of ids) expected.set(id, { ...expected.get(id), ...values });
  }
  try {
    if (unsent.length) localStorage.setItem(OWN, JSON.stringify(unsent));
    else localStorage.removeItem(OWN);
    kept = true;
  } catch {
    kept = false; // the storage is full
  }
  redraw();
}

function refuseIfReadOnly() {
  if (!may("tag")) throw new Error(READ_ONLY); // a key press can ask for what no control offers
}

/** Resolves with the answer, or with null once the person has been told that it was refused. */
export function send(method, fields, expected = []) {
  refuseIfReadOnly();
  const request = { library_id: session.library, request_id: crypto.randomUUID(), ...fields };
  const change = { method, fields: request, expected };
  unsent.push(change);
  keep();
  sending ??= sendAll();
  return new Promise((resolve) => waiting.set(change, resolve));
}

async function sendAll() {
  while (unsent.length) {
    while (session.stage !== "signed-in") await nextAnswer();
    const [change] = unsent;
    let answer = null;
    try {
      answer = await call(change.method, change.fields);
      followOwnChange(absorb(change, answer));
    } catch (error) {
      if (mayPass(error)) {
        outbox.stalled = true;
        redraw();
        await nextAnswer();
        continue;
      }
      reportRefusal(error, change.fields);
    }
    outbox.stalled = false;
    unsent.shift();
    keep();
    waiting.get(change)?.(answer);
    waiting.delete(change);
  }
  sending = null;
  announce("change");
}

/** The person saw their own change before the gateway did, so what they did next is in no conflict with it. */
function followOwnChange(renewed) {
  for (const { fields } of unsent.slice(1)) {
    if (fields.etag) fields.etag = renewed[fields.etag] ?? fields.etag;
    for (const [id, etag] of Object.entries(fields.etags ?? {})) fields.etags[id] = renewed[etag] ?? etag;
  }
}

/** Resolves once every change so far is answered. Fails at once in an outage. */
export async function allStored() {
  if (outbox.stalled) throw failure("UNREACHABLE", UNREACHABLE);
  await sending;
}

/** A change that the person waits for, and so is never sent later behind their back. */
export async function write(method, fields) {
  refuseIfReadOnly();
  const request = { library_id: session.library, ...fields };
  await allStored();
  return call(method, request).finally(() => announce("change"));
}

/** Each tab holds a lock for as long as it lives. Whichever gets the lock next sends what that tab left. */
export function resumeOutboxes() {
  navigator.locks.request(OWN, () => new Promise(() => {}));
  takeOver({}); // it waits, since the page before a reload may still hold its lock
  news.addEventListener("answer", () => document.hidden || takeOver({ ifAvailable: true }));
}

function takeOver(options) {
  for (const name of Object.keys(localStorage).filter((each) => each.startsWith(PREFIX))) {
    navigator.locks.request(name, options, (lock) => {
      if (!lock) return;
      unsent.push(...JSON.parse(localStorage.getItem(name) ?? "[]"));
      keep();
      localStorage.removeItem(name);
      if (unsent.length) sending ??= sendAll();
    });
  }
}

// The tab may be closed for good. A run of reviews of different taggings needs no order, so it can go now, all at once.
addEventListener("pagehide", () => {
  const touched = new Set();
  for (const { method, fields } of unsent) {
    const ids = Object.keys(fields.etags ?? {});
    if (touched.size && (method !== "ReviewTaggings" || ids.some((id) => touched.has(id)))) break;
    call(method, fields, { keepalive: true }).catch(() => {});
    if (method !== "ReviewTaggings") break;
    for (const id of ids) touched.add(id);
  }
});
addEventListener("beforeunload", (event) => (outbox.stalled || !kept) && event.preventDefault());
