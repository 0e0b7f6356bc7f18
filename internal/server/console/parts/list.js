// A PagedList is a table of one of the API's lists, with a button that adds the next page.

import { get } from "../server/api.js";
import { getFresh } from "../server/connection.js";
import { placeholder } from "./components.js";
import { announce, element, updateChildren } from "./dom.js";
import { pluralize } from "./format.js";
import { failureNotice } from "./forms.js";
import { focusInPlace, keepingPlace } from "./place.js";
import { table } from "./table.js";

export const pageSize = 50;
const largestPageSize = 1000;
const pollMilliseconds = 2000;

let listsMade = 0;

export class PagedList {
  items = [];
  nextCursor = null;
  #options;
  // A list may be rendered many times. This finds the one that is on the page.
  #id = `list-${++listsMade}`;
  // A list that is read again has as many rows as the user had asked for.
  #rowsWanted;

  // The options are path, filters, columns and whenEmpty; firstRows, for a list that shows less than a page at first;
  // and footer(items), which is called once the list is whole.
  constructor(options) {
    this.#options = options;
    this.#rowsWanted = options.firstRows ?? pageSize;
  }

  // read reads the list from its start, and returns its first page.
  async read(signal) {
    const firstPage = await getFresh(this.#options.path, { ...this.#options.filters, limit: pageSize }, signal);
    await this.startWith(firstPage, signal);
    return firstPage;
  }

  // startWith is read for a first page that came as a part of another answer.
  async startWith(firstPage, signal) {
    Object.assign(this, await this.#withWantedRows(firstPage, signal));
  }

  render() {
    return element("div", { class: "paged", id: this.#id }, this.#content());
  }

  #content() {
    const { columns, whenEmpty, footer } = this.#options;
    if (this.items.length === 0 && !this.nextCursor) {
      return placeholder(whenEmpty);
    }
    const onclick = (event) => this.#showMore(event.currentTarget);
    const isWhole = !this.nextCursor && this.items.length <= this.#rowsWanted;
    return [
      table(columns, this.items.slice(0, this.#rowsWanted), isWhole && footer?.(this.items)),
      element("div", { class: "notice" }),
      !isWhole && element("button", { class: "more", onclick }, "Show more"),
      !isWhole && element("p", { class: "only-printed" }, "There are more rows than are printed here."),
    ];
  }

  // #withWantedRows returns { items, nextCursor } for a list's start and as many later pages as are wanted.
  async #withWantedRows({ items, nextCursor }, signal) {
    while (nextCursor && items.length < this.#rowsWanted) {
      const limit = Math.min(this.#rowsWanted - items.length, largestPageSize);
      const page = await get(this.#options.path, { ...this.#options.filters, cursor: nextCursor, limit }, { signal });
      items = [...items, ...page.items];
      nextCursor = page.nextCursor;
    }
    return { items, nextCursor };
  }

  async #showMore(button) {
    if (button.ariaDisabled) {
      return;
    }
    const rowsShown = Math.min(this.items.length, this.#rowsWanted);
    const hasUnshownRows = rowsShown < this.items.length;
    this.#rowsWanted = hasUnshownRows ? this.items.length : rowsShown + pageSize;
    button.ariaDisabled = true;
    try {
      await this.#readMore();
      this.#showNewRows(rowsShown);
    } catch (error) {
      button.previousElementSibling.replaceChildren(failureNotice("No more could be read.", error));
    }
    button.ariaDisabled = null;
  }

  async #readMore() {
    const earlierItems = this.items;
    const longer = await this.#withWantedRows(this);
    // If the list was read again meanwhile, these rows would follow on from the wrong ones.
    if (this.items !== earlierItems) {
      return this.#readMore();
    }
    Object.assign(this, longer);
  }

  // The new rows appear where the button was, and the keyboard carries on from the first of them.
  #showNewRows(firstNewIndex) {
    const shown = document.getElementById(this.#id);
    // The user may have left the page.
    if (!shown) {
      return;
    }
    const scrolledTo = scrollY;
    keepingPlace(shown, () => updateChildren(shown, this.#content()));
    const { rows } = shown.querySelector("tbody");
    focusInPlace(rows[Math.min(firstNewIndex, rows.length - 1)]);
    scrollTo(0, scrolledTo);
    announce(pluralize(rows.length - firstNewIndex, "more row"));
  }
}

// polledList is a PagedList that keeps reading itself again, for runs that end while the user watches.
export function polledList(visit, options) {
  const list = new PagedList(options);
  const section = visit.section({
    read: (signal) => list.read(signal),
    render: () => list.render(),
    pollAfter: () => pollMilliseconds,
  });
  return section.node;
}
