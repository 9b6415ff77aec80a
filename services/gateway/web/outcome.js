// What has become of a task: why it waits or failed, who decided, and what was published.

import { post } from "./api.js";
import { el } from "./dom.js";
import { moment, shortId } from "./format.js";
import { rejectButton } from "./gate.js";
import { longText } from "./lazy.js";
import { mayApprove } from "./roles.js";
import { button, code, loading, notice, whileBusy } from "./widgets.js";

/** @import { Caller, Task } from "./types.js" */

/** @param {string} text */
const paragraph = (text) => el("p", "prose", longText(text, 3000));

/** @param {string} id */
export const taskLink = (id) =>
  el("a", { class: "mono", href: `#/task/${encodeURIComponent(id)}` }, shortId(id));

/**
 * The page's only link to elsewhere. The gateway made this URL, from the signed destination.
 * @param {string} detail
 */
function publishedAt(detail) {
  if (!/^https?:\/\/[!-~]+$/.test(detail)) return `It is ${detail}.`;
  return el("a", { href: detail, target: "_blank", rel: "noopener noreferrer" }, detail);
}

/** @param {NonNullable<Task["decision"]>} decision */
function decisionLines({ approved, by, signed_by: signedBy, note, time }) {
  const proof = signedBy ? `signed by ${signedBy}` : "attested by the gateway";
  return [
    el(
      "p",
      "muted",
      `${approved ? "Approved" : "Rejected"} by ${by} on ${moment(time)}, ${proof}.`,
    ),
    note && el("blockquote", "prose", note),
  ];
}

/**
 * @param {Task} task
 * @param {Caller} caller
 * @param {() => void} changed
 */
function retryControls(task, caller, changed) {
  if (task.state !== "awaiting_approval") return null;
  if (!mayApprove(caller))
    return el("p", "", "The approval stands, and an approver can try again.");
  const errors = el("div", "slot");
  const send = () => post(`/retry-publication/${task.task_id}`).then(changed);
  const retry = button(
    "Retry publishing",
    () => whileBusy(retry, errors, "Publishing was not retried", send),
    "primary",
  );
  return el(
    "div",
    "stack",
    el(
      "div",
      "actions",
      retry,
      rejectButton(task, () => "", errors, changed),
      el("small", "", "The approval stands."),
    ),
    errors,
  );
}

/**
 * @param {Task} task
 * @param {Caller} caller
 * @param {() => void} changed
 */
function publicationNotice(task, caller, changed) {
  if (!task.decision) return null;
  const decided = decisionLines(task.decision);
  if (!task.decision.approved) return notice("plain", "Rejected", decided);
  const { outcome, detail = "", commit } = task.publication ?? {};
  switch (outcome) {
    case "published":
      return notice(
        "good",
        "Published",
        el("p", "", publishedAt(detail), commit && [" Commit ", code(shortId(commit)), "."]),
        decided,
      );
    case "duplicate":
      return notice(
        "info",
        "Not sent: that commit already has this review",
        paragraph(detail),
        decided,
      );
    case "stale":
      return notice("warn", "Not sent: the review is stale", paragraph(detail), decided);
    case "failed":
      return notice(
        "bad",
        "Publishing failed",
        paragraph(detail),
        decided,
        retryControls(task, caller, changed),
      );
    default:
      return notice("info", "Approved", !task.end_time && loading("Publishing…"), decided);
  }
}

/**
 * @param {Task} task
 * @param {Caller} caller
 * @param {() => void} changed
 */
export function outcomeNotices(task, caller, changed) {
  return [
    task.waiting && notice("info", "Waiting", paragraph(task.waiting)),
    task.error &&
      notice(
        task.state === "failed" ? "bad" : "plain",
        task.state === "failed" ? "The task failed" : "The task ended",
        paragraph(task.error),
      ),
    task.superseded_by &&
      notice(
        "info",
        "Superseded",
        el("p", "", "The proposal of task ", taskLink(task.superseded_by), " replaces this one."),
      ),
    task.withheld && notice("warn", "This proposal cannot be published", paragraph(task.withheld)),
    task.erased &&
      notice(
        "plain",
        "Some or all of this task's content was erased",
        el("p", "muted", "The ledger records the erasure, and the signatures still verify."),
      ),
    publicationNotice(task, caller, changed),
  ];
}
