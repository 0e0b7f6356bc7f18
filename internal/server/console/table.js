// A column is { heading, cell, alignRight }. Its cell function turns an item into that item's content.

import { get } from "./api.js";
import { freshnessNotice, placeholder } from "./components.js";
import { element } from "./dom.js";

const pageSize = 50;

function columnClass(column) {
  return column.alignRight ? "number" : null;
}

function headerCell(column) {
  return element("th", { class: columnClass(column), scope: "col" }, column.heading);
}

function bodyCell(column, item) {
  // A folded cell is a grid of two parts: the heading, which console.css takes from data-name, and this one element.
  const content = element("div", {}, column.cell(item));
  return element("td", { class: columnClass(column), "data-name": column.heading }, content);
}

function bodyRow(columns, item) {
  const cells = columns.map((column) => bodyCell(column, item));
  return element("tr", {}, cells);
}

// On a phone, a wide table folds each row into lines of heading and value. A last column with no heading prevents that.
function foldsOnPhones(columns) {
  return columns.length > 2 && columns.at(-1).heading !== "";
}

export function table(columns, items) {
  const rows = items.map((item) => bodyRow(columns, item));
  const head = element("thead", {}, element("tr", {}, columns.map(headerCell)));
  const body = element("tbody", {}, rows);
  const grid = element("table", { class: foldsOnPhones(columns) ? "folding" : null }, head, body);
  return element("div", { class: "scroll" }, grid);
}

// loadPagedTable returns a table of a list's first page, with a button that appends the next.
export async function loadPagedTable({ path, filters = {}, columns, emptyMessage = "", showsFreshness = true }) {
  const firstPage = await get(path, { ...filters, limit: pageSize, fresh: true });
  const warning = showsFreshness && freshnessNotice(firstPage.freshness);
  if (firstPage.items.length === 0) {
    return [warning, placeholder(emptyMessage)];
  }

  const shown = table(columns, firstPage.items);
  async function appendPage(cursor) {
    const page = await get(path, { ...filters, limit: pageSize, cursor });
    const rows = page.items.map((item) => bodyRow(columns, item));
    shown.querySelector("tbody").append(...rows);
    return page.nextCursor;
  }
  return [warning, shown, showMoreButton(firstPage.nextCursor, appendPage)];
}

// appendPage takes a page's cursor and returns the next one, or nothing after the last page.
function showMoreButton(firstCursor, appendPage) {
  let cursor = firstCursor;
  const button = element("button", { class: "more", hidden: !cursor, onclick: showMore }, "Show more");

  async function showMore() {
    button.disabled = true;
    try {
      cursor = await appendPage(cursor);
      button.hidden = !cursor;
      button.textContent = "Show more";
    } catch (error) {
      button.textContent = `${error.message} Try again`;
    }
    button.disabled = false;
    // A button loses the focus while it is disabled.
    button.focus();
  }
  return button;
}
