// The form for a new task.

import { get, newRequestId, post } from "./api.js";
import { el, fill, setTitle } from "./dom.js";
import { bytes } from "./format.js";
import { maySubmit } from "./roles.js";
import { withChosenChore } from "./task-heading.js";
import { empty, field, later, whileBusy } from "./widgets.js";

/** @import { Agent, Chore, Visit } from "./types.js" */

const MAX_CONTEXT_BYTES = 16 * 2 ** 20;

/** @param {number} size */
function checkSize(size) {
  if (size > MAX_CONTEXT_BYTES)
    throw new Error(`The diff has ${bytes(size)}, which exceeds the limit of 16 MiB.`);
}

/**
 * A file goes as bytes, since it need not be UTF-8.
 * @param {File} file
 * @returns {Promise<string>}
 */
function readBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^.*,/, ""));
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}

/**
 * One way to give the task its input.
 * @typedef {{ name: string, node: HTMLElement, read: () => Promise<object> }} Source
 */

/** @returns {Source} */
function pastedDiff() {
  const text = el("textarea", {
    name: "context",
    class: "mono",
    rows: 10,
    wrap: "off",
    spellcheck: "false",
    placeholder: "diff --git a/app.py b/app.py",
  });
  return {
    name: "Paste a diff",
    node: field("Diff", text, "Optional, and at most 16 MiB."),
    async read() {
      checkSize(new Blob([text.value]).size);
      return { context: text.value };
    },
  };
}

/** @returns {Source} */
function uploadedDiff() {
  const input = el("input", { name: "file", type: "file", required: true });
  return {
    name: "Upload a diff",
    node: field("File", input, "At most 16 MiB. It is sent byte for byte."),
    async read() {
      const [file] = input.files ?? [];
      if (!file) throw new Error("Choose a file.");
      checkSize(file.size);
      return { context_base64: await readBase64(file) };
    },
  };
}

/** @returns {Source} */
function repository() {
  const plain = { spellcheck: "false", autocapitalize: "off" };
  const repo = el("input", {
    ...plain,
    name: "repo",
    required: true,
    placeholder: "https://forge.example.org/acme/app",
  });
  const base = el("input", { ...plain, name: "base" });
  const head = el("input", { ...plain, name: "head" });
  return {
    name: "Repository",
    node: el(
      "div",
      "stack",
      field(
        "Repository or pull request",
        repo,
        "A URL that gateway.toml lists, or an absolute path on the gateway's host.",
      ),
      el(
        "div",
        "pair",
        field("Base", base, "Optional: the branch, tag or commit that the diff starts from."),
        field("Head", head, "Optional: a branch, tag or commit."),
      ),
    ),
    read: async () => ({
      repo: repo.value.trim(),
      base: base.value.trim(),
      head: head.value.trim(),
    }),
  };
}

function sourcePicker() {
  const [first, repo] = [pastedDiff(), repository()];
  const sources = [first, uploadedDiff(), repo];
  const tabs = el("div", { class: "tabs", role: "radiogroup", "aria-label": "What it works on" });
  const panel = el("div", "", first.node);
  let chosen = first;
  const radios = sources.map((source) => {
    const radio = el("input", { type: "radio", name: "source", checked: source === first });
    radio.addEventListener("click", () => {
      chosen = source;
      fill(panel, source.node);
    });
    tabs.append(el("label", "", radio, source.name));
    return radio;
  });
  return {
    nodes: [tabs, panel],
    read: () => chosen.read(),
    chooseRepository: () => radios[sources.indexOf(repo)]?.click(),
  };
}

/**
 * @param {Chore[]} chores
 * @param {Agent[]} agents Those that are installed.
 * @param {AbortSignal} signal
 */
function form(chores, agents, signal) {
  const task = el("textarea", {
    name: "task",
    rows: 3,
    required: true,
    placeholder: "Review this change for vulnerabilities",
  });
  const chore = el(
    "select",
    { name: "chore" },
    el("option", { value: "" }, "Choose from the task's text"),
    chores
      .filter((each) => !each.sets_up)
      .map(({ name, description }) =>
        el("option", { value: name }, description ? `${name}: ${description}` : name),
      ),
  );
  const agent = el(
    "select",
    { name: "agent" },
    el("option", { value: "" }, "The vault's own"),
    agents.map(({ name, version }) => el("option", { value: name }, `${name} ${version}`)),
  );
  const source = sourcePicker();
  const errors = el("div", "slot");
  const send = el("button", "button primary", "Submit task");
  const node = el(
    "form",
    "card stack padded",
    field("Task", task, "What to do, in plain words."),
    field("Chore", chore, "The chore sets the agent's tools and limits."),
    agents.length > 0 &&
      field("Agent", agent, "A coding agent does the chore fix, unless you choose another."),
    source.nodes,
    errors,
    el("div", "actions", send),
  );
  chore.addEventListener("change", () => {
    if (chores.find(({ name }) => name === chore.value)?.needs_repo) source.chooseRepository();
  });
  agent.addEventListener("change", () => agent.value && source.chooseRepository());

  // Sending the same form again, after a lost answer, makes no second task.
  let requestId = newRequestId();
  node.addEventListener("input", () => (requestId = newRequestId()));
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    whileBusy(send, errors, "The task was not submitted", async () => {
      const body = {
        task: task.value,
        chore: chore.value,
        agent: agent.value,
        request_id: requestId,
        ...(await source.read()),
      };
      const { task_id: taskId } = await post("/submit", body);
      if (!body.chore && !body.agent) withChosenChore.add(taskId);
      if (!signal.aborted) location.hash = `#/task/${taskId}`;
    });
  });
  return node;
}

/** @param {Visit} visit */
export function submitView({ caller, signal }) {
  setTitle("Submit");
  if (!maySubmit(caller))
    return empty(
      "shield",
      "This token cannot submit tasks",
      "That needs the submitter or the admin role.",
    );
  return el(
    "div",
    "stack column",
    el(
      "div",
      "heading",
      el(
        "div",
        "",
        el("h1", "", "Submit a task"),
        el(
          "p",
          "muted",
          "It runs in a sandbox, and nothing is published until someone approves it.",
        ),
      ),
    ),
    later("the chores", async () => {
      /** @type {[{ chores: Chore[] }, { agents: { installed: Agent | null }[] }]} */
      const [{ chores }, { agents }] = await Promise.all([
        get("/catalog", signal),
        get("/agents", signal),
      ]);
      return form(
        chores,
        agents.flatMap(({ installed }) => installed ?? []),
        signal,
      );
    }),
  );
}
