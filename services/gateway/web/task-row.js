// A task in a list.

import { newBlocks } from "./blocks.js";
import { proofBadge } from "./checks.js";
import { el } from "./dom.js";
import { firstLine, moment, plural, shortId } from "./format.js";
import { icon } from "./icons.js";
import { badge, stateBadge } from "./widgets.js";

/** @import { Destination, Task } from "./types.js" */

/** @param {Task} task */
export const titleOf = (task) => firstLine(task.task) || task.steps[0]?.title || "A command";

/** @param {Task} task */
export const usedNoModel = (task) => task.mode === "mock" || task.mode === "scripted";

/** @param {Destination} destination */
export function shortPlace({ repo, forge, pull_request: pull }) {
  const name = repo.split("/").filter(Boolean).slice(-2).join("/");
  return pull ? `${name} ${forge === "gitlab" ? "!" : "#"}${pull}` : name;
}

/** @param {Task} task */
export const incompleteBadge = (task) =>
  Boolean(task.proposal?.incomplete.length) &&
  badge("warn", task.proposal?.cut_short ? "Incomplete: stopped early" : "Incomplete");

/** @param {Task} task */
export function taskRow(task) {
  const findings = task.proposal?.findings.length ?? 0;
  const blocks = newBlocks(task).length;
  const about = [
    task.chore || "exec",
    task.destination && shortPlace(task.destination),
    usedNoModel(task) && "no model",
  ];
  return el(
    "a",
    { class: "task-row", href: `#/task/${task.task_id}` },
    el(
      "span",
      "what",
      el("strong", "", firstLine(task.proposal?.title ?? "") || titleOf(task)),
      el(
        "small",
        "",
        el("span", "mono", shortId(task.task_id)),
        ` · ${about.filter(Boolean).join(" · ")}`,
      ),
    ),
    el(
      "span",
      "marks",
      proofBadge(task),
      blocks > 0 && badge("bad", icon("blocked"), plural(blocks, "block")),
      findings > 0 && badge("plain", plural(findings, "finding")),
      task.audit?.verdict === "hold" && badge("bad", "Audit hold"),
      task.audit?.verdict === "warn" && badge("warn", "Audit warning"),
      incompleteBadge(task),
      (task.withheld !== "" || Boolean(task.proposal?.held_back.length)) &&
        badge("plain", "Withheld"),
      task.publication?.outcome === "failed" && badge("bad", "Publishing failed"),
      task.publication?.outcome === "published" && badge("good", "Published"),
      task.superseded_by && badge("plain", "Superseded"),
      stateBadge(task.state),
    ),
    el("time", { datetime: task.create_time }, moment(task.create_time)),
  );
}
