import { get, sleep } from "./api.js";
import { sparkline } from "./chart.js";
import {
  banner,
  card,
  factList,
  pageHeading,
  pageLink,
  placeholder,
  replayLink,
  softText,
  stack,
  tile,
  tileRow,
  timestamp,
  untrustedText,
} from "./components.js";
import { element, setChildren } from "./dom.js";
import { verdictBadge } from "./evidence.js";
import { escapeInvisible, formatFigure, formatNumber, pluralize } from "./format.js";
import { table } from "./table.js";

const pollMilliseconds = 1000;
const sparklineSamples = 30;

// A full bar stands for at least this many records, so that a lag of two or three does not look alarming.
const minLagOfFullBar = 100;

const trafficRates = [
  { field: "accepted", label: "Accepted per second", tone: "good" },
  { field: "duplicates", label: "Duplicates per second", tone: "warn" },
  { field: "rejected", label: "Rejected per second", tone: "bad" },
];

const duplicateColumns = [
  { heading: "Seller", cell: (seller) => untrustedText(seller.sellerId) },
  { heading: "Duplicates", cell: (seller) => formatNumber(seller.duplicates), alignRight: true },
];

export async function overviewPage(_params, visit) {
  const sections = {
    health: stack(),
    tiles: tileRow(),
    lag: stack(),
    lastReplay: stack(),
    duplicates: stack(),
    copies: stack(),
  };
  let statuses = [];
  while (visit.isCurrent()) {
    const status = await get(["status"]);
    statuses = [...statuses, status].slice(-sparklineSamples);
    updateSections(sections, statuses);
    if (statuses.length === 1) {
      visit.show(arrangeSections(sections));
    }
    await sleep(pollMilliseconds);
  }
}

function arrangeSections({ health, tiles, lag, lastReplay, duplicates, copies }) {
  const columns = element("div", { class: "columns" }, lag, stack(lastReplay, duplicates, copies));
  return [health, tiles, columns];
}

function updateSections(sections, statuses) {
  const status = statuses.at(-1);
  const heading = pageHeading("Overview", describeFlow(status));
  const rateTiles = trafficRates.map((rate) => rateTile(rate, statuses));
  replaceIfChanged(sections.health, heading, healthBanner(status));
  replaceIfChanged(sections.tiles, rateTiles, lagTile(statuses));
  replaceIfChanged(sections.lag, lagCard(status.partitions));
  replaceIfChanged(sections.lastReplay, lastReplayCard(status));
  replaceIfChanged(sections.duplicates, duplicatesCard(status.traffic));
  replaceIfChanged(sections.copies, copiesCard(status.copies));
}

function describeFlow({ flow, inputTopic, import: imported }) {
  const text = `Flow ${flow}, reading ${inputTopic}`;
  if (!imported) {
    return text;
  }
  return `${text}, ${imported.finishedAt ? "imported" : "being imported"} from flow ${imported.fromFlow}`;
}

// A section that is replaced loses the focus and the selected text, so one that has not changed is left alone.
function replaceIfChanged(section, ...content) {
  const next = element("div", {}, content);
  if (next.innerHTML !== section.innerHTML) {
    setChildren(section, ...next.childNodes);
  }
}

function healthBanner(status) {
  if (!status.healthy) {
    const runbookEntries = new Set(status.alarms.map((alarm) => alarm.runbook));
    const lines = [...status.problems.map(escapeInvisible), `See ${[...runbookEntries].join(", ")}`];
    const eachOnItsLine = lines.map((line) => [element("br"), line]);
    return banner("bad", "Needs attention:", eachOnItsLine);
  }
  const processors = pluralize(status.processors.length, "processor");
  return banner("good", "Healthy.", `${processors} running, and every check has passed.`);
}

function rateTile({ field, label, tone }, statuses) {
  const rates = statuses.map((status) => status.traffic[field]);
  const latestToOneDecimal = Math.round(10 * rates.at(-1)) / 10;
  return tile(label, formatFigure(latestToOneDecimal), trend(tone, rates));
}

function lagTile(statuses) {
  const lags = statuses.map((status) => status.lag);
  return tile("Records waiting", formatFigure(lags.at(-1)), trend("accent", lags));
}

// trend draws the figures since the last one that was not known.
function trend(tone, figures) {
  const known = figures.slice(figures.findLastIndex((figure) => figure < 0) + 1);
  return known.length > 0 && sparkline(tone, known);
}

function lagCard(partitions) {
  const content = partitions.length === 0 ? placeholder("Kafka is not answering.") : lagTable(partitions);
  return card("Lag by partition", content);
}

function lagTable(partitions) {
  const lagOfFullBar = Math.max(minLagOfFullBar, ...partitions.map(totalLag));
  // The bar repeats the number beside it, so screen readers skip it.
  const lagBar = (row) =>
    totalLag(row) >= 0 && element("progress", { value: totalLag(row), max: lagOfFullBar, "aria-hidden": true });
  const columns = [
    { heading: "Partition", cell: (row) => row.partition },
    { heading: "Owner", cell: (row) => untrustedText(row.owner || "none") },
    { heading: "Offset", cell: (row) => formatNumber(row.offset), alignRight: true },
    { heading: "Lag", cell: (row) => formatFigure(totalLag(row)), alignRight: true },
    { heading: "", cell: lagBar },
  ];
  return table(columns, partitions);
}

// Records wait for a partition in both the input topic and the loop topic. Unless both are known, the sum is not.
function totalLag({ lag, loopLag }) {
  return lag < 0 || loopLag < 0 ? -1 : lag + loopLag;
}

function lastReplayCard({ lastReplay: replay, lostInput }) {
  if (lostInput === null) {
    return card("Last replay", softText("Unknown: this server has not read the evidence yet."));
  }
  if (!replay) {
    const runOne = pageLink("replays", {}, "Run one");
    return card("Last replay", softText("None has run yet. ", runOne, " to prove the stock."));
  }
  const facts = [
    { name: "Verdict", value: verdictBadge(replay) },
    { name: "Scope", value: untrustedText(replay.scope) },
    { name: "Started (UTC)", value: timestamp(replay.startedAt) },
    { name: "Evidence", value: replayLink(replay.id) },
  ];
  return card("Last replay", factList(facts));
}

function copiesCard(copies) {
  if (!copies) {
    return card("Copies", softText("Unknown: Kafka is not answering."));
  }
  const facts = [
    { name: "Replicas", value: formatNumber(copies.replicas) },
    { name: "In sync", value: formatNumber(copies.inSync) },
    { name: "min.insync.replicas", value: formatFigure(copies.minInSyncReplicas) },
    { name: "Brokers", value: formatNumber(copies.brokers) },
  ];
  return card("Copies", factList(facts));
}

function duplicatesCard({ storm, duplicates }) {
  if (duplicates < 0) {
    return card("Recent duplicates", softText("Unknown: Kafka is not answering."));
  }
  if (!storm?.sellers) {
    return card("Recent duplicates", softText("None in the last minute."));
  }
  const resent = `${formatNumber(storm.resent)} sent again by producers`;
  const redelivered = `${formatNumber(storm.redelivered)} read again after a rewind or restart`;
  const summary = softText(`${resent}, ${redelivered}. None changed the stock.`);
  return card("Recent duplicates", summary, table(duplicateColumns, storm.sellers));
}
