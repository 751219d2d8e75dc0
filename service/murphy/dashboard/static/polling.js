// Refreshes a page until the user leaves it.

import { buildErrorBox, patchChildren, setChildren } from "./dom.js";

const POLL_INTERVAL_MS = 2000;

/** Calls `refresh` until `signal` aborts. An error is shown in `notice` until a call succeeds. */
export async function pollUntilAborted(signal, notice, refresh) {
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const start = performance.now();
    try {
      if (isFirst || !document.hidden) await refresh();
      setChildren(notice);
    } catch (error) {
      patchChildren(notice, buildErrorBox(error));
      if ([403, 404].includes(error.problem?.status)) return;
    }
    // A slow refresh lengthens the polling interval.
    const delay = Math.max(POLL_INTERVAL_MS, isFirst ? 0 : 4 * (performance.now() - start));
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}
