// A task's steps, each with its output.

import { readBlob } from "./api.js";
import { endingOf } from "./commit-text.js";
import { Slot, el } from "./dom.js";
import { bytes, duration, plural } from "./format.js";
import { longText } from "./lazy.js";
import { isAtWork } from "./task-feed.js";
import { badge, card, empty, facts, later, loading } from "./widgets.js";

/** @import { Output, Step, Task } from "./types.js" */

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
function stepBody(taskId, { start, result, error, outcome }, mayRead) {
  const usage = result?.usage;
  const about = facts([
    ["Error", error && el("span", "prose", longText(error))],
    ["Sandbox", start && `${start.backend}, ${start.profile} profile`],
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
    stream(taskId, "Output", result.stdout),
    stream(taskId, "Errors", result.stderr),
  ];
  return [about, ...(streams.some(Boolean) ? streams : [el("p", "muted", "It printed nothing.")])];
}

/**
 * @param {Step} step
 * @param {number} blocks
 */
function stepSummary(step, blocks) {
  const ending = endingOf(step);
  return [
    el("span", "ordinal", String(step.number)),
    el("span", "what", el("strong", "", step.title.slice(0, 300)), el("small", "mono", step.tool)),
    blocks > 0 && badge("bad", plural(blocks, "block")),
    step.result?.usage && el("small", "", duration(step.result.usage.wall_ms)),
    badge(ending === "ok" ? "good" : ending === "running" ? "info" : "warn", ending),
  ];
}

export class Steps {
  /** @type {((task: Task) => void)[]} */
  #updates = [];
  #list = el("div");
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
    while (this.#updates.length < task.steps.length)
      this.#addRow(this.#updates.length, !task.chore);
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

  /**
   * @param {number} index
   * @param {boolean} open
   */
  #addRow(index, open) {
    const summary = new Slot(el("summary"));
    const body = new Slot(el("div", "stack"));
    const row = el("details", { class: "step", open }, summary.node, body.node);
    let showBody = () => {};
    row.addEventListener("toggle", () => showBody());
    this.#list.append(row);
    this.#updates.push((task) => {
      const step = task.steps[index];
      if (!step) return;
      const blocks = task.blocks.filter((block) => block.step === step.number).length;
      summary.show([step, blocks], () => stepSummary(step, blocks));
      showBody = () => body.show(step, () => stepBody(task.task_id, step, this.#mayRead));
      if (row.open) showBody();
    });
  }
}
