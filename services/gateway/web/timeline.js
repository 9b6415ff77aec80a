// What a task's coding agent ran, called and was refused, as it happens.

import { get } from "./api.js";
import { Slot, el } from "./dom.js";
import { plural } from "./format.js";
import { button, card, whileBusy } from "./widgets.js";

/** @import { Task, TimelineEvent } from "./types.js" */

/** @param {TimelineEvent} event */
function row({ kind, time, text, depth }) {
  const indent = kind === "more_programs" ? 1 : Math.min(depth, 3);
  return el(
    "li",
    `event-${kind} depth-${indent}`,
    el("time", { datetime: time }, new Date(time).toLocaleTimeString()),
    el("span", kind === "program" ? "mono" : "", text),
  );
}

export class Timeline {
  #count = new Slot(el("small"));
  #list = el("ol", { class: "timeline", tabindex: 0, "aria-label": "Events" });
  #errors = el("div", "slot");
  #more = button("Show from the start", () => this.#readPage());
  #card = card(
    "Timeline",
    this.#count.node,
    this.#list,
    this.#errors,
    el("div", "padded", this.#more),
  );
  node = el("div", { class: "slot", id: "timeline" });
  /** @type {Task | null} */
  #task = null;
  #shown = "";
  /** @type {string | null} Where the next page begins, while it shows pages from the start. */
  #next = null;

  /** @param {Task} task */
  show(task) {
    this.#task = task;
    if (task.timeline.length === 0) return;
    if (!this.#card.parentNode) this.node.append(this.#card);
    const programs = task.steps.reduce((sum, step) => sum + step.programs, 0);
    this.#count.show(programs, () => `${plural(programs, "program")}, recorded by the kernel`);
    const latest = JSON.stringify(task.timeline);
    if (this.#next !== null || latest === this.#shown) return;
    this.#shown = latest;
    const list = this.#list;
    const wasAtEnd = list.scrollTop + list.clientHeight >= list.scrollHeight - 8;
    list.replaceChildren(...task.timeline.map(row));
    if (wasAtEnd) list.scrollTop = list.scrollHeight;
  }

  #readPage() {
    whileBusy(this.#more, this.#errors, "The timeline could not be read", async () => {
      const page = await get(`/timeline/${this.#task?.task_id}?page_token=${this.#next ?? "0"}`);
      if (this.#next === null) this.#list.replaceChildren();
      this.#list.append(...page.events.map(row));
      this.#next = page.resume_token;
      this.#more.textContent = page.next_page_token ? "Show more" : "Look for new events";
    });
  }
}
