// The files that were dropped or picked, each with its path below where it came from.

import { session } from "../session.js";

const suffixOf = (path) => /\.[^./]*$/.exec(path)?.[0].toLowerCase();
const stemOf = (path) => path.replace(/\.[^./]*$/, "");

/** Whether it is hidden, the system's or a photo manager's, or lies in such a folder. A folder's path ends with "/". */
function passedOver(path) {
  const { system_names, managed_suffixes } = session.sifting;
  const names = path.split("/");
  const hidden = names.some((name) => name.startsWith(".") || system_names.includes(name));
  return hidden || names.slice(0, -1).some((name) => managed_suffixes.includes(suffixOf(name)));
}

export function picked(files) {
  return files.map((file) => ({ path: file.webkitRelativePath || file.name, read: async () => file }));
}

/** Must be called within the drop event, after which the browser empties `transfer`. */
export async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry ? below(entry) : [{ path: file.name, read: async () => file }];
  });
  return (await Promise.all(found)).flat();
}

async function below(entry) {
  const path = entry.fullPath.slice(1);
  if (entry.isFile) return [{ path, read: () => new Promise((resolve, reject) => entry.file(resolve, reject)) }];
  if (passedOver(`${path}/`)) return [{ path: `${path}/` }]; // one item, however many previews it holds
  const reader = entry.createReader();
  let files = [];
  try {
    for (let some; (some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length;) {
      for (const each of some) files = files.concat(await below(each));
    }
  } catch (error) {
    files.push({ path, read: () => Promise.reject(error) });
  }
  return files;
}

/** Moves each XMP file into the `sidecars` of the file that it belongs to: `a.xmp`, then `a.jpg.xmp`, in any case. */
export function withSidecars(files) {
  const folded = (path) => path.normalize().toLowerCase();
  const byPath = new Map(files.map((file) => [folded(file.path), file]));
  const sidecarsOf = (path) => {
    const stem = stemOf(path);
    const bases = byPath.has(stem) ? [path] : [stem, path]; // a.jpg.xmp is not also a.jpg.png's
    return bases.flatMap((base) => byPath.get(`${base}.xmp`) ?? []);
  };
  const isXmp = ({ path }) => /\.xmp$/i.test(path);
  const sidecars = new Map(files.map((file) => [file, isXmp(file) ? [] : sidecarsOf(folded(file.path))]));
  const claimed = new Set([...sidecars.values()].flat());
  const { raw_suffixes, jpeg_suffixes } = session.sifting;
  const isPaired = ({ path }) =>
    raw_suffixes.includes(suffixOf(path)) && jpeg_suffixes.some((suffix) => byPath.has(stemOf(folded(path)) + suffix));
  return files
    .filter((file) => !claimed.has(file))
    .map((file) => ({ ...file, sidecars: sidecars.get(file), paired: isPaired(file) }));
}

/** The file, or null if `tagweave import` skips it too. The server skips those that only their content gives away. */
export async function photoAt({ path, read, paired }) {
  const { preview_suffixes, image_suffixes, raw_suffixes, photo_start, tiff_starts } = session.sifting;
  const suffix = suffixOf(path);
  if (paired || passedOver(path) || suffix === ".xmp" || preview_suffixes.includes(suffix)) return null;
  const file = await read();
  if (image_suffixes.includes(suffix) || raw_suffixes.includes(suffix)) return file;
  const start = String.fromCharCode(...new Uint8Array(await file.slice(0, 32).arrayBuffer()));
  if (new RegExp(`^(${photo_start})`, "s").test(start)) return file;
  return tiff_starts.some((each) => start.startsWith(each)) ? file : null;
}
