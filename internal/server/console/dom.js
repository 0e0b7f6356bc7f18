// Elements are built only from nodes and text, never from markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  fill(element, ...children);
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// visible spells out the characters that would hide or reorder others.
export const visible = (s) => s.replace(/[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
export const text = (s) => h("bdi", {}, visible(s ?? ""));
export const number = (n) => n.toLocaleString("en-US");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const utc = (at) => new Date(at).toISOString().slice(0, 19).replace("T", " ");
export const time = (at) => h("time", { datetime: at, title: at }, utc(at));
export const soft = (...children) => h("p", { class: "soft" }, children);
export const empty = (message) => h("p", { class: "empty", role: "status" }, message);
export const badge = (tone, word) => h("span", { class: `badge ${tone}` }, word);
export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const tile = (label, figure, ...more) => card(null, soft(label), h("p", { class: "figure" }, figure), more);
export const heading = (title, ...under) => h("div", {}, h("h1", {}, title), soft(under));
export const banner = (tone, lead, ...rest) => h("p", { class: `banner ${tone}`, role: tone === "bad" ? "alert" : null }, h("strong", {}, lead), " ", rest);
export const facts = (pairs) => h("dl", {}, pairs.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

export const href = (page, params = {}) => `#/${page}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value))}`;
export const skuLink = (row) => h("a", { href: href("sku", { sellerId: row.sellerId, sku: row.sku }) }, text(row.sku));

export const field = (label, name, attributes = {}) => h("label", {}, label, h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }));

export const select = (label, name, options, chosen) =>
  h("label", {}, label, h("select", { name }, options.map(([value, words]) => h("option", { value, selected: value === chosen }, words))));

export function form(action, submit, ...fields) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit }, fields, h("button", { class: "accent" }, action));
}

// A column is a heading, a function from an item to its cell, and perhaps a class.
export const rows = (columns, items) => items.map((item) => h("tr", {}, columns.map(([name, cell, kind]) => h("td", { class: kind, "data-name": name }, h("div", {}, cell(item))))));

export const table = (columns, items) =>
  h("div", { class: "scroll" }, h("table", { class: columns.length > 2 && columns.at(-1)[0] ? "folding" : null },
    h("thead", {}, h("tr", {}, columns.map(([name, , kind]) => h("th", { class: kind, scope: "col" }, name)))),
    h("tbody", {}, rows(columns, items))));
