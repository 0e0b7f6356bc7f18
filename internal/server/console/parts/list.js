// A PagedList is a table of one of the API's lists, with a button that adds the next page.

import { get } from "../server/api.js";
import { getFresh } from "../server/connection.js";
import { placeholder } from "./components.js";
import { announce, element, setChildren, updateChildren } from "./dom.js";
import { pluralize } from "./format.js";
import { failureNotice } from "./forms.js";
import { focusInPlace } from "./place.js";
import { table } from "./table.js";

export const pageSize = 50;
const largestPageSize = 1000;

export class PagedList {
  items = [];
  nextCursor = null;
  #options;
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
    let { items, nextCursor } = firstPage;
    while (nextCursor && items.length < this.#rowsWanted) {
      const page = await this.#readPage(nextCursor, Math.min(this.#rowsWanted - items.length, largestPageSize), signal);
      items = [...items, ...page.items];
      nextCursor = page.nextCursor;
    }
    Object.assign(this, { items, nextCursor });
  }

  render() {
    return element("div", { class: "paged" }, this.#content());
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

  #readPage(cursor, limit, signal) {
    return get(this.#options.path, { ...this.#options.filters, cursor, limit }, { signal });
  }

  async #showMore(button) {
    if (button.ariaDisabled) {
      return;
    }
    const shown = button.closest(".paged");
    const earlierItems = this.items;
    const rowsShown = Math.min(earlierItems.length, this.#rowsWanted);
    button.ariaDisabled = true;
    try {
      if (earlierItems.length === rowsShown) {
        const page = await this.#readPage(this.nextCursor, pageSize);
        this.items = [...earlierItems, ...page.items];
        this.nextCursor = page.nextCursor;
      }
      this.#rowsWanted = this.items.length;
      this.#showNewRows(shown, rowsShown);
    } catch (error) {
      setChildren(shown.querySelector(".notice"), failureNotice("No more could be read.", error));
    }
    button.ariaDisabled = null;
  }

  // The new rows appear where the button was, and the keyboard carries on from the first of them.
  #showNewRows(shown, firstNewIndex) {
    const scrolledTo = scrollY;
    updateChildren(shown, this.#content());
    const { rows } = shown.querySelector("tbody");
    focusInPlace(rows[Math.min(firstNewIndex, rows.length - 1)]);
    scrollTo(0, scrolledTo);
    announce(pluralize(rows.length - firstNewIndex, "more row"));
  }
}
