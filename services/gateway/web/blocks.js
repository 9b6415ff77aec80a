// The red boxes: what a step tried, and what stopped it.

import { Slot, el, fill } from "./dom.js";
import { label, plural, shortId, words } from "./format.js";
import { icon } from "./icons.js";
import { LazyList, lazyList, longText } from "./lazy.js";
import { button, code, facts, folded, notice } from "./widgets.js";

/** @import { Block, Task } from "./types.js" */

const BATCH = 20;

/** @type {Record<string, string>} */
const STOPPERS = { kernel: "the sandbox", proxy: "the egress proxy", policy: "the policy" };

/** @param {Task} task Those that the base's own checks do not cause, which need acknowledging. */
export const newBlocks = (task) => task.blocks.filter((block) => !block.on_base);

/**
 * @param {Block} block
 * @param {((id: string) => void) | null} showCommit
 */
function blockBox(block, showCommit) {
  const times = block.count > 1 ? `, ${plural(block.count, "time")}` : "";
  const evidence = `Evidence ${shortId(block.commit)}`;
  return [
    icon("blocked"),
    el(
      "div",
      "",
      el(
        "strong",
        "",
        `Blocked: ${block.on_base ? "a step" : "the agent"} tried to ${block.action} `,
        el("code", "", longText(block.target, 400)),
      ),
      el(
        "p",
        "",
        `${label(block.class)} in step ${block.step}. Stopped by ${STOPPERS[block.source] ?? block.source}${times}.`,
      ),
      facts([
        ["Detail", longText(block.detail, 600)],
        ["Call", block.call && code(block.call)],
        ["Process", block.process && el("code", "", longText(block.process, 160))],
        ["To allow it", block.remedy && code(block.remedy)],
      ]),
    ),
    showCommit
      ? button(evidence, () => showCommit(block.commit), "small")
      : el("small", "", evidence),
  ];
}

/**
 * @param {Block[]} blocks
 * @param {((id: string) => void) | null} showCommit
 */
function basesOwn(blocks, showCommit) {
  if (blocks.length === 0) return null;
  const draw = () => {
    const list = lazyList(blocks, "block", BATCH, (block) =>
      el("div", "notice plain", blockBox(block, showCommit)),
    );
    list.node.classList.add("stack");
    return list.node;
  };
  return notice(
    "plain",
    `${plural(blocks.length, "block")} of the repository's own`,
    el("p", "muted", "The base's checks make the same attempts, so no acknowledgement is needed."),
    folded("Show the attempts", draw),
  );
}

/** @param {Task} task */
function unsignedAttempts(task) {
  const items = task.steps.flatMap((step) =>
    Object.entries(step.result?.dropped ?? {}).map(([name, count]) =>
      el("li", "", `${plural(count, "more attempt")} of ${words(name)} in step ${step.number}`),
    ),
  );
  return (
    items.length > 0 &&
    notice(
      "bad",
      "More attempts were blocked, and only their number was recorded",
      el("ul", "", items),
    )
  );
}

export class Blocks {
  #list = el("div", "slot");
  #counted = new Slot();
  #own = new Slot();
  node = el("div", { class: "slot", id: "blocks" }, this.#list, this.#counted.node, this.#own.node);
  /** @type {Map<number, Slot>} The boxes that have been drawn. */
  #boxes = new Map();
  /** @type {Block[]} */
  #blocks = [];
  #showCommit;

  /** @param {((id: string) => void) | null} showCommit */
  constructor(showCommit) {
    this.#showCommit = showCommit;
  }

  /** @param {Task} task */
  show(task) {
    const blocks = newBlocks(task);
    const grown = blocks.length > this.#blocks.length;
    this.#blocks = blocks;
    for (const index of this.#boxes.keys()) this.#box(index);
    if (grown) {
      const list = new LazyList({
        count: blocks.length,
        batch: Math.max(BATCH, this.#boxes.size),
        draw: (index) => this.#box(index),
        describe: (start, end) => plural(end - start, "block"),
      });
      list.node.classList.add("stack");
      fill(this.#list, list.node);
    }
    const own = task.blocks.filter((block) => block.on_base);
    this.#own.show(own, () => basesOwn(own, this.#showCommit));
    this.#counted.show(
      task.steps.map((step) => step.result?.dropped),
      () => unsignedAttempts(task),
    );
  }

  /** @param {number} index */
  #box(index) {
    const block = /** @type {Block} */ (this.#blocks[index]);
    const box =
      this.#boxes.get(index) ?? new Slot(el("div", { class: "notice bad block", role: "alert" }));
    this.#boxes.set(index, box);
    box.show(block, () => blockBox(block, this.#showCommit));
    return box.node;
  }
}
