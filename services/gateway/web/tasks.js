// Every task, newest first, a page at a time.

import { get } from "./api.js";
import { el, setTitle } from "./dom.js";
import { label, moment } from "./format.js";
import { icon } from "./icons.js";
import { maySubmit } from "./roles.js";
import { taskRow } from "./task-row.js";
import { STATE_TONES, empty, later } from "./widgets.js";

/** @import { Task, Visit } from "./types.js" */

const PAGE_SIZE = "25";

/** @param {Record<string, string>} fields Empty ones are left out. */
const queryOf = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value));

/** @param {Visit} visit */
export function tasksView({ caller, query, signal }) {
  setTitle("Tasks");
  const [state = "", since = "", pageToken = ""] = ["state", "since", "page_token"].map(
    (name) => query.get(name) ?? "",
  );
  /** @param {Record<string, string>} changes */
  const address = (changes) => `#/tasks?${queryOf({ state, since, ...changes })}`;

  const filters = ["", ...Object.keys(STATE_TONES)].map((name) =>
    el(
      "a",
      { href: address({ state: name }), "aria-current": name === state && "true" },
      label(name || "all"),
    ),
  );

  async function load() {
    const fields = queryOf({
      brief: "true",
      page_size: PAGE_SIZE,
      state,
      since,
      page_token: pageToken,
    });
    /** @type {{ tasks: Task[], next_page_token: string }} */
    const { tasks, next_page_token: next } = await get(`/tasks?${fields}`, signal);
    const nothing =
      state || since || pageToken || next
        ? empty("list", "No tasks here", next ? "There may be older ones." : "Try another filter.")
        : empty("list", "No tasks yet", "Hand an agent a chore, and its work will be listed here.");
    return [
      el("div", "card", tasks.length > 0 ? tasks.map(taskRow) : nothing),
      el(
        "div",
        "actions centred",
        pageToken && el("a", { class: "button", href: address({}) }, icon("left"), "Newest"),
        next &&
          el("a", { class: "button", href: address({ page_token: next }) }, "Older", icon("right")),
      ),
    ];
  }

  return [
    el(
      "div",
      "heading",
      el(
        "div",
        "",
        el("h1", "", "Tasks"),
        el(
          "p",
          "muted",
          since
            ? [
                `Since ${moment(since)}. `,
                el("a", { href: address({ since: "" }) }, "Show older ones too"),
              ]
            : "Newest first",
        ),
      ),
      maySubmit(caller) &&
        el("a", { class: "button primary", href: "#/submit" }, icon("plus"), "New task"),
    ),
    el("nav", { class: "tabs", "aria-label": "State" }, filters),
    later("the tasks", load),
  ];
}
