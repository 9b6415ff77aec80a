// Blocks by night and class, as stacked bars. Each bar leads to its night.

import { el } from "./dom.js";
import { day, label, number, plural, total, words } from "./format.js";
import { empty } from "./widgets.js";

/** @import { Report } from "./types.js" */

/**
 * @param {Report["nights"][number]} night
 * @param {number} nightsAgo
 * @param {number} most The height of the chart, in blocks.
 */
function bar({ date, tally }, nightsAgo, most) {
  const counts = Object.entries(tally.blocks);
  const sum = total(tally.blocks);
  const stack = el("span", "bar-stack", sum > 0 && el("span", "bar-sum", number(sum)));
  stack.style.height = `${(100 * sum) / most}%`;
  for (const [name, count] of counts) {
    const part = el("span", { class: "swatch", "data-class": name });
    part.style.flexGrow = String(count);
    stack.append(part);
  }
  const text = `${day(date)}: ${counts.map(([name, count]) => `${count} ${words(name)}`).join(", ") || "no blocks"}`;
  return el(
    "a",
    { href: `#/?nights_ago=${nightsAgo}`, title: text, "aria-label": text },
    el("span", "bar-room", stack),
    el("small", "", String(Number(date.slice(8)))),
  );
}

/**
 * @param {Report["nights"]} nights Oldest first.
 * @param {number} nightsAgo Of the last one.
 */
export function blocksChart(nights, nightsAgo) {
  const most = Math.max(...nights.map((night) => total(night.tally.blocks)));
  if (most <= 0) {
    return empty(
      "shield",
      `No blocks in ${plural(nights.length, "night")}`,
      "Blocked actions are counted here.",
    );
  }
  /** @type {Map<string, number>} */
  const classes = new Map();
  for (const [name, count] of nights.flatMap((night) => Object.entries(night.tally.blocks))) {
    classes.set(name, (classes.get(name) ?? 0) + count);
  }
  const legend = [...classes].map(([name, count]) =>
    el(
      "li",
      "",
      el("span", { class: "swatch", "data-class": name }),
      label(name),
      el("strong", "", number(count)),
    ),
  );
  const bars = nights.map((night, index) =>
    bar(night, nightsAgo + nights.length - 1 - index, most),
  );
  return el("div", "padded", el("div", "chart", bars), el("ul", "legend", legend));
}
