// The overview: is the ledger healthy, and what is it doing now?

import {
  badge,
  card,
  factList,
  pageHeading,
  sideBySide,
  softText,
  stack,
  tile,
  tileRow,
  unknown,
  verdict,
} from "../parts/components.js";
import { element, updateChildren } from "../parts/dom.js";
import { formatNumber, pluralize } from "../parts/format.js";
import { isStale } from "../parts/freshness.js";
import { pageLink, sellerLink } from "../parts/links.js";
import { sparkline } from "../parts/sparkline.js";
import { numberColumn, table } from "../parts/table.js";
import { manualLink, name, plainText, sentence } from "../parts/text.js";
import { age } from "../parts/time.js";
import { get } from "../server/api.js";
import { isAskingForToken } from "../server/token.js";
import { verdictBadge } from "./evidence.js";
import { orderStates } from "./order.js";

const pollMilliseconds = 1000;
// A server that has lost Kafka takes up to 5 s to say so.
const silenceSeconds = 8;
const sparklineSamples = 30;

// A full bar stands for at least this many records, so that a lag of two or three does not look alarming.
const minLagOfFullBar = 100;

const trafficRates = [
  { field: "accepted", label: "Accepted per second", tone: "good" },
  { field: "duplicates", label: "Duplicates per second", tone: "warn" },
  { field: "rejected", label: "Rejected per second", tone: "bad" },
];

const duplicateColumns = [{ heading: "Seller", cell: sellerLink }, numberColumn("Duplicates", "duplicates")];

export function overviewPage(_params, visit) {
  const flowLine = element("span");
  let statuses = [];

  function render(status) {
    statuses = [...statuses, status].slice(-sparklineSamples);
    updateChildren(flowLine, describeFlow(status));
    return [healthBanner(status), figures(statuses)];
  }

  // Bad news stands until there is other news. Good news is not shown for longer than it is known to hold.
  function renderDoubt(error) {
    const latest = statuses.at(-1);
    if (!error && latest && !latest.healthy) {
      return null;
    }
    statuses = [];
    const delay = isAskingForToken() ? "The server is waiting for a token." : "The server is slow to answer.";
    const cause = error ? sentence(error.message) : delay;
    return verdict("bad", "Health unknown.", cause, " The figures come back when it answers.");
  }

  const status = visit.section({
    read: (signal) => get(["status"], {}, { signal, silenceSeconds }),
    render,
    renderDoubt,
    pollAfter: () => pollMilliseconds,
  });
  // Back must not show the health of long ago, even for a moment.
  visit.onLeave = () => {
    statuses = [];
    status.clear();
  };
  return [pageHeading("Overview", flowLine), status.node];
}

function describeFlow({ flow, inputTopic, import: imported }) {
  const origin = imported && [imported.finishedAt ? ", imported" : ", being imported", " from flow "];
  return ["Flow ", name(flow), ", reading ", name(inputTopic), origin, imported && name(imported.fromFlow)];
}

function healthBanner({ healthy, alarms, processors }) {
  if (healthy) {
    return verdict(
      "good",
      "Healthy.",
      `${pluralize(processors.length, "processor")} running, and nothing needs attention.`,
    );
  }
  const alarmItem = ({ message, runbook }) =>
    element("li", {}, sentence(message), " ", manualLink(runbook, "What to do"));
  // The messages have figures that change at each poll, so they are not a part of what is read out.
  const node = verdict("bad", "Needs attention.");
  node.append(element("ul", {}, alarms.map(alarmItem)));
  return node;
}

function figures(statuses) {
  const status = statuses.at(-1);
  const lags = statuses.map(({ lag }) => lag);
  return [
    tileRow(
      trafficRates.map((rate) => rateTile(rate, statuses)),
      tile("Records waiting", figure(status.lag), trend("accent", lags)),
    ),
    tileRow(holdsTile(status), ordersTile(status), replayTile(status), checkpointTile(status)),
    sideBySide(lagCard(status.partitions), stack(ordersCard(status), duplicatesCard(status), copiesCard(status))),
  ];
}

// The status's figures are negative when they are not known.
function figure(number) {
  return number < 0 ? unknown() : formatNumber(number);
}

function rateTile({ field, label, tone }, statuses) {
  const rates = statuses.map((status) => status.traffic[field]);
  const latestToOneDecimal = Math.round(10 * rates.at(-1)) / 10;
  return tile(label, figure(latestToOneDecimal), trend(tone, rates));
}

// trend draws the figures since the last one that was not known.
function trend(tone, numbers) {
  const known = numbers.slice(numbers.findLastIndex((number) => number < 0) + 1);
  return known.length > 0 && sparkline(tone, known);
}

// Holds and orders are counted in the server's view, so they are not known while that is out of date.
function knownOrders({ orders, freshness }) {
  return isStale(freshness) ? null : orders;
}

function holdsTile({ format, openHolds, freshness }) {
  return (
    format > 1 &&
    tile("Open holds", isStale(freshness) ? unknown() : figure(openHolds), softText("including orders' lines"))
  );
}

function ordersTile(status) {
  const orders = knownOrders(status);
  const { pending = 0, held = 0 } = orders ?? {};
  const split = orders && softText(`${formatNumber(held)} held, ${formatNumber(pending)} pending`);
  return status.format > 1 && tile("Open orders", orders ? formatNumber(pending + held) : unknown(), split);
}

// The status has no list of lost input until the server has read the evidence.
function evidenceIsKnown({ lostInput }) {
  return lostInput !== null;
}

function replayTile(status) {
  const replay = status.lastReplay;
  if (!evidenceIsKnown(status)) {
    return tile("Last replay", unknown());
  }
  if (!replay) {
    return tile("Last replay", "none", softText(pageLink("replays", {}, "Run one"), " to prove the stock"));
  }
  const outcome = pageLink("replay", { id: replay.id }, verdictBadge(replay));
  return tile("Last replay", age(replay.startedAt), softText(outcome, " ", plainText(replay.scope)));
}

function checkpointTile(status) {
  const checkpoint = status.lastCheckpoint;
  if (!evidenceIsKnown(status)) {
    return tile("Last checkpoint", unknown());
  }
  if (!checkpoint) {
    return tile("Last checkpoint", "none", softText(manualLink("docs/proof.md", "How to sign one")));
  }
  const covers = softText(`signs ${pluralize(checkpoint.entries, "entry", "entries")}`);
  return tile("Last checkpoint", age(checkpoint.signedAt), covers);
}

function unknownCard(title, cause = "Kafka is not answering") {
  return card(title, softText(`Unknown: ${cause}.`));
}

function ordersCard(status) {
  if (status.format === 1) {
    return null;
  }
  const orders = knownOrders(status);
  if (!orders) {
    return unknownCard("Orders by state", "this server does not have the latest");
  }
  const count = ([state, { tone }]) =>
    element("div", {}, element("strong", {}, formatNumber(orders[state] ?? 0)), badge(tone, state));
  return card("Orders by state", element("div", { class: "counts" }, Object.entries(orderStates).map(count)));
}

function lagCard(partitions) {
  if (partitions.length === 0) {
    return unknownCard("Lag by partition");
  }
  const lagOfFullBar = Math.max(minLagOfFullBar, ...partitions.map(totalLag));
  // The bar repeats the number beside it, so screen readers skip it.
  const lagBar = (row) =>
    totalLag(row) >= 0 && element("progress", { value: totalLag(row), max: lagOfFullBar, "aria-hidden": true });
  const columns = [
    { heading: "Partition", cell: (row) => row.partition },
    { heading: "Owner", cell: (row) => (row.owner ? name(row.owner) : badge("bad", "none")) },
    { heading: "Offset", cell: (row) => (row.lag < 0 ? unknown() : figure(row.offset)), alignRight: true },
    { heading: "Lag", cell: (row) => [lagBar(row), " ", figure(totalLag(row))], alignRight: true },
  ];
  return card("Lag by partition", table(columns, partitions));
}

// Records wait for a partition in both the input topic and the loop topic. Unless both are known, the sum is not.
function totalLag({ lag, loopLag }) {
  return lag < 0 || loopLag < 0 ? -1 : lag + loopLag;
}

function copiesCard({ copies, processors }) {
  // The server asks about the copies less often than about the processors, so it may still have an old answer.
  if (!copies || !processors) {
    return unknownCard("Copies in Kafka");
  }
  const facts = [
    { name: "Replicas", value: figure(copies.replicas) },
    { name: "In sync", value: figure(copies.inSync) },
    { name: "min.insync.replicas", value: figure(copies.minInSyncReplicas) },
    { name: "Brokers", value: figure(copies.brokers) },
  ];
  return card("Copies in Kafka", factList(facts));
}

function duplicatesCard({ traffic: { storm, duplicates }, processors }) {
  const title = "Recent duplicates";
  if (duplicates < 0) {
    return unknownCard(title);
  }
  if (processors.length === 0) {
    return unknownCard(title, "no processor is running");
  }
  if (!storm?.sellers) {
    return card(title, softText("None in the last minute."));
  }
  const resent = `${formatNumber(storm.resent)} sent again by producers`;
  const redelivered = `${formatNumber(storm.redelivered)} read again after a rewind or restart`;
  const summary = softText(`${resent}, ${redelivered}. None changed the stock.`);
  return card(title, summary, table(duplicateColumns, storm.sellers));
}
