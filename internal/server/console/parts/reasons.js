// Why a record did not count. The console's test requires a line here for each of ledger.Reasons.
export const reasonMeanings = {
  malformed: "it could not be read",
  invalid: "it breaks a rule for events",
  unsupported_version: "its version is not known",
  unknown_schema: "its schema is not in the registry",
  too_large: "it is too large",
  too_old: "it is dated too long ago",
  in_future: "it is dated in the future",
  conflict: "its id was already used for something else",
  below_minimum: "not enough was available",
  overflow: "the stock would be too large",
  stale: "the stock had changed since it was looked at",
  not_found: "what it names was not found",
  already_ended: "what it names had already ended",
  expired: "the hold had expired",
  exceeds_hold: "it is more than was held",
  erased: "its seller has been erased",
};

// A newer server may give a reason that is not listed.
export function describeReason(reason) {
  return Object.hasOwn(reasonMeanings, reason) ? reasonMeanings[reason] : reason;
}
