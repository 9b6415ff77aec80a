// Draws a part of something long, and says how much more there is.

import { append, el } from "./dom.js";
import { plural } from "./format.js";
import { button } from "./widgets.js";

const TEXT_BATCH = 20_000;

/** A list in which each run of items that is not drawn yet is one button. */
export class LazyList {
  node = el("div", "lazy");
  /** @type {Map<number, HTMLElement>} */
  #drawn = new Map();
  /** @type {Set<{ start: number, end: number, node: HTMLElement }>} */
  #gaps = new Set();
  #options;

  /**
   * @param {object} options
   * @param {number} options.count
   * @param {number} options.batch How many items are drawn at first, and for each click.
   * @param {(index: number) => HTMLElement} options.draw
   * @param {(start: number, end: number) => string} options.describe Names the items of a gap.
   */
  constructor(options) {
    this.#options = options;
    const shown = Math.min(options.batch, options.count);
    this.node.append(...this.#items(0, shown), ...this.#gap(shown, options.count));
  }

  /** @param {number} index */
  reveal(index, count = 1) {
    for (const gap of this.#gaps) {
      if (index < gap.start || index >= gap.end) continue;
      const end = Math.min(index + count, gap.end);
      this.#gaps.delete(gap);
      gap.node.replaceWith(
        ...this.#gap(gap.start, index),
        ...this.#items(index, end),
        ...this.#gap(end, gap.end),
      );
      break;
    }
    return this.#drawn.get(index);
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #items(start, end) {
    return Array.from({ length: end - start }, (_, offset) => {
      const item = this.#options.draw(start + offset);
      this.#drawn.set(start + offset, item);
      return item;
    });
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  #gap(start, end) {
    if (start >= end) return [];
    const showMore = () => {
      const first = this.reveal(start, this.#options.batch);
      first?.setAttribute("tabindex", "-1");
      first?.focus({ preventScroll: true });
    };
    const node = button(
      `Show more (${this.#options.describe(start, end)} not shown)`,
      showMore,
      "more",
    );
    this.#gaps.add({ start, end, node });
    return [node];
  }
}

/**
 * @template Item
 * @param {Item[]} items
 * @param {string} noun
 * @param {number} batch
 * @param {(item: Item, index: number) => HTMLElement} draw
 */
export function lazyList(items, noun, batch, draw) {
  return new LazyList({
    count: items.length,
    batch,
    draw: (index) => draw(/** @type {Item} */ (items[index]), index),
    describe: (start, end) => plural(end - start, noun),
  });
}

/**
 * @param {string} text
 * @param {number} first How many characters are drawn before a click.
 */
export function longText(text, first = TEXT_BATCH) {
  if (text.length <= first) return text;
  const shown = el("span");
  let end = 0;
  /** @param {number} count */
  const extend = (count) => {
    const start = end;
    end += count;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end += 1;
    append(shown, text.slice(start, end));
    if (end >= text.length) more.remove();
    else more.textContent = `Show more (${plural(text.length - end, "character")} not shown)`;
  };
  const more = button("", () => extend(TEXT_BATCH), "more inline");
  const node = el("span", "", shown, more);
  extend(first);
  return node;
}
