// Numbers, times and names, as people read them.

const NUMBER = new Intl.NumberFormat("en");
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {Record<string, number>} counts */
export const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);

/** @param {string} name Such as "timed_out". */
export const words = (name) => name.replaceAll("_", " ");

/** @param {string} name */
export const label = (name) => words(name.charAt(0).toUpperCase() + name.slice(1));

/** @param {string} id A task's, a commit's or Git's. */
export const shortId = (id) => id.replace("sha256:", "").slice(0, 8);

/**
 * @param {Intl.DateTimeFormat} format
 * @param {string} time
 */
const formatTime = (format, time) =>
  Number.isNaN(Date.parse(time)) ? time : format.format(new Date(time));

/** @param {string} time */
export const moment = (time) => formatTime(MOMENT, time);

/** @param {string} time */
export const clock = (time) => formatTime(CLOCK, time);

/** @param {string} time Its date is taken as written, in its own zone. */
export const day = (time) => formatTime(DAY, time.slice(0, 10));

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(ms / 60_000);
  return minutes < 60
    ? `${minutes} min ${Math.floor(ms / 1000) % 60} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** @param {number} size */
export function bytes(size) {
  if (size < 1024) return plural(size, "byte");
  return size < 2 ** 20 ? `${(size / 1024).toFixed(1)} KiB` : `${(size / 2 ** 20).toFixed(1)} MiB`;
}

/** @param {number} micros */
export const cost = (micros) => `$${(micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2)}`;

/**
 * @param {string} text
 * @param {number} limit
 */
export function firstLine(text, limit = 140) {
  const [line = ""] = text.trim().split("\n", 1);
  return line.length > limit ? `${line.slice(0, limit).toWellFormed()}…` : line;
}
