// The form that starts a replay, and the list of past ones.

import { card, pageHeading, softText, unknown } from "../parts/components.js";
import { formatNumber, withoutBlanks } from "../parts/format.js";
import { actionForm, inputField, runByField, selectField } from "../parts/forms.js";
import { pageLink } from "../parts/links.js";
import { polledList } from "../parts/list.js";
import { goToPage } from "../parts/navigation.js";
import { timestamp } from "../parts/time.js";
import { start } from "../server/api.js";
import { describeMode, describeRunner, describeScope, verdictBadge } from "./evidence.js";

const auditChoices = [
  { value: "", label: "Yes" },
  { value: "true", label: "No (quicker)" },
];

const evidenceColumns = [
  { heading: "Started (UTC)", cell: ({ id, startedAt }) => pageLink("replay", { id }, timestamp(startedAt)) },
  { heading: "Verdict", cell: verdictBadge },
  { heading: "Scope", cell: (evidence) => [describeScope(evidence.request), softText(describeMode(evidence))] },
  { heading: "Keys", cell: (evidence) => totalCell(evidence, evidence.keysChecked), alignRight: true },
  { heading: "Changed rows", cell: (evidence) => totalCell(evidence, evidence.changedRows), alignRight: true },
  { heading: "Run by", cell: describeRunner },
];

// A replay that did not read its whole history has no totals.
function totalCell({ historySha256 }, total) {
  return historySha256 ? formatNumber(total) : unknown();
}

export function replaysPage(scope, visit) {
  const pastReplays = polledList(visit, {
    path: ["replays"],
    columns: evidenceColumns,
    whenEmpty: "No replay has run yet.",
  });
  const purpose = "A replay rebuilds stock from the history and checks every copy of it. A dry run changes nothing.";
  return [
    pageHeading("Replays", purpose),
    card("New replay", dryRunForm(scope, visit)),
    card("Evidence, newest first", pastReplays),
  ];
}

export function dryRunForm({ sellerId, sku, from, to, noAudit }, visit) {
  async function dryRun({ runBy, ...values }) {
    visit.remember(values);
    await startReplay({ ...withoutBlanks(values), noAudit: Boolean(values.noAudit), runBy }, visit);
  }
  return actionForm({
    fields: [
      inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "all" }),
      inputField({ label: "SKU", name: "sku", value: sku, placeholder: "all" }),
      inputField({ label: "From (UTC)", name: "from", value: from, placeholder: "2026-03-04 or 2h" }),
      inputField({ label: "To (UTC)", name: "to", value: to, placeholder: "no limit" }),
      selectField({ label: "Audit the input", name: "noAudit", choices: auditChoices, chosen: noAudit && "true" }),
      runByField(),
    ],
    submitLabel: "Dry run",
    failureLead: "The replay did not start.",
    onSubmit: dryRun,
  });
}

export async function startReplay(request, visit) {
  const { id } = await start(["replays"], request);
  if (visit.isCurrent()) {
    goToPage("replay", { id });
  }
}
