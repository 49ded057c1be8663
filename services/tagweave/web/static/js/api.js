// Requests to the page's server. Messages have the fields of the gateway's API.

import { failure, inPlainWords, UNREACHABLE } from "./errors.js";
import { base, session, updateSession } from "./session.js";

const unreachable = () => failure("UNREACHABLE", UNREACHABLE);

function broken(error) {
  throw error.name === "AbortError" ? error : unreachable();
}

/** A failure with no JSON is from a server that is stopping, or from a tunnel, so the request may have gone through. */
function refusal(status, text, path) {
  if (status >= 500 && !text.startsWith("{")) return unreachable();
  const { code, message } = text.startsWith("{") ? JSON.parse(text) : { message: text };
  if (status === 401 && path.startsWith(base.get())) updateSession({ stage: "signed-out" });
  if (status === 401) return failure("SIGNED_OUT", message);
  return failure(code, inPlainWords(code === "UNAVAILABLE" ? `tagweave cannot answer just now: ${message}` : message));
}

async function request(path, options) {
  const response = await fetch(path, options).catch(broken);
  if (!response.ok) throw refusal(response.status, await response.text().catch(broken), path);
  return response;
}

export async function post(path, fields = {}, options = {}) {
  const response = await request(path, { method: "POST", body: JSON.stringify(fields), ...options });
  return response.json().catch(broken);
}

const address = (name, query) => `${base.get()}${name}?${new URLSearchParams({ library: session.library, ...query })}`;

export const own = (name, query, options) => post(address(name, query), {}, options);

export const call = (method, fields = {}, options = {}) =>
  post(`${base.get()}call/${method}`, { library_id: session.library, ...fields }, options);

/** A file as a message's bytes. */
export function bytesOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(new Error("The file cannot be read."));
    reader.readAsDataURL(file);
  });
}

/** `version` is anything that changes when the photo is replaced: its checksum, or the id of a box or tag on it. */
export const thumbnailUrl = (photo, version, size, box) =>
  address("thumbnail", { photo, version, size, ...(box && { box: [box.x0, box.y0, box.x1, box.y1].join() }) });

export const download = async (format, album) => (await request(address("download", { format, album }))).blob();

/** Not `fetch`, which reports no progress. */
export function upload(file, sidecars, { albums, replace, ...names }, progress) {
  const query = new URLSearchParams({ ...names, ...(replace && { replace }) });
  for (const album of albums) query.append("album", album);
  for (const { size } of sidecars) query.append("sidecar", size);
  const path = `${base.get()}upload?${query}`;
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", path);
    sending.upload.onprogress = (event) => progress(event.loaded / (event.total || 1));
    sending.onerror = () => reject(unreachable());
    sending.onload = () => {
      if (sending.status !== 200) return reject(refusal(sending.status, sending.responseText, path));
      const result = JSON.parse(sending.responseText);
      if (result.outcome === "failed") reject(failure(result.code, inPlainWords(result.message)));
      else resolve(result);
    };
    sending.send(new Blob([file, ...sidecars]));
  });
}
