// What a verification concluded, and whose word that is.

import { el } from "./dom.js";
import { number, plural, words } from "./format.js";
import { code, notice } from "./widgets.js";

/** @import { Verdict } from "./types.js" */

/**
 * @param {Verdict} verdict
 * @param {string} command Checks the same without the gateway.
 */
export function verdictNotice(verdict, command) {
  const whoseWord = ["This is the gateway's word. To check it yourself, run ", code(command), "."];
  if (!verdict.ok) {
    const { kind, position = null, reason = "" } = verdict.fault ?? {};
    const where = position === null ? "" : ` at position ${number(position)}`;
    return notice(
      "bad",
      "The record does not verify",
      el("p", "prose", `${words(kind ?? "fault")}${where}: ${reason}`),
      el("p", "muted", whoseWord),
    );
  }
  const erased =
    verdict.blobs_erased > 0
      ? ` ${plural(verdict.blobs_erased, "blob")} erased on the record.`
      : "";
  const caveats = verdict.caveats.map((caveat) => el("li", "", caveat));
  const blobs = verdict.blobs > 0 ? ` and ${plural(verdict.blobs, "blob")}` : "";
  return notice(
    "good",
    `The record holds: ${plural(verdict.commits, "commit")}${blobs} verified`,
    el("p", "muted", whoseWord, erased),
    caveats.length > 0 &&
      el("details", "", el("summary", "", "What this check could not show"), el("ul", "", caveats)),
  );
}
