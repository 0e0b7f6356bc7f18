import { get, list } from "./api.js";
import { stockChart } from "./chart.js";
import { badge, card, empty, field, form, h, heading, href, number, skuLink, text, tile, time } from "./dom.js";

export async function stock({ sellerId, prefix }, show) {
  const search = (params) => (location.hash = href("stock", params));
  const filters = form("Search", search, field("Seller", "sellerId", { value: sellerId }), field("SKU starts with", "prefix", { value: prefix }));
  filters.oninput = () => (filters.elements.sellerId.required = filters.elements.prefix.value !== "");
  show(heading("Stock", "Sellers and SKUs are case-sensitive."), filters, card(null, await list(["stock"], { sellerId, prefix }, [
    ["Seller", (row) => h("a", { href: href("stock", { sellerId: row.sellerId }) }, text(row.sellerId))], ["SKU", skuLink],
    ["Stock", (row) => h("strong", { class: row.quantity < 0 ? "toned bad" : null }, number(row.quantity)), "number"],
    ["Entries", (row) => number(row.seq), "number"], ["Updated (UTC)", (row) => time(row.updatedAt), "number"],
  ], sellerId ? "No stock matches that search." : "There is no stock yet. Send an event, and it shows here.")));
}

const tones = { applied: "good", refused: "bad", correction: "warn" };

const entryColumns = [
  ["Seq", (e) => number(e.seq)],
  ["Entry", (e) => badge(tones[e.kind], [e.kind, e.reason].filter(Boolean).join(": "))],
  ["Change", (e) => h(e.kind === "refused" ? "s" : "span", {}, e.deltaQuantity > 0 ? "+" : "", number(e.deltaQuantity)), "number"],
  ["Stock after", (e) => h("strong", {}, number(e.quantity)), "number"],
  ["Event time (UTC)", (e) => time(e.eventTime)],
  ["Event id", (e) => (e.replayId ? h("a", { href: href("replay", { id: e.replayId }) }, text(e.replayId)) : text(e.eventId))],
  ["Reference", (e) => text(e.reference)],
];

export async function sku({ sellerId = "", sku = "" }, show) {
  const key = ["stock", sellerId, sku];
  const now = await get(key, { fresh: true });
  const [timeline, entries] = await Promise.all([get([...key, "timeline"]), list([...key, "history"], {}, entryColumns, "")]);
  const link = (page, words) => [" · ", h("a", { href: href(page, { sellerId, sku }) }, words)];
  show(
    heading(text(sku), "Seller ", h("a", { href: href("stock", { sellerId }) }, text(sellerId)), link("rejections", "Its rejections"), link("replays", "Prove this stock")),
    h("div", { class: "tiles" }, tile("In stock", number(now.quantity)), tile("Entries", number(now.seq))),
    card("Stock over time", timeline.items.length > 0 ? stockChart(timeline.items) : empty("No event has been applied.")),
    card("Entries, newest first", entries));
}
