// Line icons, on a grid of 24.

import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18z";
const SHIELD = "M12 3l8 3v6c0 4.5-3.3 7.7-8 9c-4.7-1.3-8-4.5-8-9V6z";

const PATHS = {
  alert: "M12 4l9.5 16h-19zM12 10v4.5M12 17.2v.1",
  blocked: `${RING}M5.7 5.7l12.6 12.6`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  clock: `${RING}M12 7v5l3 2`,
  close: "M6 6l12 12M18 6L6 18",
  done: `${RING}M8 12.3l2.8 2.8L16 9.5`,
  down: "M12 5v14M6 13l6 6l6-6",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  info: `${RING}M12 11v5M12 7.8v.1`,
  left: "M14.5 6l-6 6l6 6",
  list: "M9 6h11M9 12h11M9 18h11M4.5 6v.1M4.5 12v.1M4.5 18v.1",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4A8.5 8.5 0 1 0 20 14.5z",
  plus: "M12 5v14M5 12h14",
  redo: "M20 5v5h-5M19.5 10A8 8 0 1 0 20 14",
  right: "M9.5 6l6 6l-6 6",
  shield: SHIELD,
  theme: `${RING}M12 3v18M12 8.5l4.5-4M12 14l7.5-6.5M12 19.5l8.5-7.5`,
  verified: `${SHIELD}M8.7 12l2.4 2.4l4.3-4.6`,
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
}
