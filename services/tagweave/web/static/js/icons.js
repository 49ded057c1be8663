// Line icons on a 24-unit square.

import { html } from "./ui.js";

const PATHS = {
  photos: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01",
  albums: "M3 6h6l2 2h10v11H3z",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  tags: "M4 4h8l9 9-8 8-9-9zM8.5 8.5h.01",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  search: "M11 4a7 7 0 100 14 7 7 0 000-14zM16 16l5 5",
  add: "M12 5v14M5 12h14",
  accept: "M5 12.5l5 5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  back: "M20 12H5M11 5l-7 7 7 7",
  rename: "M4 20l1-5L16 4l4 4L9 19zM14 6l4 4",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  propagate: "M3 9h6v6H3zM16 3h5v5h-5zM16 16h5v5h-5zM9 11l7-5M9 13l7 5",
  merge: "M6 4v3c0 5 6 5 6 9v4M18 4v3c0 5-6 5-6 9",
  undo: "M8 4L4 9l4 5M4 9h10a5.5 5.5 0 010 11h-4",
  box: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  block: "M12 3a9 9 0 100 18 9 9 0 000-18zM6 6l12 12",
  alert: "M12 4l10 16H2zM12 10v4M12 17h.01",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
  user: "M12 4a4 4 0 100 8 4 4 0 000-8zM4 21c1-7 15-7 16 0",
  keys: "M2 6h20v12H2zM6 10h.01M10 10h.01M14 10h.01M18 10h.01M8 14h8",
  suggest: "M11 4l2 6 6 2-6 2-2 6-2-6-6-2 6-2zM19 3v4M17 5h4",
  objects: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  camera: "M3 8h4l2-3h6l2 3h4v11H3zM12 10a3 3 0 100 6 3 3 0 000-6z",
  download: "M12 4v12M7 11l5 5 5-5M4 15v5h16v-5",
  filter: "M4 6h16M7 12h10M10 18h4",
  less: "M5 12h14",
  pause: "M9 5v14M15 5v14",
  resume: "M7 5l12 7-12 7z",
  settings: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5v4M9 15v4",
};

export const icon = (name) => html`
  <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;
