// A task's steps, each with its output.

import { readBlob } from "./api.js";
import { CHECK_TONES } from "./checks.js";
import { endingOf, testCounts } from "./commit-text.js";
import { Slot, el, goTo } from "./dom.js";
import { bytes, duration, plural, shortId, words } from "./format.js";
import { icon } from "./icons.js";
import { longText } from "./lazy.js";
import { taskLink } from "./outcome.js";
import { isAtWork } from "./task-feed.js";
import { badge, card, code, empty, facts, later, loading } from "./widgets.js";

/** @import { Block, Output, Step, Task } from "./types.js" */

/**
 * @param {string} text The head and then the tail of a stream.
 * @param {Output} output
 */
function withGap(text, { kept, head_bytes: headBytes, dropped_bytes: dropped }) {
  if (dropped === 0) return longText(text);
  const encoded = new TextEncoder().encode(text);
  // Bytes that were not UTF-8 have changed their length, so the place is not known.
  if (encoded.length !== kept?.size) {
    return [
      el("span", "gap", `${bytes(dropped)} were not kept, after the first ${bytes(headBytes)}`),
      longText(text),
    ];
  }
  const decode = (/** @type {Uint8Array} */ part) =>
    longText(new TextDecoder("utf-8", { ignoreBOM: true }).decode(part));
  return [
    decode(encoded.subarray(0, headBytes)),
    el("span", "gap", `${bytes(dropped)} not kept`),
    decode(encoded.subarray(headBytes)),
  ];
}

/**
 * @param {string} taskId
 * @param {string} name
 * @param {Output | null} output
 */
function stream(taskId, name, output) {
  const kept = output?.kept;
  if (!output || !kept?.size) return null;
  const load = async () =>
    el("pre", { tabindex: 0 }, withGap(await readBlob(taskId, kept), output));
  return el("div", "", el("h3", "", name), later("the output", load));
}

/**
 * @param {string} taskId
 * @param {Step} step
 * @param {boolean} mayRead
 */
function stepBody(taskId, { start, result, error, outcome, job, gap }, mayRead) {
  const usage = result?.usage;
  const about = facts([
    ["Error", error && el("span", "prose", longText(error))],
    ["Record", gap],
    ["Sandbox", start && `${start.backend}, ${start.profile} profile`],
    ["Tests", testCounts(result?.job?.tests)],
    ["Tree", result?.job?.tree && code(result.job.tree)],
    ["Environment", start?.environment && code(shortId(start.environment))],
    [
      "Reused",
      result?.job?.reused_task && ["This repeats a run in task ", taskLink(result.job.reused_task)],
    ],
    ["Egress", start?.egress.join(", ")],
    ["Not enforced", start?.unenforced.join(", ")],
    [
      "Used",
      usage && `${duration(usage.cpu_ms)} of CPU, ${bytes(usage.peak_memory_bytes)} of memory`,
    ],
  ]);
  if (!result) return [about, !outcome && loading("Its output comes when it ends.")];
  if (!mayRead) return [about, el("p", "muted", "This token cannot read a step's output.")];
  const streams = [
    stream(taskId, job ? "Cause" : "Output", result.stdout),
    stream(taskId, job ? "Output" : "Errors", result.stderr),
  ];
  return [about, ...(streams.some(Boolean) ? streams : [el("p", "muted", "It printed nothing.")])];
}

/** @param {Block[]} blocks */
function blocksBadge(blocks) {
  const tone = blocks.every((block) => block.on_base) ? "plain" : "bad";
  return blocks.length > 0 && badge(tone, plural(blocks.length, "block"));
}

/**
 * @param {Step} step
 * @param {Block[]} blocks
 */
function stepSummary(step, blocks) {
  const job = step.result?.job;
  const ending = endingOf({ ...step, job });
  const tone = ending === "ok" ? "good" : ending === "running" ? "info" : "warn";
  return [
    el("span", "ordinal", String(step.number)),
    el("span", "what", el("strong", "", step.title.slice(0, 300)), el("small", "mono", step.tool)),
    blocksBadge(blocks),
    job?.reused_task
      ? el("small", "", "reused")
      : step.result?.usage && el("small", "", duration(step.result.usage.wall_ms)),
    badge(CHECK_TONES[job?.status ?? ""] ?? tone, ending),
  ];
}

/** @type {Record<string, string>} */
const PURPOSES = { base: "Set up the base", agent: "Set up the agent" };

/** @param {Step | undefined} step Jobs in a row that have the same purpose are folded together. */
const purposeOf = (step) => step?.job && (PURPOSES[step.job.tree] ?? "Check the patch");

/**
 * @param {Task} task
 * @param {Step[]} jobs
 */
function jobsSummary(task, jobs) {
  const runs = jobs.filter(({ job, result }) => result?.job?.status && job?.tree !== "without_fix");
  const latest = [...new Map(runs.map(({ job, result }) => [job?.check, result?.job?.status]))];
  const unpassed = latest.filter(([, status]) => status !== "passed");
  const [check = 0, status] = unpassed[0] ?? [];
  const name =
    unpassed.length > 1 ? plural(unpassed.length, "check") : task.checks[check - 1]?.name;
  const running = jobs.find((step) => !step.outcome);
  const numbers = new Set(jobs.map((step) => step.number));
  return [
    el("span", "ordinal", icon("shield")),
    el(
      "span",
      "what",
      el("strong", "", purposeOf(jobs[0])),
      el("small", "", running?.title ?? `${plural(jobs.length, "step")} by the vault`),
    ),
    blocksBadge(task.blocks.filter((block) => numbers.has(block.step))),
    jobs.some((step) => step.outcome && !step.result?.job) && badge("warn", "a step failed"),
    status && badge("bad", `${name} ${unpassed.length > 1 ? "did not pass" : words(status)}`),
    running ? badge("info", "running") : latest.length > 0 && !status && badge("good", "passed"),
  ];
}

export class Steps {
  /** @type {((task: Task) => void)[]} */
  #updates = [];
  /** @type {HTMLDetailsElement[]} */
  #rows = [];
  #list = el("div");
  /** The latest fold of jobs. */
  #jobs = el("details");
  #count = new Slot(el("small"));
  #rest = new Slot();
  node = card("Steps", this.#count.node, this.#list, this.#rest.node);
  #mayRead;

  /** @param {boolean} mayRead */
  constructor(mayRead) {
    this.#mayRead = mayRead;
  }

  /** @param {Task} task */
  show(task) {
    for (let index = this.#rows.length; index < task.steps.length; index += 1) {
      const purpose = purposeOf(task.steps[index]);
      if (purpose && purpose !== purposeOf(task.steps[index - 1])) this.#addFold(index);
      this.#addRow(index, !task.chore && !purpose, purpose ? this.#jobs : this.#list);
    }
    for (const update of this.#updates) update(task);
    this.#count.show(task.steps.length, () => plural(task.steps.length, "step"));
    const planned = isAtWork(task)
      ? task.plan.filter((title) => !task.steps.some((step) => step.title === title))
      : [];
    this.#rest.show([planned, task.steps.length > 0, isAtWork(task)], () => {
      if (planned.length > 0)
        return el("p", "muted padded", "Planned: ", longText(planned.join("; "), 600));
      if (task.steps.length > 0) return null;
      return isAtWork(task)
        ? loading("No step has started yet.")
        : empty("list", "No steps", "Nothing ran in a sandbox.");
    });
  }

  /** @param {number} step Its number. */
  reveal(step) {
    const row = this.#rows[step - 1];
    if (!row) return;
    row.open = true;
    row.closest(".jobs")?.setAttribute("open", "");
    goTo(row);
  }

  /** @param {number} first The index of its first job. */
  #addFold(first) {
    const summary = new Slot(el("summary"));
    const fold = el("details", "step jobs", summary.node);
    this.#jobs = fold;
    this.#list.append(fold);
    this.#updates.push((task) => {
      const jobs = task.steps.slice(first, first + fold.childElementCount - 1);
      summary.show([jobs, task.blocks.length], () => jobsSummary(task, jobs));
    });
  }

  /**
   * @param {number} index
   * @param {boolean} open
   * @param {HTMLElement} parent
   */
  #addRow(index, open, parent) {
    const summary = new Slot(el("summary"));
    const body = new Slot(el("div", "stack"));
    const row = el("details", { class: "step", open }, summary.node, body.node);
    let showBody = () => {};
    row.addEventListener("toggle", () => showBody());
    parent.append(row);
    this.#rows.push(row);
    this.#updates.push((task) => {
      const step = task.steps[index];
      if (!step) return;
      const blocks = task.blocks.filter((block) => block.step === step.number);
      summary.show([step, blocks.length], () => stepSummary(step, blocks));
      showBody = () => body.show(step, () => stepBody(task.task_id, step, this.#mayRead));
      if (row.open) showBody();
    });
  }
}
