// One commit in full: who signed it, its causes, its body and the content that it names.

import { readBlob } from "./api.js";
import { describeCommit, signerOf } from "./commit-text.js";
import { openDialog } from "./dialog.js";
import { el } from "./dom.js";
import { bytes, number, shortId } from "./format.js";
import { lazyList, longText } from "./lazy.js";
import { button, code, facts, folded, later } from "./widgets.js";

/** @import { BlobRef, Commit } from "./types.js" */

/**
 * @param {unknown} value
 * @param {string} path
 * @returns {{ path: string, blob: BlobRef }[]}
 */
function blobsIn(value, path = "") {
  if (typeof value !== "object" || value === null) return [];
  if ("hash" in value && "size" in value) return [{ path, blob: /** @type {BlobRef} */ (value) }];
  return Object.entries(value).flatMap(([name, member]) =>
    blobsIn(member, path ? `${path}.${name}` : name),
  );
}

/**
 * @param {string} taskId
 * @param {Commit} commit
 * @param {(id: string) => Commit | undefined} find
 */
export function showCommit(taskId, commit, find) {
  const parents = commit.parents.map((id) => {
    const parent = find(id);
    if (!parent) return code(id);
    return button(
      `${describeCommit(parent).name} ${shortId(id)}`,
      () => showCommit(taskId, parent, find),
      "small",
    );
  });
  const blobs = blobsIn(commit.body);
  const contents = lazyList(blobs, "blob", 50, ({ path, blob }) =>
    folded([code(path), el("small", "", bytes(blob.size))], () =>
      later("the content", async () =>
        el("pre", { tabindex: 0 }, longText(await readBlob(taskId, blob))),
      ),
    ),
  );
  openDialog(
    `Commit ${number(commit.position)}: ${commit.kind}`,
    facts([
      ["Id", code(commit.id)],
      ["Time", commit.time],
      ["Signed by", [`The ${signerOf(commit)}, with `, code(commit.author)]],
      ["Parents", parents.length > 0 ? el("div", "actions", parents) : "None"],
    ]),
    blobs.length > 0 && el("div", "", el("h3", "", "Content"), contents.node),
    el(
      "div",
      "",
      el("h3", "", "Body"),
      el("pre", { tabindex: 0 }, longText(JSON.stringify(commit.body, null, 2))),
    ),
  );
}
