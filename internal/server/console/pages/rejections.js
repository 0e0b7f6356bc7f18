// The records that did not count, and why.

import { badge, banner, pageHeading, softSpan, softText, untitledCard } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { filterForm, inputField, selectField } from "../parts/forms.js";
import { freshnessLine } from "../parts/freshness.js";
import { eventLink, pageLink, sellerLink, skuLink } from "../parts/links.js";
import { PagedList } from "../parts/list.js";
import { reasonMeanings } from "../parts/reasons.js";
import { bytesAsText, name, plainText } from "../parts/text.js";
import { timestamp } from "../parts/time.js";
import { get } from "../server/api.js";

// These are ordinary business. The other reasons point to a fault in what was sent.
const everydayReasons = ["below_minimum", "expired", "already_ended", "stale"];

export const rejectionColumns = [
  { heading: "Rejected (UTC)", cell: (rejection) => timestamp(rejection.rejectedAt) },
  { heading: "Reason", cell: ({ reason }) => badge(everydayReasons.includes(reason) ? "warn" : "bad", reason) },
  { heading: "SKU and seller", cell: subject },
  { heading: "Event or order", cell: rejectedId },
  { heading: "Cause", cell: rejectionCause, wide: true },
];

export function rejectionsPage({ sellerId, sku, eventId, reason, unattributed }, visit) {
  const filters = { sellerId, sku, eventId, reason, unattributed };
  const isFiltered = Object.values(filters).some(Boolean);
  const list = new PagedList({
    path: ["rejections"],
    filters,
    columns: rejectionColumns,
    whenEmpty: isFiltered ? "No rejection matches that filter. Case and spaces matter." : "No rejection is on record.",
  });

  async function read(signal) {
    const { freshness } = await list.read(signal);
    if (!sellerId && !sku && !eventId) {
      return { freshness };
    }
    const { items } = await get(["rejections"], { unattributed: true, reason, limit: 1 }, { signal });
    return { freshness, latestLeftOut: items[0] };
  }

  function render({ freshness, latestLeftOut }) {
    return [
      latestLeftOut && leftOutNotice(latestLeftOut, reason),
      untitledCard(list.render(), freshnessLine(freshness)),
    ];
  }

  const subtitle = unattributed
    ? ["Only records that name no seller which could be read. ", pageLink("rejections", {}, "Show all")]
    : "Records that did not count, and why.";
  return [pageHeading("Rejections", subtitle), rejectionsForm(filters), visit.section({ read, render }).node];
}

function rejectionsForm({ sellerId, sku, eventId, reason }) {
  const anyReason = { value: "", label: "Any" };
  const eachReason = Object.keys(reasonMeanings).map((value) => ({ value, label: value }));
  const fields = [
    inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "all" }),
    inputField({ label: "SKU", name: "sku", value: sku, placeholder: "all" }),
    inputField({ label: "Event or order id", name: "eventId", value: eventId, placeholder: "all" }),
    selectField({ label: "Reason", name: "reason", choices: [anyReason, ...eachReason], chosen: reason }),
  ];
  return filterForm({ fields, submitLabel: "Filter", pageName: "rejections" });
}

function leftOutNotice({ rejectedAt }, reason) {
  return banner(
    "warn",
    "This filter may leave some out.",
    ["Some rejected records have no seller that could be read, the latest at ", timestamp(rejectedAt), " UTC. "],
    pageLink("rejections", { unattributed: true, reason }, "See them, with their record keys"),
  );
}

// A record that could not be read has only its key to say whose it is.
function subject(rejection) {
  const { sellerId, sku, key } = rejection;
  if (sellerId && sku) {
    return [skuLink(rejection), softText(sellerLink(rejection))];
  }
  return [sellerId && sellerLink(rejection), sku && name(sku), key && recordKey(rejection)];
}

function recordKey({ key, keyTruncated }) {
  return softText("record key ", bytesAsText(key), keyTruncated && "…");
}

// An id with no SKU may be an order's or an event's, and a search finds out which.
function rejectedId(rejection) {
  const { sellerId, sku, eventId } = rejection;
  if (!eventId) {
    return softSpan("none");
  }
  return sellerId && sku ? eventLink(rejection) : pageLink("search", { q: eventId }, name(eventId));
}

export function rejectionCause({ detail, source, key, keyTruncated, original, truncated }) {
  // An event that was sent to a flow which took over its input has no place in that input.
  const place = source.partition < 0 ? "sent directly" : `partition ${source.partition} offset ${source.offset}`;
  const details = element(
    "details",
    {},
    element("summary", {}, `Original bytes, ${place}`),
    // The tabindex lets the keyboard scroll a long record.
    element("pre", { tabindex: 0 }, original ? bytesAsText(original) : "(no value)"),
    truncated ? softText("The record had more; this is the part that was kept.") : null,
    key && recordKey({ key, keyTruncated }),
  );
  return [element("p", {}, plainText(detail)), details];
}
