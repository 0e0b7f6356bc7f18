// Answers what a SKU's stock was at a past time.

import { softText, verdict } from "../parts/components.js";
import { formatNumber } from "../parts/format.js";
import { inputField, timeZoneField } from "../parts/forms.js";
import { freshnessLine } from "../parts/freshness.js";
import { questionCard } from "../parts/question.js";
import { serverTime } from "../parts/time.js";
import { nullIfUnknown } from "../server/api.js";
import { getFresh } from "../server/connection.js";

export function pastStockCard(key, visit) {
  const { day, time, timezone } = visit.params;
  return questionCard({
    visit,
    title: "What was the stock at the end of a day?",
    fields: [
      inputField({ label: "Day", name: "day", type: "date", value: day, max: "9999-12-31", required: true }),
      inputField({ label: "Or at this time", name: "time", type: "time", value: time }),
      timeZoneField(timezone),
    ],
    submitLabel: "Show",
    needs: "day",
    read: (question, signal) => readPastStock(key, question, signal),
    render: pastStock,
  });
}

async function readPastStock({ sellerId, sku }, { day, time, timezone = "UTC" }, signal) {
  const asOf = time ? `${day}T${time}:00` : day;
  const stock = await nullIfUnknown(getFresh(["stock", sellerId, sku], { asOf, timezone }, signal));
  const moment = time ? `at ${time} on ${day}` : `at the end of ${day}`;
  return { stock, moment: `${moment}, ${timezone}` };
}

function pastStock({ stock, moment }) {
  if (!stock) {
    return verdict("warn", "No stock yet", `${moment}: the ledger has no entry for this SKU by then.`);
  }
  const held = stock.held !== 0 && ` ${formatNumber(stock.held)} held, ${formatNumber(stock.available)} available.`;
  const caution =
    Date.parse(stock.asOf) > serverTime()
      ? "That time has not come yet, so this can still change."
      : "By event time, so a late event or a reversal can still change it.";
  return [
    verdict("accent", `${formatNumber(stock.quantity)} on hand`, `${moment}.`, held, softText(caution)),
    freshnessLine(stock.freshness),
  ];
}
