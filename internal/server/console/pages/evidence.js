// How a replay's evidence is shown.

import {
  badge,
  banner,
  card,
  factList,
  separated,
  softSpan,
  softText,
  tile,
  tileRow,
  unknown,
  verdict,
} from "../parts/components.js";
import { element } from "../parts/dom.js";
import { capitalize, formatNumber, pluralize } from "../parts/format.js";
import { downloadButton } from "../parts/forms.js";
import { replayLink, sellerLink, skuLink } from "../parts/links.js";
import { table } from "../parts/table.js";
import { manualLink, name, plainText, sentence } from "../parts/text.js";
import { timestamp } from "../parts/time.js";

// The tones of a replay's verdict and of a check's result. A word that is not listed is shown in grey.
const resultTones = {
  clean: "good",
  repaired: "good",
  passed: "good",
  drift: "warn",
  failed: "bad",
  incomplete: "bad",
  unfinished: "warn",
  empty: "warn",
  running: "accent",
};

const changeColumns = [
  { heading: "Copy", cell: (change) => plainText(change.copy) },
  { heading: "Seller", cell: sellerLink },
  { heading: "SKU", cell: skuLink },
  { heading: "Problem", cell: (change) => badge("warn", change.problem) },
  { heading: "Before", cell: (change) => stockWithSeq(change.before), alignRight: true },
  { heading: "After", cell: (change) => stockWithSeq(change.after), alignRight: true },
];

const checkColumns = [
  { heading: "Result", cell: (check) => badge(resultTones[check.result], check.result) },
  { heading: "Check", cell: (check) => [plainText(check.name), check.viewId && softText("id ", name(check.viewId))] },
  { heading: "Finding", cell: checkFinding, wide: true },
];

// leavesDrift reports whether a good verdict would hide drift in a view that the replay did not compare.
function leavesDrift(evidence) {
  return resultTones[evidence.verdict] === "good" && evidence.uncomparedViews?.length > 0;
}

export function verdictBadge(evidence) {
  const { verdict: word } = evidence;
  return leavesDrift(evidence) ? badge("warn", `${word}, drift elsewhere`) : badge(resultTones[word], word);
}

export function describeMode({ dryRun, request }) {
  return `${dryRun ? "dry run" : "publish"}${request.noAudit ? " without the audit" : ""}`;
}

// describeScope gives "seller acme, from offset 0", or "everything" for a request with no limits.
export function describeScope(request) {
  const limits = [
    { label: "seller", value: request.sellerId, show: name },
    { label: "SKU", value: request.sku, show: name },
    { label: "from", value: request.from, show: timestamp },
    { label: "to", value: request.to, show: timestamp },
    { label: "partitions", value: request.partitions, show: String },
    { label: "from offset", value: request.fromOffset, show: String },
    { label: "to offset", value: request.toOffset, show: String },
  ];
  // An offset of zero is a limit too.
  const given = limits.filter((limit) => limit.value !== undefined && limit.value !== null);
  const phrases = given.map(({ label, value, show }) => [label, " ", show(value)]);
  return given.length === 0 ? "everything" : separated(", ", phrases);
}

// describeRunner puts first the name that was stated to a server, which ends its record of the caller with it.
export function describeRunner({ runBy }) {
  const [, caller, statedName] = runBy.match(/^(.*?); stated name, not verified: (.*)$/s) ?? [];
  return caller ? [plainText(statedName), softText(plainText(`Name not verified. ${caller}`))] : plainText(runBy);
}

// handOverButtons give a replay's or a revert's evidence to an auditor. The file is the record that Kafka holds.
export function handOverButtons({ list, id, notStored }) {
  const download = { label: "Download the record", path: [list, id, "record"], fileName: `${id}.json` };
  return [element("button", { onclick: () => print() }, "Print"), !notStored && downloadButton(download)];
}

// The server words the verdict and the advice, so that the console and the command line say the same.
export function verdictBanner(evidence, buttons) {
  const { tone, lead } = headline(evidence);
  const advice = evidence.advice && element("p", {}, sentence(evidence.advice));
  const node = verdict(tone, lead, evidence.meaning && sentence(evidence.meaning), advice);
  node.append(buttons || "");
  return node;
}

function headline(evidence) {
  const word = capitalize(evidence.verdict);
  if (leavesDrift(evidence)) {
    return { tone: "warn", lead: `${word} here, but another view has drift.` };
  }
  if (!evidence.dryRun && evidence.verdict === "drift") {
    return { tone: "bad", lead: "The publish did not repair the drift." };
  }
  return { tone: resultTones[evidence.verdict], lead: `${word}.` };
}

export function evidenceReport(evidence) {
  return [
    evidence.error && banner("bad", "Error:", sentence(evidence.error)),
    evidence.notStored && banner("bad", "Not stored.", "This report did not reach Kafka, so it is no evidence."),
    totalTiles(evidence),
    evidence.changedRows > 0 && changesCard(evidence),
    evidence.checks?.length > 0 && checksCard(evidence),
    recordCard(evidence),
  ];
}

function totalTiles(evidence) {
  const readHistory = Boolean(evidence.historySha256);
  const audited = readHistory && !evidence.request.noAudit && !evidence.error;
  const ifRead = (total) => (readHistory ? formatNumber(total) : unknown());
  const ifAudited = (total) => (audited ? formatNumber(total) : unknown());
  return tileRow(
    tile("Entries read", ifRead(evidence.eventsRead)),
    tile("Keys checked", ifRead(evidence.keysChecked)),
    tile("Duplicates", ifAudited(evidence.duplicates)),
    tile("Rejected", ifAudited(evidence.rejected)),
  );
}

function changesCard({ changes, changedRows }) {
  const listed = changes ?? [];
  const unlisted = changedRows - listed.length;
  return card(
    "Before and after",
    softText("Before is the row in the copy. After is what the history gives."),
    table(changeColumns, listed),
    unlisted > 0 && softText(`…and ${pluralize(unlisted, "more row")}, which the record counts but does not list.`),
  );
}

function checksCard({ checks, verdict: word }) {
  const caution = word === "empty" && softText("No entry was in the scope, so these passed with nothing to look at.");
  return card("Checks", caution, table(checkColumns, checks));
}

function stockWithSeq(stock) {
  if (!stock) {
    return softSpan("none");
  }
  const details = separated(", ", [stock.held && `${formatNumber(stock.held)} held`, `seq ${stock.seq}`]);
  return [element("strong", {}, formatNumber(stock.quantity)), " ", softSpan(details)];
}

function checkFinding({ result, count, detail, runbook, faults }) {
  if (!count) {
    return softText(plainText(detail));
  }
  const amount = result === "drift" ? pluralize(count, "row differs", "rows differ") : pluralize(count, "fault");
  const summary = element("p", {}, amount, runbook && [": see ", manualLink(runbook)]);
  return [summary, (faults ?? []).map(faultLine)];
}

function faultLine({ key, topic, partition, offset, detail }) {
  return softText(key && [name(key), " at "], plainText(`${topic} partition ${partition} offset ${offset}: ${detail}`));
}

function recordCard(evidence) {
  const took = evidence.verdict !== "unfinished" && `, and took ${evidence.durationSeconds} s`;
  const { historySha256, uncheckedEntries, importedEntries, ordersChecked } = evidence;
  const viewLeft = (view) => [plainText(view.name), ", since replay ", replayLink(view.replayId)];
  const setAside = (aside) => [describeOffsets(aside), ": ", plainText(aside.reason)];
  const facts = [
    { name: "Run by", value: describeRunner(evidence) },
    { name: "Started (UTC)", value: [timestamp(evidence.startedAt), took] },
    { name: "Flow", value: plainText(`${evidence.flow} (${evidence.flowId})`) },
    { name: "Published", value: !evidence.dryRun && evidence.checks && describePublication(evidence) },
    { name: "Orders checked", value: ordersChecked && formatNumber(ordersChecked) },
    { name: "Event no longer in Kafka", value: uncheckedEntries && pluralize(uncheckedEntries, "entry", "entries") },
    { name: "Imported", value: importedEntries && pluralize(importedEntries, "entry", "entries") },
    { name: "History SHA-256", value: historySha256 && element("code", {}, historySha256) },
    { name: "Drift left in", value: eachOnItsLine(evidence.uncomparedViews, viewLeft) },
    { name: "Lost input", value: eachOnItsLine(evidence.lostInput, describeOffsets) },
    { name: "Set aside", value: eachOnItsLine(evidence.setAside, setAside) },
    { name: "Read", value: offsetsByTopic(evidence.offsets) },
    { name: "Abridged", value: evidence.abridged && "Lists were cut, for the record to fit in Kafka." },
  ];
  return card("Record", factList(facts));
}

function eachOnItsLine(items, describe) {
  return items?.length > 0 && items.map((item) => element("p", {}, describe(item)));
}

function describePublication({ published, publishNote }) {
  return published ? "Yes, and read back" : ["No: ", plainText(publishNote ?? "it did not finish")];
}

// The evidence gives a range's end as the first offset after it.
function describeOffsets({ topic, partition, from, to }) {
  return plainText(`${topic} partition ${partition}, offsets ${from} to ${to - 1}`);
}

// offsetsByTopic gives a line for each topic, with the offsets of each of its partitions that had any.
export function offsetsByTopic(spans) {
  const filled = (spans ?? []).filter(({ from, to }) => to > from);
  const topics = [...new Set(filled.map((span) => span.topic))];
  return eachOnItsLine(topics, (topic) => {
    const ranges = filled.filter((span) => span.topic === topic);
    const texts = ranges.map(({ partition, from, to }) => `partition ${partition}: ${from} to ${to - 1}`);
    return [plainText(topic), " ", softSpan(texts.join(" · "))];
  });
}
