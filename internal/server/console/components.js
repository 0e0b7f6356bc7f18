// The parts that pages share. A tone is a colour class of console.css: "good", "warn", "bad" or "accent".

import { element } from "./dom.js";
import { escapeInvisible, formatUtc, pluralize, queryString } from "./format.js";

// This is more than a working server or processor is ever behind.
const outOfDateSeconds = 5;

// untrustedText is for names and ids that others chose. <bdi> keeps right-to-left text from reordering its neighbours.
export function untrustedText(text) {
  return element("bdi", {}, escapeInvisible(text ?? ""));
}

export function timestamp(time) {
  return element("time", { datetime: time, title: time }, formatUtc(time));
}

export function softText(...children) {
  return element("p", { class: "soft" }, children);
}

export function placeholder(message) {
  return element("p", { class: "empty", role: "status" }, message);
}

export function badge(tone, word) {
  return element("span", { class: `badge ${tone}` }, word);
}

export function card(title, ...children) {
  return element("section", { class: "card" }, title && element("h2", {}, title), children);
}

export function untitledCard(...children) {
  return card(null, children);
}

export function tile(label, figure, ...children) {
  return untitledCard(softText(label), element("p", { class: "figure" }, figure), children);
}

export function tileRow(...tiles) {
  return element("div", { class: "tiles" }, tiles);
}

export function stack(...children) {
  return element("div", { class: "stack" }, children);
}

export function pageHeading(title, ...subtitle) {
  return element("div", {}, element("h1", {}, title), softText(subtitle));
}

export function banner(tone, lead, ...children) {
  // An alert interrupts a screen reader, so only bad news is one.
  const role = tone === "bad" ? "alert" : null;
  return element("p", { class: `banner ${tone}`, role }, element("strong", {}, lead), " ", children);
}

// freshnessNotice says what an answer may lack. It is empty for one that is up to date.
export function freshnessNotice(freshness) {
  return [stalenessNotice(freshness), lagNotice(freshness)];
}

function stalenessNotice({ staleSeconds }) {
  if (staleSeconds <= outOfDateSeconds) {
    return null;
  }
  return banner("warn", "Out of date.", `This server was last known to be complete ${Math.round(staleSeconds)} s ago.`);
}

function lagNotice({ lag, lagSeconds }) {
  if (lag === 0) {
    return null;
  }
  const howMany =
    lag === null
      ? "It is not known how many records the ledger is behind its input"
      : `The ledger is ${pluralize(lag, "record")} behind its input`;
  if (lagSeconds === null) {
    return banner("warn", "Behind.", howMany, ".");
  }
  const message = `${howMany}; it has all that is over ${Math.ceil(lagSeconds)} s old.`;
  return lagSeconds > outOfDateSeconds ? banner("warn", "Behind.", message) : softText(message);
}

// A fact is { name, value }.
export function factList(facts) {
  const items = facts.map(({ name, value }) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", {}, items);
}

function pageAddress(page, params) {
  return `#/${page}?${queryString(params)}`;
}

export function goToPage(page, params) {
  location.hash = pageAddress(page, params);
}

export function pageLink(page, params, label) {
  return element("a", { href: pageAddress(page, params) }, label);
}

export function skuLink({ sellerId, sku }) {
  return pageLink("sku", { sellerId, sku }, untrustedText(sku));
}

export function sellerLink({ sellerId }) {
  return pageLink("stock", { sellerId }, untrustedText(sellerId));
}

export function replayLink(id) {
  return pageLink("replay", { id }, untrustedText(id));
}

// Every property but label becomes an attribute of the input.
export function inputField({ label, name, ...attributes }) {
  const input = element("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
  return element("label", {}, label, input);
}

// A choice is { value, label }.
export function selectField({ label, name, choices, chosen }) {
  const options = choices.map((choice) =>
    element("option", { value: choice.value, selected: choice.value === chosen }, choice.label),
  );
  return element("label", {}, label, element("select", { name }, options));
}

// onSubmit is called with the fields' values, by name.
export function form({ fields, submitLabel, onSubmit }) {
  function submit(event) {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target)));
  }
  return element("form", { onsubmit: submit }, fields, element("button", { class: "accent" }, submitLabel));
}
