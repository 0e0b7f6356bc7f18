// A column is { heading, cell, alignRight, wide }. Its cell function turns an item into that item's content.
// A wide column holds long text, and heads its row on a phone.

import { element } from "./dom.js";
import { formatNumber } from "./format.js";

// numberColumn shows one field of each item.
export function numberColumn(heading, field, format = formatNumber) {
  return { heading, cell: (item) => format(item[field]), alignRight: true };
}

// The footer, if there is one, is a further item, such as the totals.
export function table(columns, items, footer) {
  const head = element("thead", {}, element("tr", {}, columns.map(headerCell)));
  const body = element("tbody", {}, bodyRows(columns, items));
  const foot = footer && element("tfoot", {}, bodyRows(columns, [footer]));
  const grid = element("table", { class: foldsOnPhones(columns) ? "folding" : null }, head, body, foot);
  return element("div", { class: "scroll" }, grid);
}

// On a phone, a table of many columns folds each row into a block.
function foldsOnPhones(columns) {
  return columns.length > 4 || columns.some((column) => column.wide);
}

function columnClass(column) {
  return [column.alignRight && "number", column.wide && "wide"].filter(Boolean).join(" ") || null;
}

function headerCell(column) {
  return element("th", { class: columnClass(column), scope: "col" }, column.heading);
}

function bodyRows(columns, items) {
  const cellsOf = (item) => columns.map((column) => bodyCell(column, item));
  return items.map((item) => element("tr", {}, cellsOf(item)));
}

function bodyCell(column, item) {
  // A folded cell has two parts: the heading, which the style sheet takes from data-name, and this one element.
  const content = element("div", {}, column.cell(item));
  return element("td", { class: columnClass(column), "data-name": column.heading }, content);
}
