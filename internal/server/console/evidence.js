import { badge, banner, card, count, facts, h, number, skuLink, soft, table, text, tile, time, visible } from "./dom.js";

const tones = { clean: "good", repaired: "good", passed: "good", drift: "warn", failed: "bad", incomplete: "bad", running: "accent" };

export const verdictBadge = ({ verdict }) => badge(tones[verdict], verdict);

export function scope({ sellerId, sku, from, to, partitions, fromOffset, toOffset }) {
  const limits = { seller: sellerId, SKU: sku, from, to, partitions, "from offset": fromOffset, "to offset": toOffset };
  return Object.entries(limits).filter(([, value]) => value !== undefined).map((pair) => pair.join(" ")).join(", ") || "everything";
}

function headline(e) {
  return {
    clean: "The history is sound, and every copy agrees with it.",
    repaired: `${count(e.changedRows, "row was", "rows were")} repaired and read back.`,
    drift: `The history is sound, but ${count(e.changedRows, "row differs", "rows differ")} from it.`,
    failed: "Do not trust the stock until you have followed the runbook. Nothing was changed.",
    empty: "The scope matched nothing, so nothing was proved.",
  }[e.verdict] ?? "The replay did not finish, so nothing was proved.";
}

const row = (r) => (r ? [h("strong", {}, number(r.quantity)), h("span", { class: "soft" }, ` seq ${r.seq}`)] : "none");

const finding = (check) => (!check.count ? soft(check.detail) : [
  h("p", {}, `${count(check.count, "fault")}: see `, h("code", {}, check.runbook)),
  (check.faults ?? []).map((f) => soft(visible(`${f.key ?? ""} at ${f.topic} partition ${f.partition} offset ${f.offset}: ${f.detail}`))),
]);

// report shows a finished replay; action goes beside its verdict.
export function report(e, action) {
  const audited = (n) => (e.request.noAudit ? "–" : number(n));
  return [
    banner(tones[e.verdict], `${e.verdict[0].toUpperCase()}${e.verdict.slice(1)}.`, headline(e), action),
    e.error && banner("bad", "Error:", visible(e.error)),
    h("div", { class: "tiles" }, tile("Entries read", number(e.eventsRead)), tile("Keys checked", number(e.keysChecked)),
      tile("Duplicates", audited(e.duplicates)), tile("Rejected", audited(e.rejected))),
    e.changedRows > 0 && card("Before and after", table([
      ["Copy", (c) => text(c.copy)], ["Seller", (c) => text(c.sellerId)], ["SKU", skuLink], ["Problem", (c) => badge("warn", c.problem)],
      ["Before", (c) => row(c.before), "number"], ["After", (c) => row(c.after), "number"],
    ], e.changes), e.changedRows > e.changes.length && soft(`…and ${count(e.changedRows - e.changes.length, "more row")}.`)),
    card("Checks", table([["Result", (c) => badge(tones[c.result], c.result)], ["Check", (c) => text(c.name)], ["Finding", finding]], e.checks ?? [])),
    card("Record", facts([
      ["Run by", text(e.runBy)], ["Started (UTC)", [time(e.startedAt), `, and took ${e.durationSeconds} s`]],
      !e.dryRun && ["Published", e.published ? "yes, and read back" : `no: ${e.publishNote ?? "it did not finish"}`],
      e.historySha256 && ["History SHA-256", h("code", {}, e.historySha256)],
      ...(e.lostInput ?? []).map((lost) => ["Lost input", `${lost.topic} partition ${lost.partition}, offsets ${lost.from} to ${lost.to - 1}`]),
    ])),
  ].filter(Boolean);
}
