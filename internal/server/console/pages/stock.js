// The list of stock, by seller and by any part of a SKU.

import { pageHeading, stockFigure, untitledCard } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { filterForm, inputField } from "../parts/forms.js";
import { freshnessLine } from "../parts/freshness.js";
import { sellerLink, skuLink } from "../parts/links.js";
import { PagedList } from "../parts/list.js";
import { numberColumn } from "../parts/table.js";
import { timestamp } from "../parts/time.js";

export const stockFigureColumns = [
  numberColumn("On hand", "quantity", (quantity) => element("strong", {}, stockFigure(quantity))),
  numberColumn("Held", "held"),
  numberColumn("Available", "available", stockFigure),
];

export const stockColumns = [
  { heading: "SKU", cell: skuLink, wide: true },
  { heading: "Seller", cell: sellerLink },
  ...stockFigureColumns,
  numberColumn("Updated (UTC)", "updatedAt", timestamp),
];

export function stockPage({ sellerId, contains }, visit) {
  const list = new PagedList({
    path: [contains ? "search" : "stock"],
    filters: { sellerId, q: contains },
    columns: stockColumns,
    whenEmpty: describeNoStock({ sellerId, contains }),
  });
  const results = visit.section({
    read: (signal) => list.read(signal),
    render: ({ freshness }) => untitledCard(list.render(), freshnessLine(freshness)),
  });
  const fields = [
    inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "all" }),
    inputField({ label: "SKU contains", name: "contains", value: contains, placeholder: "anything" }),
  ];
  return [pageHeading("Stock"), filterForm({ fields, submitLabel: "Search", pageName: "stock" }), results.node];
}

function describeNoStock({ sellerId, contains }) {
  if (sellerId) {
    return "No stock matches that search. A seller's name must be whole, and its case and spaces matter.";
  }
  return contains ? "No stock matches that search." : "There is no stock yet. Send an event, and it shows here.";
}
