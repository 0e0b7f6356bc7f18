// One SKU: its stock, locations, holds and entries, which are one read, and the questions about its past.

import { stockChart } from "../parts/chart.js";
import {
  card,
  locationName,
  pageHeading,
  placeholder,
  separated,
  sideBySide,
  softSpan,
  softText,
  stockFigure,
  tile,
  tileRow,
} from "../parts/components.js";
import { element } from "../parts/dom.js";
import { entryChange, entryOrigin, tellEntry } from "../parts/entry.js";
import { formatNumber } from "../parts/format.js";
import { absenceVerdict, freshnessLine } from "../parts/freshness.js";
import { eventLink, orderLink, pageLink, sellerLink } from "../parts/links.js";
import { PagedList, pageSize } from "../parts/list.js";
import { Section } from "../parts/section.js";
import { numberColumn } from "../parts/table.js";
import { name } from "../parts/text.js";
import { timeLeft, timestamp } from "../parts/time.js";
import { getFresh } from "../server/connection.js";
import { lookUp } from "../server/lookup.js";
import { eventCard } from "./event.js";
import { pastStockCard } from "./past.js";
import { stockFigureColumns } from "./stock.js";

// Locations and holds show this many rows at first, so that the entries below them stay near.
const firstRows = 5;

const locationColumns = [
  { heading: "Location", cell: (location) => locationName(location.locationId) },
  ...stockFigureColumns,
];

const entryColumns = [
  { heading: "Seq", cell: (entry) => softSpan(formatNumber(entry.seq)) },
  { heading: "What happened", cell: (entry) => [tellEntry(entry), entryOrigin(entry)], wide: true },
  { heading: "Change", cell: entryChange, alignRight: true },
  numberColumn("Running total", "quantity"),
  { heading: "Event time (UTC)", cell: (entry) => timestamp(entry.eventTime) },
  { heading: "Accepted (UTC)", cell: (entry) => softSpan(timestamp(entry.acceptedAt)) },
];

const entriesCaption =
  "In the order that the ledger accepted them, newest first. The running total, and what a count found, are as the " +
  "ledger knew them at that moment. Events can come late, so the total is not the stock at the event's time.";

export function skuPage({ sellerId, sku }, visit) {
  const key = { sellerId, sku };
  const path = ["stock", sellerId, sku];
  const lists = {
    locations: new PagedList({ path: [...path, "locations"], columns: locationColumns, firstRows }),
    holds: new PagedList({
      path: [...path, "holds"],
      columns: holdColumns(key),
      firstRows,
      whenEmpty: "None is open.",
    }),
    entries: new PagedList({ path: [...path, "history"], filters: { conflicts: true }, columns: entryColumns }),
  };
  // The chart ends at the summary's newest entry, so it is loaded by the summary and not by the visit.
  let upToSeq = null;
  const chart = new Section({
    read: (signal) => readTimeline(path, upToSeq, signal),
    render: chartWithCaption,
  });
  visit.onLeave = () => chart.stop();
  const eventQuestion = eventCard(key, visit);
  const pastQuestion = pastStockCard(key, visit);

  async function readSummary(signal) {
    const { found: summary, freshness } = await lookUp([...path, "summary"], { limit: pageSize }, signal);
    for (const [listName, list] of Object.entries(lists)) {
      await list.startWith(summary?.[listName] ?? { items: [] }, signal);
    }
    if (summary) {
      upToSeq = summary.stock.seq;
      chart.load();
    }
    return { summary, freshness };
  }

  function renderSummary({ summary, freshness }) {
    if (!summary) {
      return [unknownSku(key, freshness), eventQuestion];
    }
    return [
      freshnessLine(summary.freshness, () => visit.refresh()),
      stockTiles(summary.stock),
      sideBySide(eventQuestion, pastQuestion),
      card("On hand, by event time", chart.node),
      locationsAndHolds(lists),
      card("Entries", softText(entriesCaption), lists.entries.render()),
    ];
  }

  return [skuHeading(key), visit.section({ read: readSummary, render: renderSummary }).node];
}

function skuHeading(key) {
  const links = [
    ["Seller ", sellerLink(key)],
    pageLink("rejections", key, "Its rejections"),
    pageLink("report", { sellerId: key.sellerId, prefix: key.sku }, "Report"),
    pageLink("replays", key, "Prove this stock"),
    pageLink("incidents", key, "Undo bad events"),
  ];
  return pageHeading(name(key.sku), separated(" · ", links));
}

function unknownSku(key, freshness) {
  const links = [
    pageLink("search", { q: key.sku.trim() }, "Search for SKUs like it"),
    pageLink("stock", { sellerId: key.sellerId }, "List this seller's stock"),
    pageLink("rejections", key, "See whether its events were rejected"),
  ];
  const noRecord = "The ledger has no entry for this seller and SKU";
  const waysOn = ["Case and spaces matter in both. ", separated(" · ", links)];
  return absenceVerdict({ lead: "Unknown SKU.", noRecord, freshness, waysOn });
}

function stockTiles({ quantity, held, available }) {
  return tileRow(
    tile("On hand", stockFigure(quantity)),
    tile("Held", formatNumber(held)),
    tile("Available", stockFigure(available)),
  );
}

// The read is fresh, because another server than the summary's may get it.
function readTimeline(path, upToSeq, signal) {
  return getFresh([...path, "timeline"], { upToSeq }, signal);
}

function chartWithCaption(timeline) {
  if (timeline.items.length === 0) {
    return placeholder("No event has been applied.");
  }
  const caption = separated(" ", [describeCountMarks(timeline), describeThinning(timeline)]);
  return element("div", {}, stockChart(timeline), softText(caption));
}

function describeCountMarks({ counts, totalCounts }) {
  if (totalCounts === 0) {
    return null;
  }
  const mark = element("span", { class: "toned warn", "aria-hidden": true }, "◆ ");
  const someCounts = `The latest ${formatNumber(counts.length)} of ${formatNumber(totalCounts)} counts`;
  return [mark, totalCounts > counts.length ? someCounts : "Counts", " are marked."];
}

function describeThinning({ items, thinned }) {
  const caution = "Each is exact, but the stock also moved between them: for a day's figure, ask above.";
  return thinned && `The line joins ${formatNumber(items.length)} chosen points. ${caution}`;
}

function holdColumns(key) {
  const holdLink = ({ orderId, holdId }) =>
    orderId ? ["order ", orderLink(orderId)] : eventLink({ ...key, eventId: holdId });
  return [
    { heading: "Hold", cell: holdLink, wide: true },
    { heading: "Location", cell: (hold) => locationName(hold.locationId) },
    numberColumn("Quantity", "quantity"),
    numberColumn("Time left", "expiresAt", (time) => (time ? timeLeft(time) : softSpan("order pending"))),
  ];
}

// A SKU that has never been in a named location, and has nothing held, needs neither card.
function locationsAndHolds({ locations, holds }) {
  const hasLocations = locations.items.some((location) => location.locationId);
  if (!hasLocations && holds.items.length === 0) {
    return null;
  }
  return sideBySide(hasLocations && card("Locations", locations.render()), card("Open holds", holds.render()));
}
