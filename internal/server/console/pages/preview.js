// What a revert would change, and the button that carries it out.

import { actions, banner, card, softText, stockFigure, unknown, verdict } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { formatChange, formatNumber, pluralize, total } from "../parts/format.js";
import { confirmation, inputField, runByField } from "../parts/forms.js";
import { sellerLink, skuLink } from "../parts/links.js";
import { numberColumn, table } from "../parts/table.js";
import { timestamp } from "../parts/time.js";
import { ApiError, httpStatus, post, postForLines, start } from "../server/api.js";
import { describeFilter, entriesWithStatus, leftCard, revertTiles } from "./revert.js";

// The server sends a line each second.
const silenceSeconds = 8;

const skuColumns = [
  { heading: "SKU", cell: skuLink, wide: true },
  { heading: "Seller", cell: sellerLink },
  numberColumn("Entries", "entries"),
  numberColumn("On hand now", "now", knownStock),
  numberColumn("Change", "change", formatChange),
  numberColumn("Afterwards", "afterwards", (quantity) => element("strong", {}, knownStock(quantity))),
];

function knownStock(quantity) {
  return quantity === undefined ? unknown() : stockFigure(quantity);
}

export async function readPreview(filter, { signal, onProgress }) {
  for await (const line of postForLines(["reverts", "preview"], filter, { signal, silenceSeconds })) {
    signal.throwIfAborted();
    if (line.error) {
      throw new Error(line.error);
    }
    if (line.preview) {
      return { ...line.preview, skus: await withStock(line.preview.skus ?? [], signal) };
    }
    onProgress(line.progress);
  }
  throw new ApiError(httpStatus.noAnswer, "The server's answer broke off.");
}

// withStock adds to each SKU what it has on hand now, and would have afterwards.
async function withStock(skus, signal) {
  if (skus.length === 0) {
    return skus;
  }
  const keys = skus.map(({ sellerId, sku }) => ({ sellerId, sku }));
  const { items } = await post(["stock", "batch"], { keys }, { signal, params: { fresh: true } });
  return skus.map((row) => {
    const stock = items.find(({ sellerId, sku }) => sellerId === row.sellerId && sku === row.sku);
    return stock ? { ...row, now: stock.quantity, afterwards: total(stock.quantity, row.change) } : row;
  });
}

// renderPreview shows all but the single entries. It calls onStart(id) when the user has started the revert.
export function renderPreview(preview, onStart) {
  const { report, skus, skuCount } = preview;
  const backlog = report.backlog > 0 && backlogNotice(report.backlog);
  if (report.matched === 0) {
    const hint = "Every filter must match, and case and spaces matter. Times are those of acceptance, not event times.";
    return [verdict("warn", "No applied entry matches.", hint), backlog];
  }
  if (entriesWithStatus(report, "to_reverse") === 0) {
    const cause = `${pluralize(report.matched, "entry matches", "entries match")}, as shown below.`;
    return [verdict("warn", "There is nothing to reverse.", cause), backlog, leftCard(report)];
  }

  const summary = verdict("accent", "Nothing has changed yet.", "This would reverse ", describeAmount(preview), ".");
  summary.append(actions(revertConfirmation(preview, onStart)));
  const unlistedSkus = skuCount - skus.length;
  return [
    summary,
    backlog,
    revertTiles(report),
    card(
      "What would change",
      table(skuColumns, skus),
      unlistedSkus > 0 && softText(`…and ${pluralize(unlistedSkus, "more SKU")}.`),
      element("p", { class: "soft freshness" }, "Previewed at ", timestamp(report.finishedAt), " UTC"),
    ),
    leftCard(report),
  ];
}

function describeAmount({ report, skuCount }) {
  const entries = pluralize(entriesWithStatus(report, "to_reverse"), "entry", "entries");
  return `${entries} of ${pluralize(skuCount, "SKU")}`;
}

function backlogNotice(backlog) {
  const effect = "Any bad events among them are not in this preview. Preview again once they are processed.";
  return banner("warn", `${pluralize(backlog, "record is", "records are")} still waiting.`, effect);
}

function revertConfirmation(preview, onStart) {
  const { filter, offsets, added, removed } = preview.report;

  // With the preview's own times and offsets, nothing is reversed that the user has not seen.
  async function revert({ reason, runBy }) {
    const { id } = await start(["reverts"], { ...filter, offsets, reason, runBy });
    onStart(id);
  }

  const effect = `It puts ${pluralize(added, "unit")} back into stock, and takes ${formatNumber(removed)} out.`;
  return confirmation({
    openLabel: "Revert these…",
    title: `Reverse ${describeAmount(preview)}?`,
    explanation: [
      element("p", {}, "Those that match ", describeFilter(filter), `. ${effect}`),
      belowZeroWarning(preview.skus),
      softText("A reversal cannot be undone. To put an event back, send it again under a new id."),
    ],
    fields: [inputField({ label: "Reason", name: "reason", required: true, pattern: ".*\\S.*" }), runByField()],
    confirmLabel: "Revert",
    failureLead: "The revert did not start.",
    onConfirm: revert,
  });
}

function belowZeroWarning(skus) {
  const goesBelowZero = skus.some(({ change, afterwards }) => change < 0 && afterwards < 0);
  return goesBelowZero && element("p", { class: "toned bad" }, "Some stock will be below zero.");
}
