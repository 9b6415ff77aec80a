// Signs in, draws the frame, and shows the view that the address names.

import { TOKEN_KEY, get, messageOf, statusOf } from "./api.js";
import { el, fill, setTitle } from "./dom.js";
import { applyTheme, frame, markCurrent } from "./frame.js";
import { nightView } from "./night.js";
import { mayReadLedger, maySeeTasks } from "./roles.js";
import { redeemLink, signInView } from "./sign-in.js";
import { submitView } from "./submit.js";
import { taskView } from "./task.js";
import { tasksView } from "./tasks.js";
import { code, empty, failure, loading } from "./widgets.js";

/** @import { Caller, Visit } from "./types.js" */

const main = el("main", { tabindex: -1 });
/** @type {Caller | null} */
let caller = null;
let leaving = new AbortController();

function leaveView() {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  return leaving.signal;
}

/**
 * @param {string} path
 * @param {Visit} visit
 */
function viewAt(path, visit) {
  if (!maySeeTasks(visit.caller)) {
    return empty(
      "shield",
      "This token cannot read tasks",
      "An auditor verifies the ledger with ",
      code("agent-vault verify"),
      ".",
    );
  }
  const [, taskId] = /^\/task\/([0-9a-f-]{1,36})$/.exec(path) ?? [];
  if (taskId) return taskView(taskId, visit);
  if (path === "/submit") return submitView(visit);
  if (path === "/tasks") return tasksView(visit);
  if (path === "/") return mayReadLedger(visit.caller) ? nightView(visit) : tasksView(visit);
  setTitle("Not found");
  return empty("info", "There is no such page", el("a", { href: "#/" }, "Go to the first page"));
}

function showView() {
  if (!caller) return;
  const [path, query] = location.hash.slice(1).split("?");
  fill(
    main,
    viewAt(path || "/", { caller, query: new URLSearchParams(query), signal: leaveView() }),
  );
  markCurrent(path || "/");
  scrollTo(0, 0);
}

function signOut() {
  localStorage.removeItem(TOKEN_KEY);
  start();
}

/** @param {string} problem Why the person has to sign in again. */
async function start(problem = "") {
  const signal = leaveView();
  caller = null;
  fill(document.body, el("main", "", loading("Signing in…")));
  const linkProblem = await redeemLink().then(() => "", messageOf);
  if (!localStorage.getItem(TOKEN_KEY)) {
    fill(document.body, signInView(linkProblem || problem, start));
    return;
  }
  try {
    caller = /** @type {Caller} */ (await get("/whoami", signal));
  } catch (error) {
    if (signal.aborted || statusOf(error) === 401) return;
    fill(
      document.body,
      el(
        "main",
        "",
        failure("Could not sign in", error, () => start()),
      ),
    );
    return;
  }
  fill(document.body, frame(caller, main, signOut));
  showView();
}

addEventListener("hashchange", () => {
  if (location.hash.startsWith("#sign-in=")) {
    start();
  } else {
    showView();
    main.focus({ preventScroll: true });
  }
});
addEventListener("token-refused", () => start("The gateway no longer accepts your token."));
// Another tab has signed in or out.
addEventListener("storage", (event) => {
  if (event.key === TOKEN_KEY) start();
});

applyTheme();
start();
