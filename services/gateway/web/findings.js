// The list of findings. Before a decision, each can be dropped or reworded.

import { el, fill } from "./dom.js";
import { label } from "./format.js";
import { lazyList, longText } from "./lazy.js";
import { button } from "./widgets.js";

/**
 * @import { Diff } from "./diff.js"
 * @import { Edits } from "./edits.js"
 * @import { Finding } from "./types.js"
 */

/**
 * @param {Finding} finding
 * @param {number} ordinal
 * @param {HTMLElement} message Where the finding's text is shown.
 * @param {Edits} edits
 */
function controls(finding, ordinal, message, edits) {
  const keep = el("input", {
    type: "checkbox",
    name: "keep",
    checked: true,
    "aria-label": `Include finding ${ordinal}`,
  });
  keep.addEventListener("change", () =>
    edits.change(() => (keep.checked ? edits.dropped.delete(ordinal) : edits.dropped.add(ordinal))),
  );
  const reword = button(
    "Edit",
    () => {
      const text = el("textarea", { rows: 5, "aria-label": `The text of finding ${ordinal}` });
      text.value = finding.message;
      text.addEventListener("input", () =>
        edits.change(() => edits.reworded.set(ordinal, text.value)),
      );
      fill(message, text);
      text.focus();
      reword.remove();
    },
    "small",
  );
  return el("div", "actions", el("label", "check", keep, "Include"), reword);
}

/**
 * What the executor ran for a finding.
 * @param {Finding} finding
 */
function trials({ reproduction: shown, suggestion: change }) {
  /** @type {(heading: string, code: string) => HTMLElement} */
  const part = (heading, code) =>
    el("div", "trial", el("p", "muted", heading), el("pre", "", longText(code, 2000)));
  const lines =
    change?.first_line === change?.last_line
      ? `line ${change?.first_line}`
      : `lines ${change?.first_line} to ${change?.last_line}`;
  return [
    shown &&
      part(
        `This passes on the base (step ${shown.base_step}), and fails on the head (step ${shown.head_step}):`,
        shown.command,
      ),
    shown?.output ? part("There it prints:", shown.output) : null,
    change &&
      part(
        `Suggested for ${lines}, and tried in step ${change.step}. ${change.checked}`,
        change.text,
      ),
  ];
}

/**
 * @param {Finding[]} findings
 * @param {Diff | null} diff
 * @param {Edits | null} edits Null if they cannot be edited.
 */
export function findingList(findings, diff, edits) {
  const list = lazyList(findings, "finding", 100, (finding, index) => {
    const place = finding.line > 0 ? `${finding.path}:${finding.line}` : finding.path;
    const goToLine = diff?.wayTo(finding);
    const message = el("div", "prose", longText(finding.message, 2000));
    return el(
      "article",
      { class: "finding", "data-severity": finding.severity ?? "info" },
      el(
        "header",
        "",
        el("span", "pin", String(index + 1)),
        el("strong", "", label(finding.severity ?? "info")),
        finding.reproduction && el("strong", "reproduced", "Reproduced"),
        el("small", "", finding.rule.slice(0, 200)),
      ),
      goToLine
        ? button(place, goToLine, "link path")
        : el("span", "path muted", longText(place, 400)),
      message,
      ...trials(finding),
      edits && controls(finding, index + 1, message, edits),
    );
  });
  return el("div", "findings", list.node);
}
