// Answers whether one event counted: it was applied, refused or rejected, or it was never seen.

import { factList, softText, verdict } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { entryChange, entryOrigin, tellEntry } from "../parts/entry.js";
import { formatNumber } from "../parts/format.js";
import { inputField } from "../parts/forms.js";
import { absenceVerdict } from "../parts/freshness.js";
import { pageLink } from "../parts/links.js";
import { questionCard } from "../parts/question.js";
import { describeReason } from "../parts/reasons.js";
import { name, plainText } from "../parts/text.js";
import { timestamp } from "../parts/time.js";
import { lookUp } from "../server/lookup.js";
import { lookUpOrder, orderLine } from "./order.js";
import { rejectionCause } from "./rejections.js";

const reversibleOperations = ["adjust", "confirm", "transfer"];

export function eventCard(key, visit) {
  const { eventId } = visit.params;
  return questionCard({
    visit,
    title: "Did an event count?",
    fields: [inputField({ label: "Event id", name: "eventId", value: eventId, required: true })],
    submitLabel: "Look up",
    needs: "eventId",
    read: (question, signal) => readEvent(key, question.eventId, signal),
    render: eventOutcome,
  });
}

// readEvent's trace is null if the ledger has no record of the id.
export async function readEvent(key, eventId, signal) {
  const path = ["stock", key.sellerId, key.sku, "events", eventId];
  const { found: trace, freshness } = await lookUp(path, { followUps: true }, signal);
  // An order's entries are in a SKU's history, but they are no events.
  const order = trace ? null : (await lookUpOrder(["orders", eventId], signal)).found;
  return { key, eventId, trace, order, freshness };
}

export function eventOutcome(answer) {
  const { trace } = answer;
  if (!trace) {
    return notSeen(answer);
  }
  const entries = [trace.entry, ...(trace.others ?? [])].filter(Boolean);
  return element(
    "div",
    { class: "stack" },
    outcomeVerdict(trace),
    entries.map((entry) => entryFacts(entry, followUpsOf(entry, trace))),
    trace.rejections.map(rejectionFacts),
    trace.more ? softText("There are more under this id than can be shown.") : null,
  );
}

function notSeen({ eventId, order, freshness }) {
  if (order) {
    return verdict("accent", "That is an order's id.", "No event of this SKU has it.", orderLine(order));
  }
  const noRecord = ["The ledger has no record of ", name(eventId), " for this SKU"];
  const waysOn = [
    "Case matters. It may also be ",
    pageLink("rejections", { eventId }, "rejected under another SKU"),
    ", be in ",
    pageLink("rejections", { unattributed: true }, "a record that could not be read"),
    ", or have had a rejection that Kafka no longer keeps.",
  ];
  return absenceVerdict({ lead: "Never seen.", noRecord, freshness, waysOn });
}

function outcomeVerdict(trace) {
  const { entry, others, rejections } = trace;
  if (!entry) {
    return verdict("bad", "Rejected.", `It did not count, because ${describeReason(rejections[0].reason)}.`);
  }
  if (others?.length > 0) {
    return verdict("warn", "Several events have this id.", "They differ in location or origin, and each is below.");
  }
  if (entry.kind === "refused") {
    return verdict("bad", "Refused.", `It did not count, because ${describeReason(entry.reason)}.`);
  }
  if (isReversed(followUpsOf(entry, trace))) {
    return verdict("warn", "Applied, and later reversed.", "The stock is as it would have been without it.");
  }
  const otherCopies = rejections.length > 0 && " Another record with its id was rejected, as shown below.";
  return verdict("good", "Applied.", "It counted once, however often it was sent.", otherCopies);
}

// An entry that names another has its location and its origin, or lacks them.
function followUpsOf(entry, { followUps }) {
  const agree = (a, b) => !a || !b || a === b;
  return (followUps ?? []).filter(
    (later) => agree(later.locationId, entry.locationId) && agree(later.origin, entry.origin),
  );
}

function isReversed(followUps) {
  return followUps.some((later) => later.operation === "reverse");
}

function entryFacts(entry, followUps) {
  const { sellerId, sku, eventId } = entry;
  const canRevert =
    entry.kind === "applied" && reversibleOperations.includes(entry.operation) && !isReversed(followUps);
  const tellLater = (later) =>
    element("div", {}, tellEntry(later), ", at ", timestamp(later.acceptedAt), entryOrigin(later));
  return factList([
    { name: "What happened", value: tellEntry(entry) },
    { name: "Change", value: entryChange(entry) },
    { name: "Event time (UTC)", value: timestamp(entry.eventTime) },
    { name: "Accepted (UTC)", value: [timestamp(entry.acceptedAt), `, as entry ${formatNumber(entry.seq)}`] },
    { name: "Origin", value: entry.origin && name(entry.origin) },
    { name: "Reference", value: entry.reference && plainText(entry.reference) },
    { name: "Later", value: followUps.length > 0 && followUps.map(tellLater) },
    { name: "If it is wrong", value: canRevert && pageLink("incidents", { sellerId, sku, eventId }, "Undo it…") },
  ]);
}

function rejectionFacts(rejection) {
  return factList([
    { name: "Rejected (UTC)", value: [timestamp(rejection.rejectedAt), ", as ", name(rejection.reason)] },
    { name: "Cause", value: rejectionCause(rejection) },
  ]);
}
