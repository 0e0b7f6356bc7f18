// Times are shown in UTC, and ages go by the server's clock, since the user's may be wrong.

import { element } from "./dom.js";
import { formatDuration, formatUtc } from "./format.js";

let serverAheadMilliseconds = 0;

export function setServerTime(milliseconds) {
  serverAheadMilliseconds = milliseconds - Date.now();
}

export function serverTime() {
  return Date.now() + serverAheadMilliseconds;
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

export function timestamp(time) {
  return element("time", { datetime: time, title: time }, formatUtc(time));
}

const relativeWordings = {
  age: (millisecondsAhead) => `${formatDuration(Math.max(0, -millisecondsAhead))} ago`,
  // A hold stays open until a processor has written its expiry.
  timeLeft: (millisecondsAhead) => (millisecondsAhead > 0 ? `${formatDuration(millisecondsAhead)} left` : "time is up"),
};

// age gives "3 h 20 min ago", and keeps counting.
export function age(time) {
  return relativeTime(time, "age");
}

// timeLeft gives "14 min 5 s left", and keeps counting.
export function timeLeft(time) {
  return relativeTime(time, "timeLeft");
}

function relativeTime(time, wording) {
  const node = element("time", { datetime: time, title: `${formatUtc(time)} UTC`, "data-wording": wording });
  updateRelativeTime(node);
  return node;
}

function updateRelativeTime(node) {
  node.textContent = relativeWordings[node.dataset.wording](Date.parse(node.dateTime) - serverTime());
}

export function keepRelativeTimesCurrent() {
  setInterval(() => document.querySelectorAll("time[data-wording]").forEach(updateRelativeTime), 1000);
}
