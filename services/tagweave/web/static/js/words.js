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

const ROUGH_DATES = { 4: { year: "numeric" }, 7: { year: "numeric", month: "long" }, 10: { dateStyle: "medium" } };

/** A capture date as the camera's clock read, and no more exactly than it is known. */
export const taken = (date) =>
  date.length in ROUGH_DATES
    ? new Date(date).toLocaleString(undefined, { ...ROUGH_DATES[date.length], timeZone: "UTC" })
    : moment(`${date.slice(0, 19)}Z`, "UTC");

/** "TAG_STATE_ACCEPTED" is "accepted". */
export const word = (constant) => constant.split("_").at(-1).toLowerCase();
