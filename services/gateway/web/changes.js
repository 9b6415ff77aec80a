// The findings, beside the diff that was reviewed or the patch that is proposed.

import { readBlob } from "./api.js";
import { Diff, diffStat } from "./diff.js";
import { el, fill } from "./dom.js";
import { findingList } from "./findings.js";
import { plural } from "./format.js";
import { card, failure, loading } from "./widgets.js";

/**
 * @import { Edits } from "./edits.js"
 * @import { BlobRef, Task } from "./types.js"
 */

/**
 * @param {Task} task
 * @param {BlobRef | null} context The submission's.
 * @param {Edits | null} edits
 * @param {AbortSignal} signal
 */
export function changesCard(task, context, edits, signal) {
  const findings = task.proposal?.findings ?? [];
  // What the tree really changes counts for more than what the sandbox said it would.
  const patch = task.tree_diff?.text || task.proposal?.patch;
  if (!patch && !context?.size && findings.length === 0) return null;
  const totals = el("small");
  const body = el("div", "changes");

  /**
   * @param {Diff | null} diff
   * @param {HTMLElement} [instead]
   */
  function show(diff, instead) {
    fill(body, findings.length > 0 && findingList(findings, diff, edits), diff?.node ?? instead);
    fill(
      totals,
      [
        task.proposal && (findings.length > 0 || !patch) && plural(findings.length, "finding"),
        diff && plural(diff.totals.files, "file"),
      ]
        .filter(Boolean)
        .join(" · "),
      diff && [" · ", diffStat(diff.totals)],
    );
  }

  if (patch) {
    show(new Diff(patch, findings, task.tree_diff?.files ?? []));
  } else if (context?.size) {
    fill(body, loading("Loading the diff…"));
    readBlob(task.task_id, context, signal).then(
      (text) => show(new Diff(text, findings, [])),
      (error) => show(null, el("div", "padded", failure("Could not load the diff", error))),
    );
  } else {
    show(null);
  }
  return card(
    patch ? "Proposed patch" : task.proposal ? "Findings" : "Submitted diff",
    totals,
    body,
  );
}
