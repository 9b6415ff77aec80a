// The decision on a proposal. Approve sends the digest of the text on the screen, and of no other.

import { post } from "./api.js";
import { newBlocks } from "./blocks.js";
import { proofNotice } from "./checks.js";
import { confirmed } from "./dialog.js";
import { el, fill } from "./dom.js";
import { plural } from "./format.js";
import { icon } from "./icons.js";
import { outgoingText } from "./outgoing.js";
import { mayApprove, mayReadLedger } from "./roles.js";
import { button, card, failure, field, folded, loading, notice, whileBusy } from "./widgets.js";

/**
 * @import { Edits } from "./edits.js"
 * @import { Caller, Preview, Task } from "./types.js"
 */

const TYPING_PAUSE_MS = 250;

/**
 * @param {Task} task
 * @param {Edits} edits
 */
function textEditor({ proposal, tree_diff: treeDiff }, edits) {
  /** @type {(name: "title" | "summary", control: HTMLInputElement | HTMLTextAreaElement) => HTMLElement} */
  const bound = (name, control) => {
    control.name = name;
    control.value = edits.texts[name] ?? proposal?.[name] ?? "";
    control.addEventListener("input", () =>
      edits.change(() => (edits.texts[name] = control.value)),
    );
    return control;
  };
  return folded("Edit the text", () =>
    el(
      "div",
      "stack",
      treeDiff &&
        field(
          "Title",
          bound("title", el("input")),
          "If it is empty, the task's first line is used.",
        ),
      field(
        "Summary",
        bound("summary", el("textarea", { rows: 8 })),
        "Text that you edit is sent unescaped, so its mentions and closing keywords take effect. To drop or reword a finding, use the list above.",
      ),
    ),
  );
}

/** Keeps the preview in step with the edits. */
class LivePreview {
  node = el("div", "stack padded outgoing", loading("Loading what would be sent…"));
  /** @type {{ edits: object, digest: string } | null} Null while the screen is behind the edits. */
  shown = null;
  signatureRequired = false;
  #version = 0;
  #task;
  #edits;
  #changed;

  /**
   * @param {Task} task
   * @param {Edits} edits
   * @param {() => void} changed
   */
  constructor(task, edits, changed) {
    this.#task = task;
    this.#edits = edits;
    this.#changed = changed;
  }

  /** @param {number} delay */
  update(delay) {
    const version = ++this.#version;
    this.shown = null;
    this.node.ariaBusy = "true";
    this.#changed();
    setTimeout(
      () => version === this.#version && this.node.isConnected && this.#load(version),
      delay,
    );
  }

  /** @param {number} version */
  async #load(version) {
    const edits = this.#edits.snapshot();
    try {
      /** @type {Preview} */
      const preview = await post(`/preview/${this.#task.task_id}`, { edits });
      if (version !== this.#version) return;
      fill(this.node, outgoingText(this.#task, preview));
      this.shown = { edits, digest: preview.digest };
      this.signatureRequired = preview.signature_required;
    } catch (error) {
      if (version !== this.#version) return;
      fill(
        this.node,
        failure("Could not preview what would be sent", error, () => this.update(0)),
      );
    }
    this.node.ariaBusy = null;
    this.#changed();
  }
}

/**
 * @param {Task} task
 * @param {() => string} note
 * @param {Element} errors
 * @param {() => void} decided
 */
export function rejectButton(task, note, errors, decided) {
  const reject = button(
    "Reject",
    async () => {
      if (
        !(await confirmed(
          "Reject this proposal?",
          "The task ends, and what it proposed is not proposed again.",
          "Reject it",
        ))
      )
        return;
      await whileBusy(reject, errors, "The proposal was not rejected", () =>
        post(`/reject/${task.task_id}`, { note: note() }).then(decided),
      );
    },
    "danger",
  );
  return reject;
}

/**
 * @param {Task} task
 * @param {LivePreview} preview
 * @param {() => void} decided
 */
function decisionForm(task, preview, decided) {
  /** @type {(name: string, needed: boolean) => HTMLInputElement | null} */
  const checkbox = (name, needed) => (needed ? el("input", { type: "checkbox", name }) : null);
  const blocks = checkbox("acknowledge_blocks", newBlocks(task).length > 0);
  const hold = checkbox("override_hold", task.audit?.verdict === "hold");
  const note = el("textarea", { name: "note", rows: 2, maxlength: 4096 });
  const errors = el("div", "slot");
  const hint = el("small", { role: "status" });
  const send = () =>
    post(`/approve/${task.task_id}`, {
      ...preview.shown,
      note: note.value,
      acknowledge_blocks: blocks?.checked ?? false,
      override_hold: hold?.checked ?? false,
    });
  const approve = button(
    [icon("check"), "Approve and publish"],
    () => whileBusy(approve, errors, "The proposal was not approved", () => send().then(decided)),
    "primary",
  );

  function update() {
    if (preview.signatureRequired) {
      approve.disabled = true;
      const command = el("code", "", `agent-vault approve ${task.task_id} --key FILE`);
      fill(hint, "An approval must be signed with your own key: ", command);
      return;
    }
    const lacking = [
      !preview.shown && "wait for the preview",
      blocks && !blocks.checked && "acknowledge the blocks",
      hold && !hold.checked && "override the hold",
    ].filter(Boolean);
    approve.disabled = lacking.length > 0;
    fill(hint, approve.disabled && `To approve, ${lacking.join(" and ")}.`);
  }

  const node = el(
    "div",
    "stack padded decision",
    proofNotice(task),
    blocks &&
      el(
        "label",
        "check",
        blocks,
        `I have read what this task was blocked from doing (${plural(newBlocks(task).length, "block")}).`,
      ),
    hold &&
      el("label", "check", hold, "I have read the audit agent's concerns, and override its hold."),
    field("Note", note, "Optional. It is recorded in the ledger, and not published."),
    errors,
    el(
      "div",
      "actions",
      approve,
      rejectButton(task, () => note.value, errors, decided),
      hint,
    ),
  );
  node.addEventListener("change", update);
  return { node, update };
}

/**
 * @param {Task} task
 * @param {Caller} caller
 * @param {Edits} edits
 * @param {() => void} decided
 */
export function gateCard(task, caller, edits, decided) {
  const notYours = notice(
    "info",
    "Someone else has to decide",
    el("p", "", "This token cannot approve or reject. That needs the approver or the admin role."),
  );
  if (!mayReadLedger(caller)) return notYours;
  const preview = new LivePreview(task, edits, () => form?.update());
  const form = mayApprove(caller) ? decisionForm(task, preview, decided) : null;
  edits.addEventListener("change", () => preview.update(TYPING_PAUSE_MS));
  preview.update(0);
  return card(
    "Decision",
    el("small", "", "Nothing has been published yet"),
    form && el("div", "editor", textEditor(task, edits)),
    preview.node,
    form?.node ?? el("div", "padded decision", notYours),
  );
}
