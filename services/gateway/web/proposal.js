// What the agent proposes, and what the audit agent makes of it.

import { el } from "./dom.js";
import { lazyList, longText } from "./lazy.js";
import { badge, card, notice } from "./widgets.js";

/** @import { Audit, Proposal } from "./types.js" */

/** @param {Audit} audit */
function auditNotice({ verdict, by_model: byModel, concerns }) {
  const by = byModel ? "Checked by rules and a model." : "Checked by rules only.";
  if (verdict === "no_concerns") {
    return notice(
      "plain",
      "The audit agent has no concerns",
      el("p", "muted", `${by} That is not an approval.`),
    );
  }
  const list = lazyList(concerns, "concern", 20, (concern) =>
    el(
      "p",
      "prose",
      badge(concern.verdict === "hold" ? "bad" : "warn", concern.rule),
      " ",
      longText(concern.message, 1000),
    ),
  );
  return verdict === "hold"
    ? notice("bad", "The audit agent holds this proposal", list.node, el("p", "muted", by))
    : notice("warn", "The audit agent warns", list.node, el("p", "muted", by));
}

/**
 * @param {Proposal} proposal
 * @param {Audit | null} audit
 */
export function proposalCard({ title, summary, skipped, notes = [], cut_short: cutShort }, audit) {
  const skips = lazyList(skipped, "item", 10, (item) => el("p", "bullet", longText(item, 600)));
  const kept = lazyList(notes, "note", 10, (note) => el("p", "bullet", longText(note, 600)));
  return card(
    "Proposal",
    null,
    el(
      "div",
      "stack padded",
      cutShort && notice("warn", "The task stopped before it was done", el("p", "prose", cutShort)),
      title && el("strong", "", longText(title, 300)),
      el("p", "prose", longText(summary, 3000) || "It has no summary."),
      skipped.length > 0 && el("div", "", el("h3", "", "Not examined"), skips.node),
      notes.length > 0 &&
        el("div", "", el("h3", "", "Notes for later tasks, which are not published"), kept.node),
      audit && auditNotice(audit),
    ),
  );
}
