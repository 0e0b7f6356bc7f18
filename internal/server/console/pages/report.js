// A report for a seller and a period, with the same rows as a CSV file.

import { actions, locationName, pageHeading, softText, stockFigure, untitledCard } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { formatChange, formatUtc, total } from "../parts/format.js";
import { downloadButton, filterForm, inputField, timeZoneField } from "../parts/forms.js";
import { freshnessLine } from "../parts/freshness.js";
import { sellerLink, skuLink } from "../parts/links.js";
import { PagedList } from "../parts/list.js";
import { numberColumn } from "../parts/table.js";
import { name } from "../parts/text.js";
import { serverTime, timestamp } from "../parts/time.js";

const figureFields = ["opening", "in", "out", "variance", "closing"];

// The row of totals has no seller, SKU or location.
const reportColumns = [
  { heading: "SKU", cell: (row) => (row.isTotal ? "Total" : skuLink(row)), wide: true },
  { heading: "Seller", cell: (row) => !row.isTotal && sellerLink(row) },
  { heading: "Location", cell: (row) => !row.isTotal && locationName(row.locationId) },
  numberColumn("Opening", "opening", stockFigure),
  numberColumn("In", "in"),
  numberColumn("Out", "out"),
  numberColumn("Variance", "variance", formatChange),
  numberColumn("Closing", "closing", (closing) => element("strong", {}, stockFigure(closing))),
];

export function reportPage({ sellerId, prefix, from, to, timezone }, visit) {
  const filters = { sellerId, prefix, from, to, timezone };
  const explanation = "Opening + in − out + variance = closing, by event time. Variance is what counts found.";
  // A report reads its SKUs' whole history, so it waits to be asked for.
  const isAsked = Boolean(from || to);
  return [pageHeading("Reports", explanation), reportForm(filters), isAsked && reportSection(filters, visit).node];
}

function reportForm({ sellerId, prefix, from, to, timezone }) {
  const today = formatUtc(serverTime()).slice(0, "2026-03-04".length);
  const firstOfMonth = today.replace(/\d\d$/, "01");
  const dayField = (label, name, value) =>
    inputField({ label, name, value, type: "date", max: "9999-12-31", required: true });
  const fields = [
    inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "all" }),
    inputField({ label: "SKU starts with", name: "prefix", value: prefix, placeholder: "anything" }),
    dayField("First day", "from", from ?? firstOfMonth),
    dayField("Last day", "to", to ?? today),
    timeZoneField(timezone),
  ];
  const form = filterForm({ fields, submitLabel: "Show report", pageName: "report" });
  // Without a seller, the API would match the prefix against the whole key, sellerId:sku, and not against the SKU.
  form.oninput = () => {
    form.elements.sellerId.required = form.elements.prefix.value !== "";
  };
  return form;
}

function reportSection(filters, visit) {
  const list = new PagedList({
    path: ["report"],
    filters,
    columns: reportColumns,
    whenEmpty: "No SKU had stock or a movement by then. A seller's name must be whole, and its case and spaces matter.",
    footer: totals,
  });
  function render(firstPage) {
    const download = downloadButton({
      label: "Download CSV",
      path: ["report.csv"],
      params: { ...filters, fresh: true },
      fileName: `${["stock", filters.sellerId, filters.from, filters.to].filter(Boolean).join("_")}.csv`,
    });
    const bar = element("div", { class: "toolbar" }, describeReport(filters, firstPage), actions(download));
    return untitledCard(bar, list.render(), freshnessLine(firstPage.freshness));
  }
  return visit.section({ read: (signal) => list.read(signal), render });
}

// This says what the rows are of, since the form may have been edited since, and is not printed.
function describeReport({ sellerId, prefix }, { from, to, nextCursor }) {
  const subject = [
    sellerId ? ["Seller ", name(sellerId)] : "All sellers",
    prefix && [", SKUs that start with ", name(prefix)],
  ];
  const start = from ? timestamp(from) : "the ledger's start";
  const end = to && [" to ", timestamp(to)];
  const isOpen = !(Date.parse(to) <= serverTime()) && " The period has not ended, so these figures can still change.";
  return softText(subject, ", from ", start, end, " UTC.", isOpen, nextCursor && " The file has every row.");
}

function totals(rows) {
  const sums = figureFields.map((field) => [field, total(...rows.map((row) => row[field]))]);
  return { isTotal: true, ...Object.fromEntries(sums) };
}
