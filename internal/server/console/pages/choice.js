// The entries that the user has unticked in a revert's preview.

import { card, softText } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { formatNumber, pluralize } from "../parts/format.js";
import { eventLink, sellerLink, skuLink } from "../parts/links.js";
import { numberColumn, table } from "../parts/table.js";
import { entriesWithStatus, matchColumns } from "./revert.js";

// An entry that was left out of an earlier revert is known only by its seq.
const leftOutColumns = [
  { heading: "Event", cell: (entry) => entry.eventId && eventLink(entry) },
  { heading: "SKU", cell: skuLink },
  { heading: "Seller", cell: sellerLink },
  numberColumn("Seq", "seq"),
];

export class Choice {
  // Each is { sellerId, sku, seq, eventId }. The first three name it, since several entries may have one eventId.
  #leftOut;
  #onChange;

  // saved is what toString gave, or nothing.
  constructor(saved, onChange) {
    this.#leftOut = JSON.parse(saved || "[]");
    this.#onChange = onChange;
  }

  toString() {
    return this.#leftOut.length > 0 ? JSON.stringify(this.#leftOut) : "";
  }

  // exceptions returns the filter's member except.
  exceptions() {
    return this.#leftOut.length > 0 && this.#leftOut.map(({ sellerId, sku, seq }) => ({ sellerId, sku, seq }));
  }

  // cards lists the entries that a preview would reverse, and those that were left out of it, each with a tick box.
  cards({ report, matches }) {
    const unlisted = entriesWithStatus(report, "to_reverse") - matches.length;
    const rest = unlisted > 0 && softText(`…and ${pluralize(unlisted, "more entry", "more entries")}.`);
    const ticks = (checked) => ({ heading: "Reverse", cell: (entry) => this.#tickBox(entry, checked) });
    return [
      matches.length > 0 && card("Entries to reverse", table([ticks(true), ...matchColumns], matches), rest),
      this.#leftOut.length > 0 && card("Left out by you", table([ticks(false), ...leftOutColumns], this.#leftOut)),
    ];
  }

  #tickBox({ sellerId, sku, seq, eventId }, checked) {
    const isOther = (entry) => entry.seq !== seq || entry.sku !== sku || entry.sellerId !== sellerId;
    const onchange = (event) => {
      const others = this.#leftOut.filter(isOther);
      this.#leftOut = event.target.checked ? others : [...others, { sellerId, sku, seq, eventId }];
      this.#onChange();
    };
    const label = `Reverse ${eventId ?? `entry ${formatNumber(seq)}`} of ${sku}`;
    return element("input", { type: "checkbox", checked, "aria-label": label, onchange });
  }
}
