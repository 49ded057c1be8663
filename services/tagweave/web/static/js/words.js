// Numbers, times and names as the page writes them.

export const number = (value) => Number(value).toLocaleString("en");

export const counted = (value, noun, plural = `${noun}s`) => `${number(value)} ${Number(value) === 1 ? noun : plural}`;

/** Rounded down, so that only a sure thing reads 100%. */
export const percent = (score) => `${Math.floor(score * 100)}%`;

export const quoted = (text) => `“${text}”`;

/** "animal › dog" for a puppy. */
export const lineage = (parents) => parents.join(" › ");

export const fileName = (photoId) => photoId.split("/").findLast(Boolean) ?? photoId;

export const moment = (time, timeZone) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", timeZone });

/** "TAG_STATE_ACCEPTED" is "accepted". */
export const word = (constant) => constant.split("_").at(-1).toLowerCase();
