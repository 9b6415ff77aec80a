// Puts a commit into a few words, from its own fields alone.

import { label, number, plural, words } from "./format.js";

/** @import { Commit, Job, JobResult, TestCounts } from "./types.js" */

const PLANNERS = ["model_request", "model_reply", "move", "audit"];
const EXECUTORS = ["step_start", "evidence", "egress_request", "programs", "step_result"];

/** @param {Commit} commit The ledger lets only this service sign it. */
export function signerOf({ kind }) {
  if (PLANNERS.includes(kind)) return "planner";
  if (EXECUTORS.includes(kind)) return "executor";
  return kind === "erasure" ? "ledger" : "gateway";
}

/** @param {Partial<TestCounts> | null | undefined} tests */
export function testCounts(tests) {
  return /** @type {const} */ (["passed", "failed", "skipped"])
    .flatMap((state) => (tests?.[state] ? `${number(tests[state])} ${state}` : []))
    .join(", ");
}

/** @param {{ outcome?: string | null, exit_code?: number | null, job?: JobResult | null }} result */
export function endingOf({ outcome, exit_code: exitCode, job }) {
  if (!outcome) return "running";
  if (job?.status) return words(job.status);
  if (outcome !== "exited") return words(outcome);
  return exitCode ? `exit ${exitCode}` : "ok";
}

/** @param {Commit["body"]} move */
function describeMove(move) {
  if (move.call) return move.call.tool;
  if (move.summary) return `summary, keeping ${plural(move.summary.kept_turns ?? 0, "turn")}`;
  return words(
    ["plan", "finish", "unusable", "give_up", "part"].find((decision) => decision in move) ?? "",
  );
}

/** @type {Record<string, string>} */
const TREES = { base: "the base", patched: "the patch", without_fix: "without the fix" };

/** @param {Job} job */
const describeJob = ({ kind, tree }) =>
  `${kind}${kind === "check" ? "" : " for"} ${TREES[tree] ?? words(tree)}`;

/** @param {Commit["body"]} result */
function describeResult(result) {
  const details = [testCounts(result.job?.tests), result.job?.reused_task && "reused"];
  const more = details.filter(Boolean).join(", ");
  return more ? `${endingOf(result)} (${more})` : endingOf(result);
}

/** @param {Commit["body"]} request */
function describeRequest({ purpose, kept_messages: kept, messages }) {
  const count = plural((kept ?? 0) + (messages?.length ?? 0), "message");
  return purpose ? `${words(purpose)}, ${count}` : count;
}

/** @param {Commit["body"]} reply */
function describeReply(reply) {
  const tokens = plural((reply.prompt_tokens ?? 0) + (reply.completion_tokens ?? 0), "token");
  return reply.cached_tokens ? `${tokens} (${number(reply.cached_tokens)} cached)` : tokens;
}

/** @type {Record<string, (body: Commit["body"]) => [string, string?]>} */
const DESCRIPTIONS = {
  submission: (body) => ["Submitted", body.submitter],
  claim: () => ["Claimed"],
  cancellation: (body) => (body.superseded_by ? ["Superseded"] : ["Cancelled", body.cancelled_by]),
  model_request: (body) => ["Model asked", describeRequest(body)],
  model_reply: (body) => ["Model replied", describeReply(body)],
  move: (body) => (body.rework ? ["Sent back", "its checks failed"] : ["Move", describeMove(body)]),
  step_intent: (body) => [`Step ${body.number}`, body.job ? describeJob(body.job) : "intent"],
  step_start: (body) => ["Started", body.backend],
  evidence: (body) => [
    body.on_base ? "Blocked, as on the base" : "Blocked",
    words(body.class ?? ""),
  ],
  programs: (body) => ["Programs", String(body.count ?? "")],
  step_result: (body) => ["Result", describeResult(body)],
  audit: (body) => ["Audit", words(body.verdict ?? "")],
  proposal: (body) => ["Proposal", body.patch_error ? "its patch could not be made" : ""],
  approval: (body) => ["Approved", body.approved_by],
  rejection: (body) => ["Rejected", body.rejected_by],
  publication: () => ["Publishing"],
  publication_result: (body) => ["Publication", body.outcome],
  seal: (body) => ["Sealed", words(body.state ?? "")],
};

/** @param {Commit} commit */
export function describeCommit({ kind, body }) {
  const [name, detail = ""] = DESCRIPTIONS[kind]?.(body ?? {}) ?? [label(kind)];
  return { name, detail };
}
