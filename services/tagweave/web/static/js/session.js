// Who is signed in, and where they work.

import { redraw } from "./ui.js";

/** A value that this origin's pages remember. */
export const remembered = (name) => ({
  get: () => localStorage.getItem(name),
  set: (value) => (value ? localStorage.setItem(name, value) : localStorage.removeItem(name)),
});

export const base = remembered("base"); // the path that the session's cookie is confined to
export const chosenUser = remembered("user");
export const chosenLibrary = remembered("library");
export const chosenTheme = remembered("theme");
export const lastPlace = remembered("place");

export const READ_ONLY = "This page's key may look and search, but not change anything.";
const ROLES = ["read", "tag", "admin", "owner"];

export const session = {
  stage: "starting", // then "signed-in", "signed-out" or "failed"
  problem: null, // why it failed, or why the link that opened this page was refused
  outage: null, // why the server does not answer just now
  library: "",
  libraries: [],
  role: "read",
  user: "", // both shown and recorded
  defaultUser: "",
  sifting: null, // the names and signatures by which an import tells photos from other files
};

export function updateSession(values) {
  Object.assign(session, values);
  redraw();
}

export const may = (role) => ROLES.indexOf(session.role) >= ROLES.indexOf(role);

export function setUser(typed) {
  const user = typed.trim().normalize(); // as the gateway records it, so that the page knows the person's own work
  chosenUser.set(user);
  updateSession({ user });
}

/** "change" when the library may have changed, and "answer" whenever the server is seen to be there. */
export const news = new EventTarget();
export const announce = (name) => news.dispatchEvent(new Event(name));
