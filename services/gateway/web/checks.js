// Whether a patch is proved, and what each check showed. lib/report/checks_text.cc has the same words.

import { testCounts } from "./commit-text.js";
import { el } from "./dom.js";
import { label, number, plural, shortId } from "./format.js";
import { icon } from "./icons.js";
import { lazyList, longText } from "./lazy.js";
import { badge, button, card, notice } from "./widgets.js";

/**
 * @import { Tone } from "./widgets.js"
 * @import { Check, Task, TestCounts, TestList } from "./types.js"
 * @typedef {(step: number) => void} ShowStep
 */

/** @type {Record<string, Tone>} */
export const CHECK_TONES = { passed: "good", failed: "bad", timed_out: "bad", not_run: "plain" };

/** @type {[TestList, string, Tone][]} The bad news comes first. */
const LISTS = [
  ["newly_failing", "Newly failing", "bad"],
  ["no_longer_run", "No longer run", "bad"],
  ["flaky", "Flaky", "warn"],
  ["still_failing", "Still failing", "warn"],
  ["fixed", "Went from failed to passed", "good"],
  ["fail_without_fix", "Passing, and failing without the fix", "good"],
  ["pass_without_fix", "New, but passing without the fix too", "plain"],
  ["newly_passing", "Newly passing", "good"],
];

/**
 * @param {Task} task
 * @returns {[Tone, string]}
 */
function proofMark({ proof, checks, setup_error: setupError }) {
  if (proof?.proved) return ["good", "Proved"];
  if (checks.length === 0 && !setupError) return ["plain", "No checks"];
  return checks.some(({ patched }) => CHECK_TONES[patched] === "bad")
    ? ["bad", "Checks fail"]
    : ["warn", "Not proved"];
}

/** @param {Task} task */
export function proofBadge(task) {
  if (!task.proof) return null;
  const [tone, mark] = proofMark(task);
  return badge(tone, task.proof.proved && icon("verified"), mark);
}

/** @param {Task} task */
export function proofNotice(task) {
  if (!task.proof) return null;
  const { proved, summary } = task.proof;
  const [tone] = proofMark(task);
  const reasons = summary.slice(summary.indexOf(":") + 1).trim();
  return notice(
    tone === "plain" ? "warn" : tone,
    proved ? "This patch is proved" : "This patch is not proved",
    el("p", "prose", reasons.charAt(0).toUpperCase() + reasons.slice(1)),
  );
}

/**
 * @param {string} status
 * @param {TestCounts | null} tests
 * @param {number} step 0 if it has not run.
 * @param {string} title Of that run.
 * @param {ShowStep} showStep
 */
function runCell(status, tests, step, title, showStep) {
  const output = step > 0 && button("Output", () => showStep(step), "link");
  if (output) output.ariaLabel = `The output of ${title}`;
  return el(
    "td",
    "",
    el("div", "run", badge(CHECK_TONES[status] ?? "plain", label(status)), output),
    el("small", "", testCounts(tests)),
  );
}

/**
 * @param {Check} check
 * @param {boolean} hasPatch
 * @param {ShowStep} showStep
 */
function checkRow(check, hasPatch, showStep) {
  const { name, base, patched, without_fix: withoutFix } = check;
  const notes = [
    check.is_flaky && "With the patch, two runs ended differently.",
    base === "passed" &&
      withoutFix !== "not_run" &&
      `Without the fix, the patch's tests ${label(withoutFix).toLowerCase()}.`,
    ...check.notes,
  ];
  return el(
    "tr",
    "",
    el(
      "th",
      { scope: "row" },
      el("strong", "", name),
      el("div", "mono muted", longText(check.command, 200)),
      notes.map((note) => note && el("p", "prose", longText(note, 600))),
    ),
    runCell(base, check.base_tests, check.base_step, `${name} on the base`, showStep),
    hasPatch &&
      runCell(patched, check.patched_tests, check.patched_step, `${name} with the patch`, showStep),
  );
}

/**
 * @param {Check} check
 * @param {TestList} list
 */
function testsIn(check, list) {
  const count = check.counts[list] ?? 0;
  if (list !== "newly_passing" || count > check[list].length) return { names: check[list], count };
  // Other lists say more of these.
  const told = new Set([...check.fixed, ...check.fail_without_fix, ...check.pass_without_fix]);
  const names = check[list].filter((name) => !told.has(name));
  return { names, count: names.length };
}

/**
 * @param {Check} check
 * @param {boolean} isOnly
 * @param {boolean} hasPatch
 */
function testLists(check, isOnly, hasPatch) {
  return LISTS.map(([list, heading, tone]) => {
    const { names, count } = testsIn(check, list);
    if (count === 0) return null;
    const title = list === "still_failing" && !hasPatch ? "Failing" : heading;
    return el(
      "div",
      { class: "tests", "data-list": list },
      el(
        "h3",
        `dotted ${tone}`,
        `${title}${isOnly ? "" : `, in ${check.name}`} (${number(count)})`,
      ),
      lazyList(names, "test", 10, (name) => el("p", "mono", name)).node,
      count > names.length &&
        el("small", "", `The output has ${plural(count - names.length, "more test")}.`),
    );
  });
}

/**
 * @param {Task} task
 * @param {ShowStep} showStep
 */
export function checksCard(task, showStep) {
  const { checks, proof, setup_error: setupError } = task;
  if (!proof && !setupError && !checks.some((check) => check.base_step > 0)) return null;
  const hasPatch = Boolean(proof) || checks.some((check) => check.patched_step > 0);
  const tree = checks.find((check) => check.tree)?.tree;
  const columns = ["Check", "On the base", ...(hasPatch ? ["With the patch"] : [])];
  return card(
    "Checks",
    tree && el("small", "", `Signed by the executor, for the tree ${shortId(tree)}`),
    el(
      "div",
      "stack padded",
      proofNotice(task),
      setupError &&
        notice("bad", "The set-up failed", el("p", "prose", longText(setupError, 1500))),
      checks.length > 0 &&
        el(
          "table",
          "checks",
          el(
            "thead",
            "",
            el(
              "tr",
              "",
              columns.map((column) => el("th", { scope: "col" }, column)),
            ),
          ),
          el(
            "tbody",
            "",
            checks.map((check) => checkRow(check, hasPatch, showStep)),
          ),
        ),
      checks.flatMap((check) => testLists(check, checks.length === 1, hasPatch)),
    ),
  );
}
