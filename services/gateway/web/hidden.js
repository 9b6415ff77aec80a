// Shows the characters that would otherwise be invisible, or move other text about.

// Controls, formats, lone surrogates, private use, blanks that pass for a space,
// and whatever else Unicode lets a font leave out.
const HIDDEN =
  /((?:(?![\n\t ])[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,16})/gu;

/** @type {Record<string, string>} */
const NAMES = { "\0": "NUL", "\r": "CR", "\x1b": "ESC" };

/** @param {string} run */
function nameAll(run) {
  const names = [...run].map(
    (character) =>
      NAMES[character] ??
      `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`,
  );
  return names.join(" ");
}

/**
 * For a title or a label, which cannot hold elements.
 * @param {string} text
 */
export function spellOut(text) {
  return text.replace(HIDDEN, (run) => `[${nameAll(run)}]`);
}

/**
 * Appends text, with each hidden character as a mark that no text can imitate.
 * @param {Element} parent
 * @param {string} text
 */
export function appendVisibly(parent, text) {
  text.split(HIDDEN).forEach((part, index) => {
    if (index % 2 === 0) {
      if (part) parent.append(part);
      return;
    }
    const mark = document.createElement("span");
    mark.className = "hidden-character";
    mark.title = "A hidden character in the text";
    mark.textContent = nameAll(part);
    parent.append(mark);
  });
}
