// The pieces that every view is made of.

import { messageOf } from "./api.js";
import { append, el, fill } from "./dom.js";
import { label } from "./format.js";
import { icon } from "./icons.js";

/**
 * @import { Content } from "./dom.js"
 * @import { IconName } from "./icons.js"
 * @typedef {"good" | "bad" | "warn" | "info" | "plain"} Tone
 */

/** @type {Record<Tone, IconName>} */
const TONE_ICONS = { good: "done", bad: "alert", warn: "alert", info: "info", plain: "info" };

/** @type {Record<string, Tone>} In the order that lists of states have. */
export const STATE_TONES = {
  awaiting_approval: "warn",
  done: "good",
  failed: "bad",
  running: "info",
  queued: "plain",
  rejected: "plain",
  cancelled: "plain",
};

/**
 * @param {Tone} tone
 * @param {Content[]} content
 */
export const badge = (tone, ...content) => el("span", `badge ${tone}`, ...content);

/** @param {string} state */
export function stateBadge(state) {
  return el(
    "span",
    { class: `badge state ${STATE_TONES[state] ?? "plain"}`, "data-state": state },
    label(state),
  );
}

/**
 * @param {string} title
 * @param {Content} aside Goes at the other end of the title's line.
 * @param {Content[]} content
 */
export function card(title, aside, ...content) {
  return el(
    "section",
    { class: "card", "aria-label": title },
    el("header", "", el("h2", "", title), aside),
    ...content,
  );
}

/**
 * @param {Tone} tone
 * @param {Content} title
 * @param {Content[]} content
 */
export function notice(tone, title, ...content) {
  return el(
    "div",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
    icon(TONE_ICONS[tone]),
    el("div", "", el("strong", "", title), ...content),
  );
}

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {Content[]} content
 */
export const empty = (picture, title, ...content) =>
  el("div", "empty", icon(picture), el("strong", "", title), el("p", "", ...content));

/** @param {string} what */
export const loading = (what) =>
  el("p", { class: "loading", role: "status" }, el("span", "spinner"), what);

/**
 * @param {string} title
 * @param {unknown} error
 * @param {() => void} [retry]
 */
export function failure(title, error, retry) {
  return notice(
    "bad",
    title,
    el("p", "prose", messageOf(error)),
    retry && button("Try again", retry, "small"),
  );
}

/**
 * @param {Content} content
 * @param {() => void} act
 * @param {string} look
 */
export function button(content, act, look = "") {
  const node = el("button", { type: "button", class: `button ${look}` }, content);
  node.addEventListener("click", act);
  return node;
}

/**
 * Runs a button's work, once at a time. It stays enabled, so it keeps the focus.
 * @param {HTMLButtonElement} node
 * @param {Element} errors Where a failure is shown.
 * @param {string} title Of that failure.
 * @param {() => Promise<unknown>} work
 */
export async function whileBusy(node, errors, title, work) {
  if (node.ariaBusy === "true") return;
  node.ariaBusy = "true";
  fill(errors);
  try {
    await work();
  } catch (error) {
    fill(errors, failure(title, error));
  } finally {
    node.ariaBusy = null;
  }
}

/**
 * Stands in for content while it loads, and offers another try if that fails.
 * @param {string} what
 * @param {() => Promise<Content>} load
 */
export function later(what, load) {
  const node = el("div", "slot");
  const attempt = async () => {
    fill(node, loading(`Loading ${what}…`));
    fill(node, await load().catch((error) => failure(`Could not load ${what}`, error, attempt)));
  };
  attempt();
  return node;
}

/**
 * @param {string} name
 * @param {HTMLElement} control
 * @param {Content} [hint]
 */
export function field(name, control, hint) {
  return el("label", "field", el("span", "", name), control, hint && el("small", "", hint));
}

/** @param {[string, Content][]} rows Those with no value are left out. */
export function facts(rows) {
  const list = el("dl", "facts");
  for (const [name, value] of rows) {
    if (value) append(list, el("div", "", el("dt", "", name), el("dd", "", value)));
  }
  return list;
}

/** @param {string} text */
export const code = (text) => el("code", "", text);

/**
 * Its content is made when it is first opened.
 * @param {Content} summary
 * @param {() => Content} draw
 */
export function folded(summary, draw) {
  const node = el("details", "folded", el("summary", "", summary));
  node.addEventListener("toggle", () => append(node, draw()), { once: true });
  return node;
}
