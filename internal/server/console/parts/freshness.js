// What an answer's freshness says about how far it can be trusted.

import { badge, softText, verdict } from "./components.js";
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

export function mayLackMuch(freshness) {
  return isStale(freshness) || isBehind(freshness);
}

// absenceVerdict says that the ledger has no record of something or, while it is not up to date, that it cannot tell.
export function absenceVerdict({ lead, noRecord, freshness, waysOn }) {
  if (mayLackMuch(freshness)) {
    return verdict("warn", "Not known yet.", noRecord, ", but it is not up to date, so that may be waiting.");
  }
  const justSent = freshness.lag !== 0 && " What was sent in the last few seconds may still be on its way.";
  return verdict("warn", lead, noRecord, ".", justSent, softText(waysOn));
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
