// Sends photos a few at a time, and notes what became of them. What was not added is remembered across a reload.

import { upload } from "../api.js";
import { failure, mayPass } from "../errors.js";
import { announce, remembered, session } from "../session.js";
import { redraw } from "../ui.js";
import { nextAnswer } from "../watch.js";
import { photoAt } from "./files.js";
import { numbered, placeOf } from "./placing.js";

const AT_ONCE = 3; // a browser opens six connections, and thumbnails need some
const MAX_BYTES = 256 * 2 ** 20;
const TRIES = 3; // with the server answering in between
const REMEMBERED = 5000; // files, to fit the browser's storage
const MISSING = ["failed", "unsent"];

const unfinished = remembered("uploads");

class UploadQueue {
  counts = { added: 0, unchanged: 0 };
  /** Each has a `kind`: failed, unsent, skipped, renamed or keywords. One from before a reload has no `job`. */
  notes = [];
  unlisted = 0; // of the files that were missing before a reload
  total = 0;
  #waiting = [];
  #sending = new Map(); // the share of each that has gone

  constructor() {
    Object.assign(this, JSON.parse(unfinished.get() ?? "{}"));
  }

  get busy() {
    return this.#sending.size > 0;
  }

  get finished() {
    return this.total - this.#waiting.length - this.#sending.size;
  }

  /** Sending a file counts as half of its work, and the server's answer as the rest. */
  get progress() {
    return this.finished + [...this.#sending.values()].reduce((sum, share) => sum + share / 2, 0);
  }

  /** `album` is the open one, or "", and `idIn` is its `membersOf`. */
  add(files, { library, user, album, idIn }) {
    const jobs = files.map((file) => ({ file, library, user, album, idIn, ...placeOf(file.path, album) }));
    const again = new Set(jobs.map(({ photo }) => photo));
    const stands = (note) =>
      (this.busy || MISSING.includes(note.kind)) && !(note.library === library && again.has(note.photo));
    this.notes = this.notes.filter(stands);
    if (!this.busy) Object.assign(this, { counts: { added: 0, unchanged: 0 }, total: 0, unlisted: 0 });
    this.#enqueue(jobs);
  }

  retry(notes) {
    this.forget(notes);
    this.#enqueue(notes.map((note) => note.job));
  }

  /** Puts a file that was kept under another name in the place of the photo that has its own. */
  async replace(note) {
    await this.#upload(note.job, { photo: note.job.photo, replace: true });
    this.forget([note]);
  }

  cancel() {
    for (const job of this.#waiting.splice(0)) this.#note(job, "unsent", "It was not sent.");
    this.#changed();
  }

  forget(notes) {
    const gone = new Set(notes);
    this.notes = this.notes.filter((note) => !gone.has(note));
    this.#changed();
  }

  clear() {
    Object.assign(this, { notes: [], total: 0, unlisted: 0 });
    this.#changed();
  }

  remember() {
    const left = [...this.#sending.keys(), ...this.#waiting].map((job) => ({ ...job, kind: "unsent" }));
    const missing = [...this.notes.filter(({ kind }) => MISSING.includes(kind)), ...left];
    const notes = missing
      .slice(0, REMEMBERED)
      .map(({ kind, photo, library, message }) => ({ kind, photo, library, message }));
    unfinished.set(notes.length && JSON.stringify({ notes, unlisted: this.unlisted + missing.length - notes.length }));
  }

  #changed() {
    this.remember();
    redraw();
  }

  #note(job, kind, message, more) {
    this.notes.push({ kind, job, message, photo: job.photo, library: job.library, ...more });
  }

  #enqueue(jobs) {
    this.total += jobs.length;
    this.#waiting = this.#waiting.concat(jobs);
    this.#advance();
    this.#changed();
  }

  #advance() {
    while (this.#sending.size < AT_ONCE && this.#waiting.length) {
      const job = this.#waiting.shift();
      this.#sending.set(job, 0);
      this.#sendPatiently(job)
        .catch((error) => this.#note(job, "failed", error.message, { code: error.code }))
        .finally(() => {
          this.#sending.delete(job);
          this.#advance();
          redraw();
          if (this.busy) return;
          this.remember();
          announce("change");
        });
    }
  }

  /** Waits out an outage. A file whose answer was lost in one may be there already, and then this drop added it. */
  async #sendPatiently(job) {
    for (let tries = 1; ; tries++) {
      try {
        const outcome = await this.#send(job);
        if (outcome === "skipped") return this.#note(job, "skipped");
        return this.counts[outcome === "added" || tries > 1 ? "added" : "unchanged"]++;
      } catch (error) {
        if (!mayPass(error)) throw error;
        if (tries === TRIES) throw failure(error.code, `It may not have been added. ${error.message}`);
        await nextAnswer();
      }
    }
  }

  /** Another photo's name is never taken from it. The file gets the first numbered one that is free, or its own. */
  async #send(job) {
    const file = (job.read = await photoAt(job.file));
    if (!file) return "skipped";
    if (file.size > MAX_BYTES) throw failure("INVALID_ARGUMENT", "A file may have at most 256 MB.");
    const known = await job.idIn(file);
    if (known) return this.#upload(job, { photo: known, albums: [job.album] });
    for (let count = 1; ; count++) {
      const photo = numbered(job.photo, count);
      try {
        const outcome = await this.#upload(job, { photo });
        if (count > 1 && outcome === "added") this.#note(job, "renamed", "", { keptAs: photo });
        return outcome;
      } catch (error) {
        if (error.code !== "ALREADY_EXISTS") throw error;
      }
    }
  }

  async #upload(job, terms) {
    const { library, user, albums } = job;
    const sidecars = await Promise.all(job.file.sidecars.map((sidecar) => sidecar.read()));
    const { outcome, remarks } = await upload(job.read, sidecars, { library, user, albums, ...terms }, (share) => {
      if (this.#sending.has(job)) this.#sending.set(job, share);
      redraw();
    });
    if (remarks.length) this.#note(job, "keywords", remarks.join("; "));
    return outcome;
  }
}

export const queue = new UploadQueue();

addEventListener("pagehide", () => queue.busy && queue.remember());
addEventListener("beforeunload", (event) => queue.busy && session.stage === "signed-in" && event.preventDefault());
