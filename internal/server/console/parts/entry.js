// Tells an entry as what happened, as in "Counted 95 at LHR, 3 short".

import { badge, softText } from "./components.js";
import { element } from "./dom.js";
import { capitalize, formatChange, formatNumber, magnitude, total } from "./format.js";
import { eventLink, orderLink, replayLink } from "./links.js";
import { describeReason } from "./reasons.js";
import { name, plainText } from "./text.js";
import { timestamp } from "./time.js";

// Each operation says what was done, and what was asked for if that was refused.
const operations = {
  adjust: {
    done: (entry) => [movementVerb(entry, "Added ", "Removed "), units(askedChange(entry)), at(entry)],
    asked: (entry) => [movementVerb(entry, "add ", "remove "), units(askedChange(entry)), at(entry)],
  },
  count: {
    done: (entry) => ["Counted ", units(entry.countedQuantity), at(entry), ", ", countFinding(entry)],
    asked: (entry) => ["record a count of ", units(entry.countedQuantity), at(entry)],
  },
  transfer: {
    done: (entry) => ["Moved ", transferRoute(entry)],
    asked: (entry) => ["move ", transferRoute(entry)],
  },
  hold: {
    done: (entry) => ["Held ", units(entry.holdQuantity), at(entry), forOrder(entry), until(entry)],
    asked: (entry) => ["hold ", units(entry.holdQuantity), at(entry), forOrder(entry)],
  },
  confirm: {
    done: (entry) => ["Took ", units(askedChange(entry)), at(entry), " for ", holder(entry), freedRest(entry)],
    asked: (entry) => ["confirm ", holder(entry)],
  },
  release: {
    done: (entry) => ["Released ", holder(entry), freed(entry)],
    asked: (entry) => ["release ", holder(entry)],
  },
  extend: {
    done: (entry) => ["Set ", holder(entry), " to expire at ", timestamp(entry.expiresAt)],
    asked: (entry) => ["extend ", holder(entry)],
  },
  expire: {
    done: (entry) => ["Time ran out for ", holder(entry), freed(entry)],
    asked: (entry) => ["end ", holder(entry)],
  },
  reverse: {
    done: (entry) => ["Reversed ", reversalTarget(entry), reversalEffect(entry)],
    asked: (entry) => ["reverse ", reversalTarget(entry)],
  },
};

export function tellEntry(entry) {
  if (entry.kind === "correction") {
    return [badge("warn", "correction"), " Replay ", replayLink(entry.replayId), " put the running total right"];
  }
  if (isOpeningStock(entry)) {
    return ["Opening stock of ", element("strong", {}, formatNumber(entry.deltaQuantity)), at(entry)];
  }
  // The entries of format 1 have no operation, and a newer server may have one that is not listed.
  const { operation = "adjust" } = entry;
  const otherOperation = () => name(operation);
  const { done = otherOperation, asked = otherOperation } = operations[operation] ?? {};
  if (entry.kind === "refused") {
    return [badge("bad", "refused"), " Asked to ", asked(entry), ", but ", describeRefusal(entry)];
  }
  return [done(entry), seenByCount(entry)];
}

const lineSteps = {
  hold: (entry) => ["Held ", units(entry.holdQuantity)],
  extend: (entry) => ["Set to expire at ", timestamp(entry.expiresAt)],
  confirm: (entry) => ["Took ", units(askedChange(entry)), " from the stock"],
  release: (entry) => ["Released", freed(entry)],
  expire: (entry) => ["Time ran out", freed(entry)],
};

// tellLineEntry is tellEntry for an order's own page, which has named the order and the location already.
export function tellLineEntry(entry) {
  if (entry.kind === "refused") {
    return [badge("bad", "refused"), " ", capitalize(describeRefusal(entry))];
  }
  const tell = lineSteps[entry.operation];
  return tell ? [tell(entry), seenByCount(entry)] : tellEntry(entry);
}

function seenByCount({ requestedQuantity }) {
  return requestedQuantity && softText("A count with a later time had already seen this.");
}

export function entryChange({ kind, deltaQuantity }) {
  const isNone = kind !== "applied" || deltaQuantity === 0;
  return isNone ? element("span", { class: "soft" }, "none") : formatChange(deltaQuantity);
}

// entryOrigin is a line with the id and the reference that the producer gave, for an entry that comes from an event.
export function entryOrigin(entry) {
  const { eventId, orderId, operation, reference } = entry;
  if (!eventId || orderId || operation === "expire") {
    return null;
  }
  return element("p", { class: "soft small" }, "event ", eventLink(entry), reference && [" · ", plainText(reference)]);
}

function isOpeningStock({ eventId, source }) {
  return source.partition === -1 && ["opening-stock", "opening-stock-at-location"].includes(eventId);
}

function describeRefusal({ orderId, reason }) {
  return orderId && reason === "already_ended" ? "the order had already ended" : describeReason(reason);
}

function units(quantity) {
  return element("strong", {}, formatNumber(magnitude(quantity)));
}

// A movement that a later count had seen changed nothing, so what it asked for is kept beside that.
function askedChange({ requestedQuantity, deltaQuantity }) {
  return requestedQuantity ?? deltaQuantity;
}

function movementVerb(entry, increase, decrease) {
  return askedChange(entry) < 0 ? decrease : increase;
}

function at({ locationId }) {
  return locationId && [" at ", name(locationId)];
}

function until({ expiresAt }) {
  return expiresAt && [" until ", timestamp(expiresAt)];
}

function forOrder({ orderId }) {
  return orderId && [" for order ", orderLink(orderId)];
}

// A count that is older than the latest also changes nothing, so no change does not show that it agreed.
function countFinding({ deltaQuantity }) {
  if (deltaQuantity === 0) {
    return "no change";
  }
  const finding = `${formatNumber(magnitude(deltaQuantity))} ${deltaQuantity < 0 ? "short" : "over"}`;
  return element("strong", { class: "toned warn" }, finding);
}

function transferRoute({ transferQuantity, locationId, toLocationId }) {
  return [units(transferQuantity), locationId && [" from ", name(locationId)], " to ", name(toLocationId)];
}

function holder(entry) {
  if (entry.orderId) {
    return ["order ", orderLink(entry.orderId)];
  }
  const eventId = entry.holdId ?? entry.confirms ?? entry.releases ?? entry.extends;
  return ["hold ", eventLink({ ...entry, eventId })];
}

function freed({ heldDelta }) {
  return heldDelta && [", which freed ", units(heldDelta)];
}

// A confirmation of a part of a hold frees the rest.
function freedRest(entry) {
  const rest = total(-(entry.heldDelta ?? 0), askedChange(entry));
  return rest > 0 && [", and freed ", units(rest)];
}

function reversalTarget(entry) {
  return eventLink({ ...entry, eventId: entry.reverses });
}

function reversalEffect(entry) {
  // A reversal's toLocationId is its target's, and the stock comes back from there.
  if (entry.toLocationId) {
    return [", moving its stock back from ", name(entry.toLocationId)];
  }
  return [movementVerb(entry, ", putting back ", ", taking away "), units(askedChange(entry)), at(entry)];
}
