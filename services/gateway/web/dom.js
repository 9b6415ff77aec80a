// Builds elements. Every string goes in as text, with its hidden characters shown.

import { appendVisibly, spellOut } from "./hidden.js";

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Child | Child[]} Content
 * @typedef {Record<string, string | number | boolean | undefined>} Attributes
 */

/**
 * @param {Element} element
 * @param {Attributes} attributes
 */
function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined)
      element.setAttribute(name, value === true ? "" : spellOut(String(value)));
  }
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
export function append(parent, ...content) {
  for (const child of content.flat()) {
    if (typeof child === "string") appendVisibly(parent, child);
    else if (child) parent.append(child);
  }
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  parent.replaceChildren();
  append(parent, ...content);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {Content[]} content
 */
export function el(tag, attributes = "", ...content) {
  const element = document.createElement(tag);
  if (typeof attributes !== "string") setAttributes(element, attributes);
  else if (attributes) element.className = attributes;
  append(element, ...content);
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Node[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  element.append(...children);
  return element;
}

/** A place that is redrawn only when what it shows has changed, so that focus and typing survive. */
export class Slot {
  #key = "";

  /** @param {HTMLElement} node */
  constructor(node = el("div", "slot")) {
    this.node = node;
  }

  /**
   * @param {unknown} inputs
   * @param {() => Content} draw
   */
  show(inputs, draw) {
    const key = JSON.stringify([inputs]);
    if (key === this.#key) return;
    this.#key = key;
    fill(this.node, draw());
  }
}

/** @param {string} title */
export function setTitle(title) {
  document.title = `${spellOut(title)} · Agent Vault`;
}

/**
 * Takes both the eye and the keyboard there.
 * @param {HTMLElement} element
 * @param {ScrollLogicalPosition} block
 */
export function goTo(element, block = "start") {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block });
}
