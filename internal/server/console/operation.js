import { formatNumber } from "./format.js";

// describeOperation says what an entry's event asked for, as in "transfer 5 at LHR to MAN".
export function describeOperation(entry) {
  if (entry.kind === "correction") {
    return "";
  }
  const quantity = entry.countedQuantity ?? entry.transferQuantity ?? entry.holdQuantity ?? entry.confirmQuantity;
  const named = entry.confirms ?? entry.releases ?? entry.extends ?? entry.reverses;
  const parts = [
    entry.operation ?? "adjust",
    entry.orderId ? null : named,
    quantity === undefined ? null : formatNumber(quantity),
    entry.orderId && `for order ${entry.orderId}`,
    entry.locationId && `at ${entry.locationId}`,
    // A reversal's toLocationId is its target's, and the stock comes back from there.
    entry.toLocationId && `${entry.reverses ? "from" : "to"} ${entry.toLocationId}`,
    entry.requestedQuantity && `(a later count has seen its ${formatNumber(entry.requestedQuantity)})`,
  ];
  return parts.filter(Boolean).join(" ");
}
