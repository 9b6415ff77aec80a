// What the agent proposes, and what the audit agent makes of it.

import { el } from "./dom.js";
import { label } from "./format.js";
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

/** @param {Proposal} proposal */
function incompleteNotice(proposal) {
  if (proposal.incomplete.length === 0) return null;
  const list = lazyList(proposal.incomplete, "reason", 10, ({ reason, detail }) =>
    el("p", "prose", badge("warn", label(reason ?? "other")), " ", longText(detail, 600)),
  );
  return notice("warn", "This result is incomplete, and does not count as passing", list.node);
}

/**
 * @param {string} heading
 * @param {string[]} lines
 */
function section(heading, lines) {
  const list = lazyList(lines, "item", 10, (line) => el("p", "bullet", longText(line, 600)));
  return lines.length > 0 && el("div", "", el("h3", "", heading), list.node);
}

/**
 * @param {Proposal} proposal
 * @param {Audit | null} audit
 */
export function proposalCard(proposal, audit) {
  const { title, summary, skipped, notes = [] } = proposal;
  const gaps = new Set(proposal.incomplete.map(({ detail }) => detail));
  return card(
    "Proposal",
    null,
    el(
      "div",
      "stack padded",
      incompleteNotice(proposal),
      title && el("strong", "", longText(title, 300)),
      el("p", "prose", longText(summary, 3000) || "It has no summary."),
      section("Examined", proposal.examined),
      section(
        "Not examined",
        skipped.filter((line) => !gaps.has(line)),
      ),
      section("Withheld", proposal.held_back),
      section("Notes for later tasks, which are not published", notes),
      audit && auditNotice(audit),
    ),
  );
}
