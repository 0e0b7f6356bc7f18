// Follows one revert while it runs, and then shows its evidence.

import {
  actions,
  badge,
  card,
  factList,
  pageHeading,
  progressBar,
  separated,
  softText,
  tile,
  tileRow,
  verdict,
} from "../parts/components.js";
import { element } from "../parts/dom.js";
import { formatChange, formatNumber, pluralize } from "../parts/format.js";
import { eventLink, orderLink, pageLink, sellerLink, skuLink } from "../parts/links.js";
import { numberColumn, table } from "../parts/table.js";
import { name, plainText, sentence } from "../parts/text.js";
import { timestamp } from "../parts/time.js";
import { nullIfUnknown } from "../server/api.js";
import { getFresh } from "../server/connection.js";
import { describeRunner, handOverButtons, offsetsByTopic } from "./evidence.js";

const pollMillisecondsByState = { running: 400, unfinished: 3000 };
const stateTones = { running: "accent", done: "good", failed: "bad", unfinished: "warn" };
const idsNamed = 5;
const examplesShown = 2;

// Why a matching entry is not reversed, and what to do instead.
const leftStatuses = {
  already_reversed: { why: "Already reversed", instead: "Nothing: it is undone." },
  count: { why: "A count is no movement", instead: "Send a later count." },
  hold: { why: "A hold moves no stock", instead: "Release a hold that is still open." },
  order_line: { why: "An order stays whole", instead: "Release a held order, or send a taken one's return." },
  reversal: { why: "It is itself a reversal", instead: "Send its target again, under a new id." },
  opening_stock: { why: "It is the opening stock", instead: "Send a count or an adjustment." },
  forgotten: { why: "It is too old to be known", instead: "Send the opposite adjustment." },
  refused: { why: "Its reversal was refused", instead: "Send the opposite adjustment, or a count." },
  undecided: { why: "Its reversal has no outcome yet", instead: "It counts when a processor takes it." },
};

export const matchColumns = [
  { heading: "Event", cell: matchLink },
  { heading: "SKU", cell: (match) => [skuLink(match), match.locationId && [" at ", name(match.locationId)]] },
  { heading: "Seller", cell: sellerLink },
  { heading: "Accepted (UTC)", cell: (match) => timestamp(match.acceptedAt) },
  { heading: "It made", cell: describeMovement, alignRight: true },
  numberColumn("Its reversal makes", "change", formatChange),
];

const leftColumns = [
  numberColumn("Entries", "entries"),
  { heading: "Why", cell: ({ status }) => leftStatuses[status]?.why ?? name(status), wide: true },
  { heading: "Instead", cell: ({ status }) => leftStatuses[status]?.instead },
  {
    heading: "Such as",
    cell: ({ examples }) => separated(", ", withDistinctIds(examples).slice(0, examplesShown).map(matchLink)),
  },
];

// An order has several entries, and one id may be used for several SKUs.
function withDistinctIds(matches) {
  return [...new Map(matches.map((match) => [match.orderId ?? match.eventId, match])).values()];
}

function matchLink(match) {
  return match.orderId ? ["order ", orderLink(match.orderId)] : eventLink(match);
}

function describeMovement({ deltaQuantity, transferQuantity, toLocationId }) {
  return toLocationId ? [`${formatNumber(transferQuantity)} to `, name(toLocationId)] : formatChange(deltaQuantity);
}

export function entriesWithStatus({ groups }, status) {
  return groups.find((group) => group.status === status)?.entries ?? 0;
}

function entriesLeftInEffect(report) {
  const undone = ["to_reverse", "reversed", "already_reversed"].map((status) => entriesWithStatus(report, status));
  return undone.reduce((left, entries) => left - entries, report.matched);
}

// A revert that has not stored its end has no totals.
export function hasTotals({ state }) {
  return state === "done" || state === "failed";
}

export function stateBadge(revert) {
  const leavesSome = revert.state === "done" && entriesLeftInEffect(revert) > 0;
  return leavesSome ? badge("warn", "done, some left") : badge(stateTones[revert.state], revert.state);
}

// describeFilter gives "seller acme, ids that start with import-77-".
export function describeFilter({ sellerId, sku, acceptedFrom, acceptedTo, idPrefix, reference, eventIds, except }) {
  return separated(", ", [
    sellerId && ["seller ", name(sellerId)],
    sku && ["SKU ", name(sku)],
    acceptedFrom && ["accepted from ", timestamp(acceptedFrom)],
    acceptedTo && ["accepted up to ", timestamp(acceptedTo)],
    idPrefix && ["ids that start with ", name(idPrefix)],
    reference && ["reference ", name(reference)],
    eventIds && (eventIds.length > idsNamed ? pluralize(eventIds.length, "chosen id") : ["id ", idList(eventIds)]),
    except && `but for ${pluralize(except.length, "entry", "entries")}`,
  ]);
}

function idList(eventIds) {
  const names = eventIds.map((id) => name(id));
  return separated(", ", names);
}

export function revertTiles(report) {
  const { executed, added, removed, movedBack } = report;
  const entries = entriesWithStatus(report, executed ? "reversed" : "to_reverse");
  return tileRow(
    tile(executed ? "Entries reversed" : "Entries to reverse", formatNumber(entries)),
    tile("Units put back", formatNumber(added)),
    tile("Units taken out", formatNumber(removed)),
    movedBack > 0 && tile("Units moved back", formatNumber(movedBack)),
    tile("Entries left in effect", formatNumber(entriesLeftInEffect(report) + (report.matchedLater ?? 0))),
  );
}

export function leftCard({ groups }) {
  const left = groups.filter(({ status }) => status !== "to_reverse" && status !== "reversed");
  return left.length > 0 && card("Matching entries that this does not reverse", table(leftColumns, left));
}

export function revertPage({ id }, visit) {
  const report = visit.section({
    read: (signal) => nullIfUnknown(getFresh(["reverts", id], {}, signal)),
    render: (revert) => (revert ? renderRevert(revert) : unknownRevert()),
    pollAfter: (revert) => pollMillisecondsByState[revert?.state],
    isFinal: (revert) => revert && hasTotals(revert),
  });
  return [pageHeading(["Revert ", name(id.replace(/^revert-/, ""))]), report.node];
}

function unknownRevert() {
  const seeAll = pageLink("incidents", {}, "See all reverts");
  return verdict("warn", "Unknown revert.", "The evidence has no revert with this id. ", seeAll);
}

function renderRevert(revert) {
  const subject = softText("Events: ", describeFilter(revert.filter));
  if (revert.state === "running") {
    return [subject, card("Running", progressBar(revert.progress ?? {}, "Reversing"))];
  }
  const { id, groups } = revert;
  const examples = groups.find(({ status }) => status === "reversed")?.examples;
  return [
    element("div", { class: "toolbar" }, subject, actions(handOverButtons({ list: "reverts", id }))),
    revertVerdict(revert),
    hasTotals(revert) && [revertTiles(revert), leftCard(revert)],
    examples && reversedCard(revert, examples),
    recordCard(revert),
  ];
}

function reversedCard(revert, examples) {
  const unlisted = entriesWithStatus(revert, "reversed") - examples.length;
  const whereTheRestIs = "The record has only these examples. Every reversal is among its SKU's entries.";
  const rest = unlisted > 0 && softText(`…and ${formatNumber(unlisted)} more. ${whereTheRestIs}`);
  return card("Reversed", table(matchColumns, examples), rest);
}

function revertVerdict(revert) {
  const { eventIds, except, ...otherFilters } = revert.filter;
  const sameFilter = { ...otherFilters, eventId: eventIds?.join("\n"), leftOut: except && JSON.stringify(except) };
  const previewAgain = element(
    "p",
    { class: "no-print" },
    pageLink("incidents", sameFilter, "Preview this filter again"),
  );
  const isSafe = " It is safe to run again: nothing is reversed twice.";
  if (revert.state === "unfinished") {
    const cause = "It began and stored no result, so some entries may be reversed and others not.";
    return verdict("warn", "Unfinished.", cause, isSafe, previewAgain);
  }
  if (revert.state === "failed") {
    return verdict("bad", "It ended early.", sentence(revert.error), isSafe, previewAgain);
  }
  const reversed = `${pluralize(entriesWithStatus(revert, "reversed"), "entry was", "entries were")} reversed.`;
  const left = entriesLeftInEffect(revert);
  const { matchedLater } = revert;
  const notes = [
    left > 0 && ` ${pluralize(left, "matching entry is", "matching entries are")} still in effect.`,
    matchedLater > 0 && ` Since the preview, ${formatNumber(matchedLater)} more came that match. Those are in effect.`,
  ].filter(Boolean);
  const nextStep = " Send the right events under new ids, since the old ids stay known.";
  return verdict(
    notes.length > 0 ? "warn" : "good",
    "Done.",
    reversed,
    notes,
    nextStep,
    notes.length > 0 && previewAgain,
  );
}

function describeException(entry) {
  return [`entry ${formatNumber(entry.seq)} of `, skuLink(entry), " (", name(entry.sellerId), ")"];
}

function recordCard({ runBy, reason, startedAt, finishedAt, flow, flowId, filter, offsets }) {
  const facts = [
    { name: "Reason", value: reason && plainText(reason) },
    { name: "Run by", value: describeRunner({ runBy }) },
    { name: "Started (UTC)", value: timestamp(startedAt) },
    { name: "Ended (UTC)", value: finishedAt && timestamp(finishedAt) },
    { name: "Flow", value: plainText(`${flow} (${flowId})`) },
    { name: "Chosen ids", value: filter.eventIds?.length > idsNamed && idList(filter.eventIds) },
    { name: "Left out", value: filter.except && separated(", ", filter.except.map(describeException)) },
    { name: "Covered", value: offsetsByTopic(offsets) },
  ];
  return card("Record", factList(facts));
}
