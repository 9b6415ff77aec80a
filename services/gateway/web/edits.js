// What a person has changed in a proposal's text. It fires "change".

export class Edits extends EventTarget {
  /** @type {{ title?: string, summary?: string }} */
  texts = {};
  /** @type {Set<number>} Findings by their place in the proposal, from 1. */
  dropped = new Set();
  /** @type {Map<number, string>} */
  reworded = new Map();

  /** @param {() => void} edit */
  change(edit) {
    edit();
    this.dispatchEvent(new Event("change"));
  }

  /** As the API takes them. It is a copy, which later edits leave alone. */
  snapshot() {
    const reworded = [...this.reworded].map(([finding, message]) => ({ finding, message }));
    return { ...this.texts, dropped: [...this.dropped], reworded };
  }
}
