// What an answer's freshness says about how far it can be trusted.

import { badge } from "./components.js";
import { element } from "./dom.js";
import { timestamp } from "./time.js";

// This is more than a working server or processor is ever behind.
const outOfDateSeconds = 5;

// isStale reports whether the server may lack much of what the processors have decided.
export function isStale({ staleSeconds }) {
  return staleSeconds > outOfDateSeconds || staleSeconds < 0;
}

// isBehind reports whether the processors may have left events waiting for long.
export function isBehind({ lag, lagSeconds }) {
  return lag !== 0 && (lagSeconds === null || lagSeconds > outOfDateSeconds);
}

// freshnessLine says what moment an answer is of. Pages do not change under the reader, so it can offer a refresh.
export function freshnessLine(freshness, onRefresh) {
  const warning = describeWarning(freshness);
  return element(
    "p",
    { class: "soft freshness" },
    warning && [badge("warn", warning), " "],
    ["Current at ", timestamp(freshness.currentAsOf), " UTC"],
    onRefresh && element("button", { type: "button", class: "link", onclick: onRefresh }, "Refresh"),
  );
}

function describeWarning(freshness) {
  if (isStale(freshness)) {
    return "out of date";
  }
  return isBehind(freshness) && "newer events may be waiting";
}
