// What a verification concluded, and who reported it.

import { el } from "./dom.js";
import { number, plural, words } from "./format.js";
import { code, notice } from "./widgets.js";

/** @import { Verdict } from "./types.js" */

/**
 * @param {Verdict} verdict
 * @param {string} command Checks the same without the gateway.
 */
export function verdictNotice(verdict, command) {
  const disclaimer = [
    "The gateway reported this result. To check it yourself, run ",
    code(command),
    ".",
  ];
  if (!verdict.ok) {
    const { kind, position = null, reason = "" } = verdict.fault ?? {};
    const where = position === null ? "" : ` at position ${number(position)}`;
    return notice(
      "bad",
      "Verification failed",
      el("p", "prose", `${words(kind ?? "fault")}${where}: ${reason}`),
      el("p", "muted", disclaimer),
    );
  }
  const erased =
    verdict.blobs_erased > 0
      ? ` ${plural(verdict.blobs_erased, "blob")} erased, as the ledger records.`
      : "";
  const caveats = verdict.caveats.map((caveat) => el("li", "", caveat));
  const blobs = verdict.blobs > 0 ? ` and ${plural(verdict.blobs, "blob")}` : "";
  return notice(
    "good",
    `The ledger is intact: ${plural(verdict.commits, "commit")}${blobs} verified`,
    el("p", "muted", disclaimer, erased),
    caveats.length > 0 &&
      el(
        "details",
        "",
        el("summary", "", "What this verification could not prove"),
        el("ul", "", caveats),
      ),
  );
}
