// Signing in and out. All tabs of a browser share one session and one name.

import { own, post } from "../api.js";
import { allStored } from "../changes/outbox.js";
import { everything, pagesOf } from "../pages.js";
import { base, chosenLibrary, chosenUser, lastPlace, setUser, updateSession } from "../session.js";
import { watch } from "../watch.js";
import { closeDialogs } from "../widgets/dialogs.js";
import { word } from "../words.js";
import { arrive } from "./navigation.js";

const SIGN_IN = "#sign-in=";

export async function libraryNames() {
  const all = await everything(pagesOf("ListLibraries", { library_id: undefined }, "libraries"));
  return all.map((library) => library.library_id);
}

/** Returns why the link was refused, if it was. An earlier session may still be good. */
async function redeemLink() {
  const token = location.hash.slice(SIGN_IN.length);
  history.replaceState(null, "", lastPlace.get() ?? location.pathname);
  try {
    base.set((await post("/sign-in", { token })).base);
  } catch (error) {
    return error;
  }
}

export async function start() {
  const refusal = location.hash.startsWith(SIGN_IN) ? await redeemLink() : null;
  if (!base.get()) return updateSession({ stage: "signed-out", problem: refusal });
  try {
    const [defaults, libraries] = await Promise.all([own("defaults"), libraryNames()]);
    const library = [chosenLibrary.get(), defaults.library].find((name) => libraries.includes(name)) ?? libraries[0];
    const { sifting, role, user: defaultUser } = defaults;
    const facts = { libraries, library: library ?? "", role: word(role), sifting, defaultUser };
    updateSession({ ...facts, stage: "signed-in", problem: null, user: chosenUser.get() ?? "" });
    arrive();
    watch();
  } catch (error) {
    if (error.code === "SIGNED_OUT") updateSession({ stage: "signed-out", problem: refusal });
    else updateSession({ stage: "failed", problem: error });
  }
}

export async function signOut() {
  await allStored();
  await own("sign-out");
  closeDialogs();
  base.set(null);
  setUser("");
  updateSession({ stage: "signed-out" });
}

addEventListener("hashchange", () => (location.hash.startsWith(SIGN_IN) ? start() : arrive()));
addEventListener("storage", ({ key }) => {
  if (key === "user") updateSession({ user: chosenUser.get() ?? "" });
  if (key === "base") start();
});
