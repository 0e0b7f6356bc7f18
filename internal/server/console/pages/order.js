// One order: its state, its own history, and what became of each of its lines.

import { badge, card, pageHeading, separated, sideBySide, softText, verdict } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { tellLineEntry } from "../parts/entry.js";
import { capitalize, formatDuration, formatNumber, pluralize } from "../parts/format.js";
import { absenceVerdict, freshnessLine } from "../parts/freshness.js";
import { orderLink, pageLink, sellerLink, skuLink } from "../parts/links.js";
import { describeReason } from "../parts/reasons.js";
import { name } from "../parts/text.js";
import { timeLeft, timestamp } from "../parts/time.js";
import { httpStatus } from "../server/api.js";
import { lookUp } from "../server/lookup.js";

const pollMilliseconds = 2000;

export const orderStates = {
  pending: { tone: "accent", meaning: "Its lines are being asked for." },
  held: { tone: "accent", meaning: "Every line is held" },
  taken: { tone: "good", meaning: "Every line has left the stock." },
  released: { meaning: "It was called off, and holds nothing." },
  expired: { tone: "warn", meaning: "It was not confirmed in time, and holds nothing." },
  refused: { tone: "bad", meaning: "Not every line could be had, so it got none." },
};

// What the ledger found, in a record that answers no request.
const ledgerSteps = { refused: "A line could not be had", expired: "Its time ran out" };
const actionWords = { confirm: "Confirmation", release: "Release", extend: "Extension" };

// lookUpOrder is lookUp that gives {} in a flow of format 1, which has no orders.
export async function lookUpOrder(path, signal) {
  try {
    return await lookUp(path, {}, signal);
  } catch (error) {
    if (error.status === httpStatus.unprocessable) {
      return {};
    }
    throw error;
  }
}

// orderLine sums an order up in one line.
export function orderLine({ orderId, state, lines = [], acceptedAt }) {
  const placed = acceptedAt && ["placed ", timestamp(acceptedAt), " UTC"];
  const facts = separated(" · ", [pluralize(lines.length, "line"), placed]);
  return element("p", {}, orderLink(orderId), " ", badge(orderStates[state]?.tone, state), " ", facts);
}

export function orderPage({ id }, visit) {
  const story = visit.section({
    read: (signal) => lookUpOrder(["orders", id, "history"], signal),
    render: ({ found, freshness }) => (found ? orderStory(found, visit) : unknownOrder(id, freshness)),
    pollAfter: ({ found }) => found && isInMotion(found) && pollMilliseconds,
  });
  return [pageHeading(["Order ", name(id)]), story.node];
}

// An order's state changes first, and its lines follow.
function isInMotion({ order, lines }) {
  const isStillHeld = ({ entries }) => ["hold", "extend"].includes(entries.findLast(isApplied)?.operation);
  return order.state === "pending" || order.state === "held" || lines.some(isStillHeld);
}

function isApplied(entry) {
  return entry.kind === "applied";
}

function unknownOrder(id, freshness) {
  if (!freshness) {
    return verdict("warn", "Unknown order.", "This flow has format 1, which has no orders.");
  }
  const links = [
    pageLink("rejections", { eventId: id }, "See whether it was rejected"),
    pageLink("search", { q: id }, "Search for it"),
  ];
  const waysOn = ["Case matters. ", separated(" · ", links)];
  return absenceVerdict({
    lead: "Unknown order.",
    noRecord: "The ledger has no order with this id",
    freshness,
    waysOn,
  });
}

function orderStory({ order, records, lines, more, freshness }, visit) {
  const lineCards = lines.map((line) => lineCard(line, order));
  return [
    freshnessLine(freshness, () => visit.refresh()),
    stateVerdict(order),
    card("The order's history (UTC)", story(records, tellRecord)),
    lines.length > 0 && sideBySide(lineCards),
    more ? softText("This order has more history than can be shown.") : null,
  ];
}

function stateVerdict({ state, expiresAt }) {
  const { tone, meaning } = orderStates[state] ?? {};
  const node = verdict(tone, `${capitalize(state)}.`, meaning);
  // The time left is added afterwards, so that it is not read out again at each poll.
  if (state === "held") {
    node.append(" until ", timestamp(expiresAt), " UTC: ", timeLeft(expiresAt), ".");
  }
  return node;
}

// story lists records or entries, oldest first, each with the time at which the ledger accepted it.
function story(steps, tell) {
  const item = (step) => element("li", {}, element("div", {}, tell(step)), timestamp(step.acceptedAt));
  return element("ol", { class: "story" }, steps.map(item));
}

function tellRecord({ action, lines, holdSeconds, reason, state, expiresAt }) {
  if (reason) {
    const request = actionWords[action] ?? "Another order with this id";
    return [badge("bad", "refused"), ` ${request} came, but ${describeReason(reason)}`];
  }
  const outcome = state && [badge(orderStates[state]?.tone, state), " "];
  const until = expiresAt && state === "held" && [", until ", timestamp(expiresAt)];
  if (action) {
    return [outcome, `${actionWords[action] ?? action} accepted`, until];
  }
  if (lines) {
    const wish = holdSeconds ? `to be held for ${formatDuration(1000 * holdSeconds)}` : "to be taken at once";
    return [outcome, `Placed with ${pluralize(lines.length, "line")}, ${wish}`];
  }
  return [outcome, ledgerSteps[state] ?? "Every line could be had", until];
}

function lineCard(line, { faults = [] }) {
  const { sellerId, sku, locationId, quantity, entries } = line;
  const fault = faults.find((at) => at.sellerId === sellerId && at.sku === sku && at.locationId === locationId);
  return card(
    [`${formatNumber(quantity)} × `, skuLink(line)],
    softText("Seller ", sellerLink(line), locationId && [" · at ", name(locationId)]),
    fault && element("p", { class: "toned bad" }, describeFault(fault)),
    entries.length > 0 ? story(entries, tellLineEntry) : softText("This line has no entry."),
  );
}

function describeFault({ reason, available }) {
  const cause = reason === "below_minimum" ? `${formatNumber(available)} were available` : describeReason(reason);
  return `This line is at fault: ${cause}.`;
}
