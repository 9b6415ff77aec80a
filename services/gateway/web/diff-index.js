// Finds the files of a unified diff, and cuts each into pieces that can be drawn alone.
// It keeps offsets, not lines, so 16 MiB cost little. Text that is no diff is kept too.

const PIECE_LINES = 200;
const PIECE_CHARACTERS = 20_000;
const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

/** @type {Record<string, string>} */
const ESCAPES = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/**
 * Where a reader stands: the offset, the next line's numbers, and what is left of the hunk.
 * @typedef {{ at: number, oldLine: number, newLine: number, oldLeft: number, newLeft: number }} Cursor
 * @typedef {{ start: Cursor, end: number, lines: number }} Piece
 * @typedef {{ path: string, added: number, removed: number, pieces: Piece[] }} DiffFile
 * @typedef {{ kind: "added" | "removed" | "same" | "hunk" | "note", text: string, oldLine: number, newLine: number }} Line
 */

/**
 * Reads one line, and moves the cursor past it. Only the hunk's counts can tell
 * a removed "-- x" from a file's header.
 * @param {string} diff
 * @param {Cursor} cursor
 * @returns {Line}
 */
function readLine(diff, cursor) {
  const end = diff.indexOf("\n", cursor.at);
  const text = diff.slice(cursor.at, end < 0 ? diff.length : end);
  cursor.at += text.length + 1;
  const sign = text === "" || text === "\r" ? " " : text[0];
  const inOld = cursor.oldLeft > 0 && (sign === "-" || sign === " ");
  const inNew = cursor.newLeft > 0 && (sign === "+" || sign === " ");
  if (inOld || inNew) {
    if (inOld) cursor.oldLeft--;
    if (inNew) cursor.newLeft--;
    const kind = sign === " " ? "same" : inNew ? "added" : "removed";
    return {
      kind,
      text,
      oldLine: inOld ? cursor.oldLine++ : 0,
      newLine: inNew ? cursor.newLine++ : 0,
    };
  }
  const hunk = sign === "@" ? HUNK.exec(text) : null;
  if (hunk) {
    cursor.oldLine = Number(hunk[1]);
    cursor.oldLeft = Number(hunk[2] ?? 1);
    cursor.newLine = Number(hunk[3]);
    cursor.newLeft = Number(hunk[4] ?? 1);
  } else if (sign !== "\\") {
    cursor.oldLeft = cursor.newLeft = 0;
  }
  return { kind: hunk ? "hunk" : "note", text, oldLine: 0, newLine: 0 };
}

/**
 * Git quotes an unusual name as C does, byte by byte.
 * @param {string} name
 */
function unquote(name) {
  const quoted = /^"(.*)"/s.exec(name)?.[1];
  if (quoted === undefined) return name.replace(/\t.*|\r$/s, "");
  return quoted.replace(
    /((?:\\[0-7]{3})+)|\\(.)/gs,
    (_, /** @type {string | undefined} */ octal, /** @type {string} */ letter) => {
      if (!octal) return ESCAPES[letter] ?? letter;
      const bytes = Uint8Array.from(octal.slice(1).split("\\"), (digits) => parseInt(digits, 8));
      return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
    },
  );
}

/**
 * The path that a header line names, if it names one.
 * @param {string} text
 */
function pathIn(text) {
  if (/^(rename|copy) to /.test(text)) return unquote(text.slice(text.indexOf(" to ") + 4));
  // Its two names are the same, unless a later line says "rename" or "copy".
  const name = text.startsWith("diff --git ")
    ? text.slice((text.length + 12) >> 1)
    : /^(?:---|\+\+\+) (.*)/s.exec(text)?.[1];
  const path = unquote(name ?? "/dev/null");
  return path === "/dev/null" ? undefined : path.replace(/^[ab]\//, "");
}

/** @param {string} diff */
export function indexDiff(diff) {
  /** @type {DiffFile[]} */
  const files = [];
  /** @type {Cursor} */
  const cursor = { at: 0, oldLine: 0, newLine: 0, oldLeft: 0, newLeft: 0 };
  /** @type {DiffFile | undefined} */
  let file;
  let inHeader = false;
  while (cursor.at < diff.length) {
    const { at, oldLine, newLine, oldLeft, newLeft } = cursor;
    const { kind, text } = readLine(diff, cursor);
    /** @type {boolean} */
    const startsFile =
      kind === "note" &&
      (text.startsWith("diff --git ") ||
        (!inHeader && text.startsWith("--- ") && diff.startsWith("+++ ", cursor.at)));
    if (startsFile || !file) {
      file = { path: "", added: 0, removed: 0, pieces: [] };
      files.push(file);
      inHeader = startsFile;
    }
    if (kind === "added") file.added++;
    else if (kind === "removed") file.removed++;
    else if (kind === "hunk") inHeader = false;
    else if (inHeader) file.path = pathIn(text) ?? file.path;

    let piece = file.pieces.at(-1);
    if (!piece || piece.lines === PIECE_LINES || at - piece.start.at > PIECE_CHARACTERS) {
      piece = {
        start: { at, oldLine, newLine: startsFile ? 0 : newLine, oldLeft, newLeft },
        end: at,
        lines: 0,
      };
      file.pieces.push(piece);
    }
    piece.end = cursor.at;
    piece.lines++;
  }
  return files;
}

/**
 * @param {string} diff
 * @param {Piece} piece
 */
export function linesOf(diff, piece) {
  const cursor = { ...piece.start };
  return Array.from({ length: piece.lines }, () => readLine(diff, cursor));
}

/**
 * The piece that shows that line of the file's new version, or -1.
 * @param {string} diff
 * @param {DiffFile} file
 * @param {number} line
 */
export function pieceWith(diff, file, line) {
  const index = file.pieces.findLastIndex((piece) => piece.start.newLine <= line);
  const piece = file.pieces[index];
  return line > 0 && piece && linesOf(diff, piece).some(({ newLine }) => newLine === line)
    ? index
    : -1;
}
