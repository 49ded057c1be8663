// Asks the server every moment whether it is there, and whether the library has changed.

import { call } from "./api.js";
import { mayPass } from "./errors.js";
import { announce, news, session, updateSession } from "./session.js";
import { dismiss } from "./widgets/notices.js";

const SHOWN_MILLISECONDS = 1500;
const HIDDEN_MILLISECONDS = 20000;

let timer;
let changeNumber = null;

async function ask() {
  try {
    const { change_number } = await call("GetLibrary");
    if (change_number !== changeNumber || session.outage) announce("change");
    changeNumber = change_number;
  } catch (error) {
    if (mayPass(error)) return updateSession({ outage: error.code === "SIGNED_OUT" ? null : error.message });
  }
  if (session.outage) {
    updateSession({ outage: null });
    dismiss("passing");
  }
  announce("answer");
}

export async function watch() {
  if (session.stage === "signed-in") await ask();
  clearTimeout(timer);
  timer = setTimeout(watch, document.hidden ? HIDDEN_MILLISECONDS : SHOWN_MILLISECONDS);
}

/** Resolves when the server next answers a signed-in page. */
export const nextAnswer = () => new Promise((resolve) => news.addEventListener("answer", resolve, { once: true }));

document.addEventListener("visibilitychange", () => document.hidden || watch());
addEventListener("online", watch);
