// A coloured diff, in which the lines that have findings are marked.

import { indexDiff, linesOf, pieceWith } from "./diff-index.js";
import { el, goTo } from "./dom.js";
import { number, plural } from "./format.js";
import { LazyList, lazyList, longText } from "./lazy.js";
import { badge } from "./widgets.js";

/**
 * @import { DiffFile, Line } from "./diff-index.js"
 * @import { Finding, TreeFile } from "./types.js"
 */

// The files after these are folded until someone asks.
const OPEN_PIECES = 24;
const PIECES_AT_ONCE = 3;
const FILES_AT_ONCE = 100;
const LINE_CHARACTERS = 1000;
// A file's heading says as much.
const ROUTINE_HEADER = /^(diff --git |index |--- |\+\+\+ )/;

/** @param {{ added: number, removed: number }} counts */
export function diffStat({ added, removed }) {
  return el(
    "span",
    "diff-stat",
    el("ins", "", `+${number(added)}`),
    " ",
    el("del", "", `−${number(removed)}`),
  );
}

export class Diff {
  /** @type {Map<DiffFile, () => LazyList>} Each unfolds a file that has been drawn. */
  #openers = new Map();
  /** @type {Map<string, number>} */
  #indexOfPath = new Map();
  /** @type {Map<string, { ordinal: number, severity: string }[]>} By "LINE PATH". */
  #marks = new Map();
  #text;
  #flags;
  #files;
  #list;

  /**
   * @param {string} text
   * @param {Finding[]} findings
   * @param {TreeFile[]} treeFiles
   */
  constructor(text, findings, treeFiles) {
    this.#text = text;
    this.#flags = new Map(treeFiles.map(({ path, flags }) => [path, flags]));
    this.#files = indexDiff(text);
    findings.forEach(({ path, line, severity }, index) => {
      const marks = this.#marks.get(`${line} ${path}`) ?? [];
      marks.push({ ordinal: index + 1, severity: severity ?? "info" });
      this.#marks.set(`${line} ${path}`, marks);
    });
    this.totals = { files: 0, added: 0, removed: 0 };
    this.#files.forEach((file, index) => {
      if (file.path) this.totals.files++;
      this.totals.added += file.added;
      this.totals.removed += file.removed;
      this.#indexOfPath.set(file.path, index);
    });
    let room = OPEN_PIECES;
    this.#list = lazyList(this.#files, "file", FILES_AT_ONCE, (file) => {
      const open = room > 0;
      room -= Math.min(file.pieces.length, PIECES_AT_ONCE);
      return this.#drawFile(file, open);
    });
    this.node = el("div", "diff", this.#list.node);
  }

  /**
   * A function that goes to the finding's line, or null if the diff does not have it.
   * @param {Finding} finding
   */
  wayTo({ path, line }) {
    const index = this.#indexOfPath.get(path) ?? -1;
    const file = this.#files[index];
    const piece = file ? pieceWith(this.#text, file, line) : -1;
    if (!file || piece < 0) return null;
    return () => {
      this.#list.reveal(index);
      const row = this.#openers.get(file)?.().reveal(piece)?.querySelector(`[data-line="${line}"]`);
      if (row instanceof HTMLElement) goTo(row, "center");
    };
  }

  /**
   * @param {DiffFile} file
   * @param {boolean} open
   */
  #drawFile(file, open) {
    const flags = (this.#flags.get(file.path) ?? []).map((flag) => badge("warn", flag));
    const name = el("span", "path", file.path.slice(0, 4096) || "Text outside any file");
    const node = el("details", "file", el("summary", "", name, flags, file.path && diffStat(file)));
    /** @type {LazyList | undefined} */
    let pieces;
    const unfold = () => {
      if (!pieces) {
        pieces = this.#drawPieces(file);
        node.append(pieces.node);
      }
      node.open = true;
      return pieces;
    };
    node.addEventListener("toggle", () => node.open && unfold());
    this.#openers.set(file, unfold);
    if (open) unfold();
    return node;
  }

  /** @param {DiffFile} file */
  #drawPieces(file) {
    return new LazyList({
      count: file.pieces.length,
      batch: PIECES_AT_ONCE,
      describe: (start, end) =>
        plural(
          file.pieces.slice(start, end).reduce((sum, piece) => sum + piece.lines, 0),
          "line",
        ),
      draw: (index) => {
        const piece = file.pieces[index];
        let inHeader = index === 0 && file.path !== "";
        const lines = (piece ? linesOf(this.#text, piece) : []).filter((line) => {
          inHeader &&= line.kind === "note";
          return !(inHeader && ROUTINE_HEADER.test(line.text));
        });
        return el(
          "div",
          "",
          lines.map((line) => this.#drawLine(file.path, line)),
        );
      },
    });
  }

  /**
   * @param {string} path
   * @param {Line} line
   */
  #drawLine(path, { kind, text, oldLine, newLine }) {
    const marks = (newLine > 0 && this.#marks.get(`${newLine} ${path}`)) || [];
    const pins = marks
      .slice(0, 5)
      .map(({ ordinal, severity }) =>
        el(
          "span",
          { class: "pin", "data-severity": severity, title: `Finding ${ordinal}: ${severity}` },
          String(ordinal),
        ),
      );
    return el(
      "div",
      {
        class: `line ${kind}`,
        "data-line": newLine || undefined,
        "data-severity": marks[0]?.severity,
      },
      el("span", "line-number", oldLine > 0 && String(oldLine)),
      el("span", "line-number", newLine > 0 && String(newLine)),
      el("span", "line-text", longText(text, LINE_CHARACTERS)),
      pins,
    );
  }
}
