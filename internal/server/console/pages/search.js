// The header's search box, and its results: SKUs, an order, a seller and, from a SKU's page, an event of that SKU.

import { card, pageHeading, placeholder, softText } from "../parts/components.js";
import { announce } from "../parts/dom.js";
import { pluralize } from "../parts/format.js";
import { freshnessLine, mayLackMuch } from "../parts/freshness.js";
import { pageLink, sellerLink, skuLink } from "../parts/links.js";
import { PagedList } from "../parts/list.js";
import { goToPage } from "../parts/navigation.js";
import { table } from "../parts/table.js";
import { name } from "../parts/text.js";
import { get } from "../server/api.js";
import { getFresh } from "../server/connection.js";
import { eventOutcome, readEvent } from "./event.js";
import { lookUpOrder, orderLine } from "./order.js";
import { rejectionColumns } from "./rejections.js";
import { stockColumns } from "./stock.js";

const searchForm = document.querySelector("#search");
const searchBox = searchForm.elements.q;
const rejectionsShown = 5;

// withinSku is { sellerId, sku } while a search also looks among that SKU's events.
let withinSku = null;

export function setUpSearchBox() {
  searchForm.onsubmit = (event) => {
    event.preventDefault();
    goToPage("search", { q: searchBox.value.trim(), ...withinSku });
  };
  addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input, textarea, select")) {
      event.preventDefault();
      searchBox.select();
      searchBox.focus();
    }
  });
}

export function updateSearchBox({ pageName, params: { q, sellerId, sku } }) {
  const isAboutSku = ["sku", "search"].includes(pageName) && sellerId && sku;
  withinSku = isAboutSku ? { sellerId, sku } : null;
  searchBox.value = q ?? "";
  searchBox.placeholder = withinSku ? "SKU, order or event" : "SKU or order";
  searchBox.ariaLabel = `Search for a ${searchBox.placeholder}`;
}

export function searchPage({ q, sellerId, sku }, visit) {
  const key = sellerId && sku ? { sellerId, sku } : null;
  const whenEmpty = "No SKU has that in its code.";
  const skus = new PagedList({ path: ["search"], filters: { q }, columns: stockColumns, whenEmpty });
  // Each kind of thing is looked for by itself, so that one which cannot be read does not hide the others.
  const sections = [
    key && visit.section({ read: (signal) => readEvent(key, q, signal), render: eventResult }),
    visit.section({ read: (signal) => lookUpOrder(["orders", q], signal), render: orderResult }),
    visit.section({
      read: (signal) => get(["stock"], { sellerId: q, limit: 1 }, { signal }),
      render: sellerResult,
    }),
    visit.section({
      read: (signal) => getFresh(["rejections"], { eventId: q, limit: rejectionsShown }, signal),
      render: (page) => rejectionsResult(q, page),
    }),
    visit.section({ read: (signal) => skus.read(signal), render: (page) => skusResult(skus, page) }),
  ];
  const scope = key
    ? ["Among SKUs, orders, sellers and the events of ", skuLink(key), "."]
    : "Among SKUs, orders and sellers. To find an event, open its SKU and search from there.";
  return [pageHeading(["Search for ", name(q)], scope), sections.map((section) => section?.node)];
}

function eventResult(answer) {
  // Most searches from a SKU's page are not for an event, so that verdict is not the first thing on the page.
  if (!answer.trace) {
    return softText("No event of ", skuLink(answer.key), " has that id", soFar(answer.freshness), lookUpLink(answer));
  }
  return card(["Event of ", skuLink(answer.key)], eventOutcome(answer));
}

function lookUpLink({ key, eventId }) {
  return pageLink("sku", { ...key, eventId }, "Where else could it be?");
}

function orderResult({ found, freshness }) {
  if (found) {
    return card("Order", orderLine(found));
  }
  return freshness && softText("No order has that id", soFar(freshness));
}

function soFar(freshness) {
  return mayLackMuch(freshness) ? " yet, but the ledger is not up to date. " : ". ";
}

function sellerResult({ items }) {
  return items.length > 0 && card("Seller", sellerLink(items[0]));
}

function rejectionsResult(eventId, { items, nextCursor }) {
  const seeAll = nextCursor && placeholder(pageLink("rejections", { eventId }, "See all of them"));
  return items.length > 0 && card("Rejections with that id", table(rejectionColumns, items), seeAll);
}

function skusResult(skus, { freshness }) {
  announce(`${pluralize(skus.items.length, "SKU")}${skus.nextCursor ? " and more" : ""} found`);
  return card("SKUs", skus.render(), freshnessLine(freshness));
}
