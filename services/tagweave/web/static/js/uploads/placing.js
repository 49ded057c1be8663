// The id and the albums that a dropped file gets.

import { everything, pagesOf } from "../pages.js";

const folderOf = (path) => path.split("/").slice(0, -1).join("/");

/**
 * A photo's id is its path, and its folder is its album. In an open `album`, a loose file goes below that album's name.
 * A folder joins it too, unless it is that album or one of its parents.
 */
export function placeOf(path, album) {
  const [names, [top, ...below]] = [album.split("/"), path.normalize().split("/")];
  const level = below.length ? names.lastIndexOf(top) : names.length;
  const photo = album && level >= 0 ? [...names.slice(0, level), path].join("/") : path;
  return { photo, albums: [folderOf(photo), level < 0 && album].filter(Boolean) };
}

/** "IMG_0001 (2).jpg" for the second file of that name. */
export const numbered = (photo, count) => (count < 2 ? photo : photo.replace(/(\.[^./]*)?$/, ` (${count})$&`));

/** Gives a function from a file to the id that it already has in the album, which it may have been moved to. */
export function membersOf(album_id) {
  const pages = pagesOf("ListPhotos", { album_id }, "photos");
  let ids = null; // by checksum
  return async (file) => {
    if (!album_id) return undefined;
    ids ??= new Map((await everything(pages)).map((photo) => [photo.checksum, photo.photo_id]));
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
    return ids.get([...digest].map((byte) => byte.toString(16).padStart(2, "0")).join(""));
  };
}
