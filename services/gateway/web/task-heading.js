// A task's title and facts, and the buttons that act on the whole of it.

import { get, newRequestId, post, request } from "./api.js";
import { proofBadge } from "./checks.js";
import { confirmed } from "./dialog.js";
import { el, fill } from "./dom.js";
import { cost, duration, moment, plural, shortId } from "./format.js";
import { icon } from "./icons.js";
import { longText } from "./lazy.js";
import { taskLink } from "./outcome.js";
import { mayReadLedger, maySubmit } from "./roles.js";
import { isAtWork } from "./task-feed.js";
import { incompleteBadge, shortPlace, titleOf } from "./task-row.js";
import { verdictNotice } from "./verdict.js";
import { badge, button, code, facts, folded, stateBadge, whileBusy } from "./widgets.js";

/**
 * @import { Content } from "./dom.js"
 * @import { Caller, Task } from "./types.js"
 */

/** @type {Record<string, string>} */
const MODES = {
  mock: "Mock mode: no model was used",
  scripted: "Scripted: no model was used",
  own_agent: "The chore's own agent",
};

/** @param {Task} task */
export function taskTitle(task) {
  const mode = task.agent ? `Agent: ${task.agent}` : MODES[task.mode ?? ""];
  const title = titleOf(task);
  return [
    el(
      "p",
      "crumbs",
      el("a", { href: "#/tasks" }, "Tasks"),
      " / ",
      el("span", "mono", task.task_id),
    ),
    el("h1", "", title),
    el(
      "div",
      "actions",
      stateBadge(task.state),
      proofBadge(task),
      incompleteBadge(task),
      mode && badge("plain", mode),
    ),
    task.task.trim() !== "" &&
      task.task.trim() !== title &&
      folded("The whole task", () => el("pre", { tabindex: 0 }, longText(task.task))),
  ];
}

/** @type {Set<string>} The tasks that were submitted on this page with no chore. */
export const withChosenChore = new Set();

/** @param {Task} task */
function choreOf({ task_id: taskId, chore }) {
  if (!withChosenChore.has(taskId)) return chore || "exec";
  return `${chore} (chosen from the task's text; the form's Chore field overrides it)`;
}

/** @param {Task} task */
export function taskFacts(task) {
  const { destination, spent } = task;
  const list = facts([
    ["Chore", choreOf(task)],
    ["Repository", destination && el("span", { title: destination.repo }, shortPlace(destination))],
    ["Commit", task.commit && code(shortId(task.commit))],
    ["Submitted", `${moment(task.create_time)} by ${task.submitter}`],
    ["Working time", spent && spent.time_ms > 0 && duration(spent.time_ms)],
    [
      "Spent",
      spent &&
        spent.tokens > 0 &&
        `${plural(spent.tokens, "token")}, ${task.cost_unknown ? "cost unknown" : cost(spent.cost_micros)}`,
    ],
    ["Rerun of", task.rerun_of && taskLink(task.rerun_of)],
  ]);
  list.className = "fact-row";
  return list;
}

/** @param {string} taskId */
async function downloadReceipt(taskId) {
  const url = URL.createObjectURL(await (await request(`/receipt/${taskId}`)).blob());
  el("a", { href: url, download: `${taskId}.receipt` }).click();
  // The browser reads it after the click has returned.
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * @param {Task} task
 * @param {Caller} caller
 * @param {Element} results Where a verdict or a failure is shown.
 * @param {() => void} changed
 */
export function taskActions(task, caller, results, changed) {
  const id = task.task_id;
  /** @type {(content: Content, failed: string, work: () => Promise<unknown>) => HTMLButtonElement} */
  const action = (content, failed, work) => {
    const node = button(content, () => whileBusy(node, results, failed, work));
    return node;
  };
  const verify = async () =>
    fill(results, verdictNotice(await get(`/verify/${id}`), `agent-vault verify ${shortId(id)}`));
  const rerunId = newRequestId();
  const rerun = async () => {
    location.hash = `#/task/${(await post(`/rerun/${id}`, { request_id: rerunId })).task_id}`;
  };
  const cancel = async () => {
    if (
      await confirmed(
        "Cancel this task?",
        "Its running step is killed. What it has done stays in the ledger.",
        "Cancel it",
      )
    ) {
      await post(`/cancel/${id}`).then(changed);
    }
  };
  return [
    mayReadLedger(caller) &&
      action([icon("verified"), "Verify"], "The task was not verified", verify),
    mayReadLedger(caller) &&
      action([icon("download"), "Receipt"], "The receipt was not downloaded", () =>
        downloadReceipt(id),
      ),
    isAtWork(task) &&
      !task.decision &&
      action([icon("close"), "Cancel"], "The task was not cancelled", cancel),
    !isAtWork(task) &&
      !task.erased &&
      maySubmit(caller) &&
      action([icon("redo"), "Run again"], "The task was not run again", rerun),
  ];
}
