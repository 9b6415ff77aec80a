// The bar above every view: where to go, the theme, and who is signed in.

import { el } from "./dom.js";
import { words } from "./format.js";
import { icon } from "./icons.js";
import { mayReadLedger, maySeeTasks, maySubmit } from "./roles.js";
import { button } from "./widgets.js";

/** @import { Caller } from "./types.js" */

const THEME_KEY = "agent-vault-theme";

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark";
  // Switching back means following the system again.
  if (next === system) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, next);
  applyTheme();
}

export const logo = () => el("img", { src: "/web/logo.svg", alt: "", width: 28, height: 28 });

/** @param {string} path */
export function markCurrent(path) {
  const section = `#${path.startsWith("/task") ? "/tasks" : path}`;
  for (const link of document.querySelectorAll(".bar nav a")) {
    link.ariaCurrent = link.getAttribute("href") === section ? "page" : null;
  }
}

/**
 * @param {Caller} caller
 * @param {HTMLElement} main
 * @param {() => void} signOut
 */
export function frame(caller, main, signOut) {
  const theme = button(icon("theme"), switchTheme, "quiet");
  theme.ariaLabel = theme.title = "Switch between light and dark";
  const links = el(
    "nav",
    { "aria-label": "Main" },
    mayReadLedger(caller) && el("a", { href: "#/" }, icon("moon"), "Last night"),
    maySeeTasks(caller) && el("a", { href: "#/tasks" }, icon("list"), "Tasks"),
    maySubmit(caller) && el("a", { href: "#/submit" }, icon("plus"), "Submit"),
  );
  const account = el(
    "div",
    "account",
    el(
      "span",
      "who",
      el("strong", "", caller.name),
      el("small", "", caller.roles.map(words).join(", ")),
    ),
    theme,
    button("Sign out", signOut, "quiet"),
  );
  return [
    button("Skip to the content", () => main.focus(), "skip"),
    el(
      "header",
      "bar",
      el("div", "", el("a", { class: "brand", href: "#/" }, logo(), "Agent Vault"), links, account),
    ),
    main,
  ];
}
