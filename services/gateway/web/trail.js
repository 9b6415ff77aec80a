// The audit trail: a row for each commit, beside the DAG, which has a lane for each service.

import { showCommit } from "./commit-dialog.js";
import { describeCommit, signerOf } from "./commit-text.js";
import { el, fill, svg } from "./dom.js";
import { clock, plural } from "./format.js";
import { card, loading } from "./widgets.js";

/** @import { Commit } from "./types.js" */

// As in task.css.
const ROW_HEIGHT = 30;
const LANE_WIDTH = 24;
const LANES = ["gateway", "planner", "executor"];

/** @typedef {{ commit: Commit, x: number, y: number }} Point */

/**
 * An edge that passes other rows runs between the lanes, so that it touches none of their commits.
 * @param {Point} from
 * @param {Point} to
 */
function edgePath(from, to) {
  /** @type {(x1: number, y1: number, x2: number) => string} One row down. */
  const bend = (x1, y1, x2) =>
    `C${x1} ${y1 + ROW_HEIGHT * 0.6} ${x2} ${y1 + ROW_HEIGHT * 0.4} ${x2} ${y1 + ROW_HEIGHT}`;
  const start = `M${from.x} ${from.y}`;
  if (to.y - from.y <= ROW_HEIGHT) return start + bend(from.x, from.y, to.x);
  const track = to.x + (from.x > to.x ? LANE_WIDTH : -LANE_WIDTH) / 2;
  return `${start}${bend(from.x, from.y, track)}V${to.y - ROW_HEIGHT}${bend(track, to.y - ROW_HEIGHT, to.x)}`;
}

export class Trail {
  /** @type {Map<string, Point>} */
  #points = new Map();
  #edges = svg("g", { class: "edges" });
  #graph = svg(
    "svg",
    { class: "dag", width: (LANES.length + 1) * LANE_WIDTH, height: 0, "aria-hidden": "true" },
    this.#edges,
  );
  #rows = el("div");
  #wait = loading("Loading the trail…");
  #scroller = el("div", "trail", this.#wait, this.#graph, this.#rows);
  #count = el("small", { role: "status" });
  #following = true;
  #taskId;

  /** @param {string} taskId */
  constructor(taskId) {
    this.#taskId = taskId;
    const legend = LANES.map((lane) =>
      el("li", "", el("span", { class: "swatch", "data-signer": lane }), lane),
    );
    this.node = card(
      "Audit trail",
      this.#count,
      this.#scroller,
      el("ul", "legend", el("li", "", "Signed by"), legend),
    );
    // The first commits may come while the view is hidden, and cannot scroll.
    new ResizeObserver(() => this.#follow()).observe(this.#scroller);
    this.#rows.addEventListener("keydown", (event) => this.#moveFocus(event));
    this.#scroller.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
      this.#following = scrollHeight - scrollTop - clientHeight < ROW_HEIGHT;
    });
  }

  /** @param {Commit[]} commits */
  add(commits) {
    if (commits.length === 0) return;
    this.#wait.remove();
    for (const commit of commits) this.#draw(commit);
    this.#graph.setAttribute("height", String(this.#points.size * ROW_HEIGHT));
    const sealed = commits.some((commit) => commit.kind === "seal");
    fill(
      this.#count,
      el("span", sealed ? "" : "dotted good", sealed ? "Sealed" : "Live"),
      ` · ${plural(this.#points.size, "commit")}`,
    );
    this.#follow();
  }

  /** Keeps the newest commit in sight, unless the person has scrolled away. */
  #follow() {
    if (this.#following) this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }

  /** @param {string} id */
  open(id) {
    const find = (/** @type {string} */ wanted) => this.#points.get(wanted)?.commit;
    const commit = find(id);
    if (commit) showCommit(this.#taskId, commit, find);
  }

  /** @param {Commit} commit */
  #draw(commit) {
    const signer = signerOf(commit);
    const index = this.#points.size;
    const point = {
      commit,
      x: (Math.max(LANES.indexOf(signer), 0) + 1) * LANE_WIDTH,
      y: (index + 0.5) * ROW_HEIGHT,
    };
    this.#points.set(commit.id, point);

    const parents = commit.parents.flatMap((id) => this.#points.get(id) ?? []);
    const edges = svg("path", { d: parents.map((parent) => edgePath(parent, point)).join("") });
    const isBasesOwn = Boolean(commit.body?.on_base);
    const marks = {
      "data-kind": isBasesOwn ? "base_evidence" : commit.kind,
      "data-signer": signer,
    };
    const dot = svg("circle", {
      ...marks,
      cx: point.x,
      cy: point.y,
      r: commit.kind === "evidence" ? 7 : 6,
    });
    const { name, detail } = describeCommit(commit);
    const row = el(
      "button",
      { ...marks, class: "commit", type: "button", tabindex: index === 0 ? 0 : -1 },
      el("strong", "", name),
      el("span", "", detail),
      el("time", { datetime: commit.time }, clock(commit.time)),
    );
    for (const target of [row, dot]) target.addEventListener("click", () => this.open(commit.id));
    for (const type of ["pointerenter", "focus"])
      row.addEventListener(type, () => edges.classList.add("lit"));
    for (const type of ["pointerleave", "blur"])
      row.addEventListener(type, () => edges.classList.remove("lit"));
    this.#edges.append(edges);
    this.#graph.append(dot);
    this.#rows.append(row);
  }

  /**
   * The trail is one stop for Tab, however long it is.
   * @param {KeyboardEvent} event
   */
  #moveFocus(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = {
      ArrowDown: row.nextElementSibling,
      ArrowUp: row.previousElementSibling,
      Home: this.#rows.firstElementChild,
      End: this.#rows.lastElementChild,
    }[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    this.#rows.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    next.tabIndex = 0;
    next.focus();
  }
}
