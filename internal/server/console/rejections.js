import {
  badge,
  form,
  goToPage,
  inputField,
  pageHeading,
  selectField,
  softText,
  timestamp,
  untitledCard,
  untrustedText,
} from "./components.js";
import { element } from "./dom.js";
import { escapeInvisible } from "./format.js";
import { loadPagedTable } from "./table.js";

const reasons = [
  "malformed",
  "invalid",
  "unsupported_version",
  "unknown_schema",
  "too_large",
  "too_old",
  "conflict",
  "below_minimum",
  "overflow",
];

const rejectionColumns = [
  { heading: "Rejected (UTC)", cell: (rejection) => timestamp(rejection.rejectedAt) },
  { heading: "Reason", cell: reasonBadge },
  { heading: "Seller and SKU", cell: skuAboveSeller },
  { heading: "Event id", cell: (rejection) => untrustedText(rejection.eventId) },
  { heading: "Cause", cell: rejectionCause },
];

export async function rejectionsPage({ sellerId, sku, reason }, visit) {
  const filters = { sellerId, sku, reason };
  const isFiltered = Object.values(filters).some(Boolean);
  const rejections = await loadPagedTable({
    path: ["rejections"],
    filters,
    columns: rejectionColumns,
    emptyMessage: isFiltered ? "No rejection matches that filter." : "No rejection is on record.",
  });
  visit.show(
    pageHeading("Rejections", "Records that did not count, and why."),
    filterForm(filters),
    untitledCard(rejections),
  );
}

function filterForm({ sellerId, sku, reason }) {
  const anyReason = { value: "", label: "Any" };
  const eachReason = reasons.map((name) => ({ value: name, label: name }));
  return form({
    fields: [
      inputField({ label: "Seller", name: "sellerId", value: sellerId }),
      inputField({ label: "SKU", name: "sku", value: sku }),
      selectField({ label: "Reason", name: "reason", choices: [anyReason, ...eachReason], chosen: reason }),
    ],
    submitLabel: "Filter",
    onSubmit: (values) => goToPage("rejections", values),
  });
}

function reasonBadge({ reason }) {
  // Too little stock is ordinary business. The other reasons point to a fault in what was sent.
  const tone = reason === "below_minimum" ? "warn" : "bad";
  return badge(tone, reason);
}

function skuAboveSeller({ sellerId, sku }) {
  return [untrustedText(sku), softText(untrustedText(sellerId))];
}

function rejectionCause(rejection) {
  const { partition, offset } = rejection.source;
  // An event that was sent to a flow which took over its input has no place in that input.
  const place = partition < 0 ? "sent directly" : `partition ${partition} offset ${offset}`;
  const summary = element("summary", {}, `Original bytes, ${place}`);
  const details = element("details", {}, summary);
  // Most records are never opened, so each is decoded only when it first is.
  details.addEventListener("toggle", () => appendOriginal(details, rejection), { once: true });
  return [element("p", {}, escapeInvisible(rejection.detail)), details];
}

function appendOriginal(details, { original = "", truncated }) {
  const bytes = Uint8Array.from(atob(original), (character) => character.charCodeAt(0));
  // The tabindex lets the keyboard scroll a long record.
  details.append(element("pre", { tabindex: 0 }, formatBytes(bytes) || "(no value)"));
  if (truncated) {
    details.append(softText("The record was longer; this is its start."));
  }
}

// formatBytes gives text if the bytes are UTF-8, and otherwise hexadecimal.
function formatBytes(bytes) {
  // ignoreBOM keeps a byte order mark in the text, where the reader can see it.
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  try {
    return escapeInvisible(decoder.decode(bytes));
  } catch {
    return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");
  }
}
