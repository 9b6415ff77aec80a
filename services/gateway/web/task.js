// The view of one task, which keeps itself up to date.

import { isTransient, messageOf, statusOf } from "./api.js";
import { Blocks, newBlocks } from "./blocks.js";
import { changesCard } from "./changes.js";
import { checksCard } from "./checks.js";
import { Slot, el, goTo, setTitle } from "./dom.js";
import { Edits } from "./edits.js";
import { gateCard } from "./gate.js";
import { icon } from "./icons.js";
import { outcomeNotices } from "./outcome.js";
import { proposalCard } from "./proposal.js";
import { mayApprove, mayReadLedger } from "./roles.js";
import { Steps } from "./steps.js";
import { TaskFeed, isAtWork } from "./task-feed.js";
import { taskActions, taskFacts, taskTitle } from "./task-heading.js";
import { titleOf } from "./task-row.js";
import { Timeline } from "./timeline.js";
import { Trail } from "./trail.js";
import { button, empty, failure, loading, notice } from "./widgets.js";

/** @import { BlobRef, Task, Visit } from "./types.js" */

/** @param {unknown} error */
function troubleNotice(error) {
  if (isTransient(error))
    return notice(
      "warn",
      "This page is not up to date; trying again",
      el("p", "", messageOf(error)),
    );
  if (statusOf(error) === 404)
    return empty("list", "There is no such task", el("a", { href: "#/tasks" }, "See all tasks"));
  return failure("Could not load the task", error, () => location.reload());
}

/**
 * @param {string} id Or any unique prefix.
 * @param {Visit} visit
 */
export function taskView(id, { caller, signal }) {
  setTitle("Task");
  const trail = mayReadLedger(caller) ? new Trail(id) : null;
  const blocks = new Blocks(trail && ((commit) => trail.open(commit)));
  const steps = new Steps(trail !== null);
  const timeline = new Timeline();
  const edits = new Edits();
  const [trouble, about, outcome, proposal, changes, gate] = [
    new Slot(),
    new Slot(),
    new Slot(),
    new Slot(),
    new Slot(),
    new Slot(),
  ];
  const checks = new Slot();
  const title = new Slot(el("div", "title"));
  const actions = new Slot(el("div", "actions"));
  const results = el("div", { class: "slot", id: "verdict" });
  const wait = loading("Loading the task…");
  const page = el(
    "div",
    { class: "slot", hidden: true },
    el("div", "heading", title.node, actions.node),
    about.node,
    results,
    outcome.node,
    el(
      "div",
      "task-columns",
      el("div", "stack", checks.node, blocks.node, proposal.node, timeline.node, steps.node),
      trail?.node,
    ),
    changes.node,
    gate.node,
  );
  /** @type {Task | null} */
  let latest = null;
  /** @type {BlobRef | null | undefined} Undefined until the trail has shown the submission. */
  let context = trail ? undefined : null;

  const changed = () => {
    feed.refresh();
    scrollTo(0, 0);
    title.node.closest("main")?.focus({ preventScroll: true });
  };

  /** @param {Task} task */
  function show(task) {
    const { state, decision, erased, receipt_hash: proposed } = task;
    const undecided = state === "awaiting_approval" && !decision;
    const editable = undecided && mayApprove(caller);
    setTitle(titleOf(task));
    wait.remove();
    page.hidden = false;
    title.show([titleOf(task), state, task.mode, task.proof], () => taskTitle(task));
    about.show([task.spent, erased], () => taskFacts(task));
    actions.show([isAtWork(task), undecided, erased], () => [
      ...taskActions(task, caller, results, changed),
      editable &&
        button(
          [icon("down"), "Review and decide"],
          () =>
            goTo(
              changes.node.querySelector("section") ?? gate.node.querySelector("section") ?? page,
            ),
          "primary",
        ),
    ]);
    outcome.show(
      [state, task.waiting, task.withheld, task.superseded_by, erased, decision, task.publication],
      () => outcomeNotices(task, caller, changed),
    );
    checks.show([task.checks, task.proof, task.setup_error], () =>
      checksCard(task, (step) => steps.reveal(step)),
    );
    blocks.show(task);
    steps.show(task);
    timeline.show(task);
    proposal.show(
      [proposed, erased],
      () => task.proposal && proposalCard(task.proposal, task.audit),
    );
    if (context === undefined) return;
    const reviewed = context;
    const ready = Boolean(proposed) || !isAtWork(task);
    changes.show(
      [ready, proposed, editable, erased],
      () => ready && changesCard(task, reviewed, editable ? edits : null, signal),
    );
    // Evidence can come late, and then has to be acknowledged afresh.
    gate.show(
      undecided && newBlocks(task).length,
      () => undecided && gateCard(task, caller, edits, changed),
    );
  }

  const feed = new TaskFeed(
    id,
    {
      commits(commits) {
        trail?.add(commits);
        if (commits[0]?.kind !== "submission") return;
        context = commits[0].body.context ?? null;
        if (latest) show(latest);
      },
      task(task) {
        latest = task;
        show(task);
      },
      trouble(error) {
        if (error) wait.remove();
        trouble.show(error ? messageOf(error) : null, () => Boolean(error) && troubleNotice(error));
      },
    },
    signal,
  );
  if (trail) feed.followTrail();
  else feed.followStatus();
  return [trouble.node, wait, page];
}
