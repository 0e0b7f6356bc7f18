import { get, httpStatus } from "./api.js";
import { stockChart } from "./chart.js";
import {
  badge,
  card,
  form,
  freshnessNotice,
  goToPage,
  inputField,
  pageHeading,
  pageLink,
  placeholder,
  replayLink,
  sellerLink,
  skuLink,
  tile,
  tileRow,
  timestamp,
  untitledCard,
  untrustedText,
} from "./components.js";
import { element } from "./dom.js";
import { formatNumber } from "./format.js";
import { describeOperation } from "./operation.js";
import { loadPagedTable } from "./table.js";

const entryTones = { applied: "good", refused: "bad", correction: "warn" };

const stockColumns = [
  { heading: "Seller", cell: sellerLink },
  { heading: "SKU", cell: skuLink },
  { heading: "Stock", cell: stockQuantity, alignRight: true },
  { heading: "Held", cell: (stock) => formatNumber(stock.held), alignRight: true },
  { heading: "Available", cell: (stock) => formatNumber(stock.available), alignRight: true },
  { heading: "Entries", cell: (stock) => formatNumber(stock.seq), alignRight: true },
  { heading: "Updated (UTC)", cell: (stock) => timestamp(stock.updatedAt), alignRight: true },
];

const locationColumns = [
  { heading: "Location", cell: (location) => locationName(location.locationId) },
  { heading: "Stock", cell: stockQuantity, alignRight: true },
  { heading: "Held", cell: (location) => formatNumber(location.held), alignRight: true },
  { heading: "Available", cell: (location) => formatNumber(location.available), alignRight: true },
];

const holdColumns = [
  { heading: "Hold", cell: (hold) => untrustedText(hold.orderId ? `order ${hold.orderId}` : hold.holdId) },
  { heading: "Location", cell: (hold) => locationName(hold.locationId) },
  { heading: "Quantity", cell: (hold) => formatNumber(hold.quantity), alignRight: true },
  { heading: "Expires (UTC)", cell: (hold) => (hold.expiresAt ? timestamp(hold.expiresAt) : "not yet decided") },
];

const entryColumns = [
  { heading: "Seq", cell: (entry) => formatNumber(entry.seq) },
  { heading: "Entry", cell: entryBadge },
  { heading: "Operation", cell: (entry) => untrustedText(describeOperation(entry)) },
  { heading: "Change", cell: entryChange, alignRight: true },
  { heading: "Stock after", cell: (entry) => element("strong", {}, formatNumber(entry.quantity)), alignRight: true },
  { heading: "Event time (UTC)", cell: (entry) => timestamp(entry.eventTime) },
  { heading: "Event id", cell: entryOrigin },
  { heading: "Reference", cell: (entry) => untrustedText(entry.reference) },
];

export async function stockPage({ sellerId, prefix }, visit) {
  const filters = { sellerId, prefix };
  const stock = await loadPagedTable({
    path: ["stock"],
    filters,
    columns: stockColumns,
    emptyMessage: sellerId
      ? "No stock matches that search."
      : "There is no stock yet. Send an event, and it shows here.",
  });
  visit.show(pageHeading("Stock", "Sellers and SKUs are case-sensitive."), searchForm(filters), untitledCard(stock));
}

function searchForm({ sellerId, prefix }) {
  const search = form({
    fields: [
      inputField({ label: "Seller", name: "sellerId", value: sellerId }),
      inputField({ label: "SKU starts with", name: "prefix", value: prefix }),
    ],
    submitLabel: "Search",
    onSubmit: (values) => goToPage("stock", values),
  });
  // Without a seller, the API would match the prefix against the whole key, sellerId:sku, and not against the SKU.
  search.oninput = () => {
    search.elements.sellerId.required = search.elements.prefix.value !== "";
  };
  return search;
}

function stockQuantity({ quantity }) {
  return element("strong", { class: quantity < 0 ? "toned bad" : null }, formatNumber(quantity));
}

export async function skuPage({ sellerId = "", sku = "" }, visit) {
  const stockPath = ["stock", sellerId, sku];
  // This read waits for the view to catch up, so those after it are at least as new.
  const stock = await get(stockPath, { fresh: true });
  const [timeline, locations, holds, entries] = await Promise.all([
    get([...stockPath, "timeline"]),
    loadLocationsCard(stockPath),
    loadHoldsCard(stockPath, stock),
    loadPagedTable({
      path: [...stockPath, "history"],
      filters: { conflicts: true },
      columns: entryColumns,
      showsFreshness: false,
    }),
  ]);
  const chart = timeline.items.length > 0 ? stockChart(timeline.items) : placeholder("No event has been applied.");
  visit.show(
    skuHeading({ sellerId, sku }),
    freshnessNotice(stock.freshness),
    tileRow(
      tile("In stock", formatNumber(stock.quantity)),
      tile("Held", formatNumber(stock.held)),
      tile("Available", formatNumber(stock.available)),
      tile("Entries", formatNumber(stock.seq)),
    ),
    card("Stock over time", chart),
    locations,
    holds,
    card("Entries, newest first", entries),
  );
}

// A SKU that has never been in a named location gets no card.
async function loadLocationsCard(stockPath) {
  const path = [...stockPath, "locations"];
  try {
    const { items } = await get(path, { limit: 2 });
    if (!items.some((location) => location.locationId)) {
      return null;
    }
  } catch (error) {
    // A flow of format 1 has no locations.
    if (error.status === httpStatus.unprocessable) {
      return null;
    }
    throw error;
  }
  return card("Locations", await loadPagedTable({ path, columns: locationColumns, showsFreshness: false }));
}

async function loadHoldsCard(stockPath, { held }) {
  if (held === 0) {
    return null;
  }
  const path = [...stockPath, "holds"];
  const emptyMessage = "They have just ended.";
  return card("Open holds", await loadPagedTable({ path, columns: holdColumns, emptyMessage, showsFreshness: false }));
}

function locationName(locationId) {
  return locationId ? untrustedText(locationId) : element("span", { class: "soft" }, "no name");
}

function skuHeading(key) {
  const rejectionsLink = pageLink("rejections", key, "Its rejections");
  const replaysLink = pageLink("replays", key, "Prove this stock");
  return pageHeading(untrustedText(key.sku), "Seller ", sellerLink(key), " · ", rejectionsLink, " · ", replaysLink);
}

function entryBadge({ kind, reason }) {
  return badge(entryTones[kind], reason ? `${kind}: ${reason}` : kind);
}

function entryChange({ kind, operation = "adjust", deltaQuantity }) {
  // Only an adjustment says what change it asked for.
  if (kind === "refused" && operation !== "adjust") {
    return "none";
  }
  // A refused change is struck through, since the stock did not move.
  const tag = kind === "refused" ? "s" : "span";
  const sign = deltaQuantity > 0 ? "+" : "";
  return element(tag, {}, sign, formatNumber(deltaQuantity));
}

// A correction comes from a replay, and every other entry from an event.
function entryOrigin({ replayId, eventId }) {
  return replayId ? replayLink(replayId) : untrustedText(eventId);
}
