// Pauses for loops that poll. Each ends early when its signal aborts.

/**
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export function sleep(ms, signal) {
  return nextEvent(AbortSignal.timeout(Math.ceil(ms)), "abort", signal);
}

/** @param {AbortSignal} signal */
export async function untilVisible(signal) {
  while (document.hidden && !signal.aborted) await nextEvent(document, "visibilitychange", signal);
}

/**
 * @param {EventTarget} target
 * @param {string} type
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
function nextEvent(target, type, signal) {
  return new Promise((resolve) => {
    const finish = () => {
      target.removeEventListener(type, finish);
      signal.removeEventListener("abort", finish);
      resolve();
    };
    target.addEventListener(type, finish);
    signal.addEventListener("abort", finish);
    if (signal.aborted) finish();
  });
}
