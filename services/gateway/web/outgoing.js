// The exact text that an approval would send, as the gateway previews it.

import { el } from "./dom.js";
import { plural } from "./format.js";
import { code, facts, notice } from "./widgets.js";

/** @import { Preview, Task } from "./types.js" */

/**
 * @param {Task} task
 * @param {Preview} preview
 */
function destinationFacts({ destination, tree_diff: treeDiff }, { outgoing, change }) {
  const request = destination?.forge === "gitlab" ? "merge request" : "pull request";
  const into = destination?.branch ?? "";
  const what = outgoing.branch
    ? [
        "The new branch ",
        code(outgoing.branch),
        ...(destination?.forge ? [`, with a ${request} into `, code(into)] : []),
      ]
    : `A review of ${request} ${destination?.pull_request}, with ${plural(outgoing.comments.length, "line comment")}`;
  return facts([
    ["Destination", code(destination?.repo ?? "")],
    ["Creates", what],
    [outgoing.branch ? "Base commit" : "Reviewed commit", code(change.base)],
    [
      "Resulting tree",
      change.tree && [
        code(change.tree),
        `: the patch above, in ${plural(treeDiff?.files.length ?? 0, "file")}`,
      ],
    ],
  ]);
}

/** @param {Task} task They are repeated here, since a file's own flags may be folded away. */
function flaggedFiles({ tree_diff: treeDiff }) {
  const flagged = (treeDiff?.files ?? []).filter(({ flags }) => flags.length > 0);
  const items = flagged.map(({ path, flags }) => el("li", "", code(path), `: ${flags.join(", ")}`));
  return items.length > 0 && notice("warn", "Easy to miss in the patch", el("ul", "", items));
}

/**
 * @param {Task} task
 * @param {Preview} preview
 */
export function outgoingText(task, preview) {
  const { title, body, comments } = preview.outgoing;
  return [
    destinationFacts(task, preview),
    flaggedFiles(task),
    el(
      "div",
      "",
      el("h3", "", "The exact text that will be sent"),
      el(
        "div",
        "letter",
        title && el("strong", "", title),
        el("div", "prose", body),
        comments.map((comment) =>
          el(
            "div",
            "",
            el("div", "path muted", `${comment.path}:${comment.line}`),
            el("div", "prose", comment.body),
          ),
        ),
      ),
    ),
  ];
}
