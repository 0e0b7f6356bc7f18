import { get, pause } from "./api.js";
import { sparkline } from "./chart.js";
import { banner, card, count, empty, facts, fill, h, heading, href, number, soft, table, text, tile, time } from "./dom.js";
import { verdictBadge } from "./evidence.js";

const slots = 30;
const rates = [["accepted", "Accepted", "good"], ["duplicates", "Duplicates", "warn"], ["rejected", "Rejected", "bad"]];

export async function overview(_, show) {
  // Each part is replaced only when it changes, so that focus and selection stay.
  const parts = Object.fromEntries(["head", "tiles", "lag", "replay", "storm"].map((name) => [name, h("div", { class: name === "tiles" ? name : "stack" })]));
  const update = (part, ...content) => {
    const next = h("div", {}, ...content);
    if (next.innerHTML !== part.innerHTML) fill(part, ...next.childNodes);
  };
  let history = [];
  do {
    const status = await get(["status"]), first = history.length === 0;
    history = [...history, status].slice(-slots);
    const spark = (tone, value) => sparkline(tone, history.map(value), Math.max(2, history.length));
    update(parts.head, heading("Overview", `Flow ${status.flow}, reading ${status.inputTopic}`), health(status));
    update(parts.tiles,
      rates.map(([name, label, tone]) => tile(`${label} per second`, number(Math.round(10 * status.traffic[name]) / 10), spark(tone, (s) => s.traffic[name]))),
      tile("Records waiting", number(status.lag), spark("accent", (s) => s.lag)));
    update(parts.lag, lag(status.partitions));
    update(parts.replay, lastReplay(status.lastReplay));
    update(parts.storm, storm(status.traffic.storm));
    if (first) show(parts.head, parts.tiles, h("div", { class: "columns" }, parts.lag, h("div", { class: "stack" }, parts.replay, parts.storm)));
    await pause(1000);
  } while (show());
}

const health = (status) => status.healthy
  ? banner("good", "Healthy.", `${count(status.processors.length, "processor")} running, and this server is up to date.`)
  : banner("bad", "Needs attention:", status.problems.join("; "), ".");

function lag(partitions) {
  const waiting = (p) => p.lag + p.loopLag, most = Math.max(100, ...partitions.map(waiting));
  return card("Lag by partition", partitions.length === 0 ? empty("Kafka is not answering.") : table([
    ["Partition", (p) => p.partition], ["Owner", (p) => text(p.owner || "none")], ["Offset", (p) => number(p.offset), "number"],
    ["Lag", (p) => number(waiting(p)), "number"], ["", (p) => h("progress", { value: waiting(p), max: most, "aria-hidden": true })],
  ], partitions));
}

const lastReplay = (last) => card("Last replay", last
  ? facts([["Verdict", verdictBadge(last)], ["Scope", text(last.scope)], ["Started (UTC)", time(last.startedAt)], ["Evidence", h("a", { href: href("replay", { id: last.id }) }, text(last.id))]])
  : soft("None has run yet. ", h("a", { href: href("replays") }, "Run one"), " to prove the stock."));

const storm = (s) => card("Recent duplicates", s?.sellers
  ? [soft(`${number(s.resent)} sent again by producers, ${number(s.redelivered)} read again after a rewind or restart. None changed the stock.`),
    table([["Seller", (row) => text(row.sellerId)], ["Duplicates", (row) => number(row.duplicates), "number"]], s.sellers)]
  : soft("None in the last minute."));
