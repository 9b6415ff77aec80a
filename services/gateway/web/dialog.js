// Modal dialogs. The browser traps the focus, closes on Escape and gives the focus back.

import { el } from "./dom.js";
import { icon } from "./icons.js";
import { button } from "./widgets.js";

/** @import { Content } from "./dom.js" */

/**
 * @param {string} title
 * @param {Content[]} content
 */
export function openDialog(title, ...content) {
  document.querySelector("dialog")?.close();
  const close = button(icon("close"), () => dialog.close(), "quiet");
  close.ariaLabel = "Close";
  const dialog = el(
    "dialog",
    { "aria-label": title },
    el("header", "", el("h2", "", title), close),
    el("div", "stack padded", ...content),
  );
  dialog.addEventListener("close", () => dialog.remove());
  dialog.addEventListener("mousedown", (event) => {
    if (event.target === dialog) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question
 * @param {string} consequence
 * @param {string} yes
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, yes) {
  const dialog = openDialog(
    question,
    el("p", "", consequence),
    el(
      "div",
      "actions",
      button(yes, () => dialog.close("yes"), "danger"),
      button("Go back", () => dialog.close()),
    ),
  );
  dialog.classList.add("narrow");
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}
