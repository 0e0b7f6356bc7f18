// How a replay's evidence is shown.

import {
  badge,
  banner,
  card,
  factList,
  skuLink,
  softText,
  tile,
  tileRow,
  timestamp,
  untrustedText,
} from "./components.js";
import { element } from "./dom.js";
import { capitalize, escapeInvisible, formatNumber, pluralize } from "./format.js";
import { table } from "./table.js";

// The tones of a replay's verdict and of a check's result. A word that is not listed is shown in grey.
const resultTones = {
  clean: "good",
  repaired: "good",
  passed: "good",
  drift: "warn",
  failed: "bad",
  incomplete: "bad",
  unfinished: "warn",
  running: "accent",
};

const changeColumns = [
  { heading: "Copy", cell: (change) => untrustedText(change.copy) },
  { heading: "Seller", cell: (change) => untrustedText(change.sellerId) },
  { heading: "SKU", cell: skuLink },
  { heading: "Problem", cell: (change) => badge("warn", change.problem) },
  { heading: "Before", cell: (change) => stockWithSeq(change.before), alignRight: true },
  { heading: "After", cell: (change) => stockWithSeq(change.after), alignRight: true },
];

const checkColumns = [
  { heading: "Result", cell: (check) => badge(resultTones[check.result], check.result) },
  { heading: "Check", cell: (check) => untrustedText(checkName(check)) },
  { heading: "Finding", cell: checkFinding },
];

export function verdictBadge({ verdict }) {
  return badge(resultTones[verdict], verdict);
}

// describeScope gives "seller acme, from offset 0", or "everything" for a request with no limits.
export function describeScope(request) {
  const limits = [
    { label: "seller", value: request.sellerId },
    { label: "SKU", value: request.sku },
    { label: "from", value: request.from },
    { label: "to", value: request.to },
    { label: "partitions", value: request.partitions },
    { label: "from offset", value: request.fromOffset },
    { label: "to offset", value: request.toOffset },
  ];
  // An offset of zero is a limit too.
  const given = limits.filter((limit) => limit.value !== undefined);
  if (given.length === 0) {
    return "everything";
  }
  return given.map(({ label, value }) => `${label} ${value ?? ""}`).join(", ");
}

// evidenceReport shows a finished replay. The button, if there is one, goes beside the verdict.
export function evidenceReport(evidence, button) {
  return [
    banner(resultTones[evidence.verdict], `${capitalize(evidence.verdict)}.`, explainVerdict(evidence), button),
    evidence.error ? banner("bad", "Error:", escapeInvisible(evidence.error)) : null,
    totalTiles(evidence),
    evidence.changedRows > 0 && changesCard(evidence),
    evidence.checks ? card("Checks", table(checkColumns, evidence.checks)) : null,
    recordCard(evidence),
  ];
}

// The server words the verdict, so that the console and the command line say the same.
function explainVerdict({ meaning }) {
  return meaning ? `${capitalize(escapeInvisible(meaning))}.` : "";
}

function totalTiles(evidence) {
  // A total that the replay did not get to is unknown. A zero would claim that there were none.
  const readHistory = Boolean(evidence.historySha256);
  const audited = readHistory && !evidence.request.noAudit && !evidence.error;
  const formatRead = (total) => (readHistory ? formatNumber(total) : "–");
  const formatAudited = (total) => (audited ? formatNumber(total) : "–");
  return tileRow(
    tile("Entries read", formatRead(evidence.eventsRead)),
    tile("Keys checked", formatRead(evidence.keysChecked)),
    tile("Duplicates", formatAudited(evidence.duplicates)),
    tile("Rejected", formatAudited(evidence.rejected)),
  );
}

function changesCard({ changes, changedRows }) {
  const unlisted = changedRows - changes.length;
  return card(
    "Before and after",
    table(changeColumns, changes),
    unlisted > 0 && softText(`…and ${pluralize(unlisted, "more row")}.`),
  );
}

function stockWithSeq(stock) {
  if (!stock) {
    return "none";
  }
  return [element("strong", {}, formatNumber(stock.quantity)), element("span", { class: "soft" }, ` seq ${stock.seq}`)];
}

function checkName({ name, viewId }) {
  return viewId ? `${name} (id ${viewId})` : name;
}

function checkFinding(check) {
  if (!check.count) {
    return softText(check.detail);
  }
  const summary = element("p", {}, `${pluralize(check.count, "fault")}: see `, element("code", {}, check.runbook));
  const faults = check.faults ?? [];
  return [summary, faults.map(faultLine)];
}

function faultLine({ key, topic, partition, offset, detail }) {
  return softText(escapeInvisible(`${key ?? ""} at ${topic} partition ${partition} offset ${offset}: ${detail}`));
}

function recordCard(evidence) {
  const took = evidence.verdict === "unfinished" ? "" : `, and took ${evidence.durationSeconds} s`;
  const facts = [
    { name: "Flow", value: untrustedText(`${evidence.flow} (${evidence.flowId})`) },
    { name: "Run by", value: untrustedText(evidence.runBy) },
    { name: "Started (UTC)", value: [timestamp(evidence.startedAt), took] },
  ];
  if (!evidence.dryRun && evidence.checks) {
    facts.push({ name: "Published", value: describePublication(evidence) });
  }
  if (evidence.historySha256) {
    facts.push({ name: "History SHA-256", value: element("code", {}, evidence.historySha256) });
  }
  for (const lost of evidence.lostInput ?? []) {
    facts.push({ name: "Lost input", value: describeOffsetRange(lost) });
  }
  for (const aside of evidence.setAside ?? []) {
    facts.push({ name: "Set aside", value: untrustedText(`${describeOffsetRange(aside)}: ${aside.reason}`) });
  }
  return card("Record", factList(facts));
}

function describePublication({ published, publishNote }) {
  if (published) {
    return "yes, and read back";
  }
  return `no: ${publishNote ?? "it did not finish"}`;
}

// The evidence gives a range's end as the first offset after it.
function describeOffsetRange({ topic, partition, from, to }) {
  return `${topic} partition ${partition}, offsets ${from} to ${to - 1}`;
}
