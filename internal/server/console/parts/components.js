// The parts that pages share. A tone is a colour class of the style sheet: "good", "warn", "bad" or "accent".

import { announce, element } from "./dom.js";
import { formatNumber } from "./format.js";
import { name } from "./text.js";

export function softText(...children) {
  return element("p", { class: "soft" }, children);
}

export function softSpan(...children) {
  return element("span", { class: "soft" }, children);
}

export function placeholder(...children) {
  return element("p", { class: "empty" }, children);
}

export function badge(tone, word) {
  return element("span", { class: `badge ${tone ?? ""}` }, word);
}

export function card(title, ...children) {
  return element("section", { class: "card" }, title && element("h2", {}, title), children);
}

export function untitledCard(...children) {
  return card(null, children);
}

export function tile(label, figure, ...children) {
  const content = [softText(label), element("p", { class: "figure" }, figure), children];
  return element("div", { class: "card tile" }, content);
}

export function tileRow(...tiles) {
  return element("div", { class: "tiles" }, tiles);
}

export function stack(...children) {
  return element("div", { class: "stack" }, children);
}

// sideBySide puts its children in columns, if there is room.
export function sideBySide(...children) {
  return element("div", { class: "columns" }, children);
}

export function actions(...buttons) {
  return element("div", { class: "actions" }, buttons);
}

export function pageHeading(title, ...subtitle) {
  return element("div", {}, element("h1", {}, title), subtitle.length > 0 && softText(subtitle));
}

export function banner(tone, lead, ...children) {
  return element("div", { class: `banner ${tone ?? ""}` }, element("strong", {}, lead), " ", children);
}

// verdict is a banner that answers the user's question. A screen reader says it too, unless it is on show already.
export function verdict(tone, lead, ...children) {
  const node = banner(tone, lead, children);
  node.dataset.verdict = node.textContent;
  const shown = [...document.querySelectorAll("[data-verdict]")];
  if (!shown.some((other) => other.dataset.verdict === node.dataset.verdict)) {
    announce(node.dataset.verdict);
  }
  return node;
}

// A fact is { name, value }. One with no value is left out.
export function factList(facts) {
  const known = facts.filter((fact) => fact.value);
  const items = known.map((fact) => [element("dt", {}, fact.name), element("dd", {}, fact.value)]);
  return element("dl", {}, items);
}

export function progressBar({ done, total }, caption) {
  // With no value, a bar shows that something is happening but not how much is left.
  const bar = element("progress", { value: total > 0 ? done : null, max: total || 1, "aria-label": "Progress" });
  return [bar, softText(caption, total > 0 && `: ${formatNumber(done)} of ${formatNumber(total)} offsets`)];
}

// unknown stands where a figure would. A zero would claim that there were none.
export function unknown() {
  return element("span", { class: "unknown" }, "unknown");
}

export function stockFigure(quantity) {
  return element("span", { class: quantity < 0 ? "toned bad" : null }, formatNumber(quantity));
}

export function locationName(locationId) {
  return locationId ? name(locationId) : softSpan("no name");
}

// separated puts a separator between the items that are present.
export function separated(separator, items) {
  return items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);
}
