import { forgetToken, get, httpStatus, post, sleep } from "./api.js";
import {
  banner,
  card,
  form,
  goToPage,
  inputField,
  pageHeading,
  pageLink,
  selectField,
  softText,
  stack,
  timestamp,
  untrustedText,
} from "./components.js";
import { element, setChildren } from "./dom.js";
import { describeScope, evidenceReport, verdictBadge } from "./evidence.js";
import { escapeInvisible, formatNumber, pluralize } from "./format.js";
import { loadPagedTable } from "./table.js";

const pollMilliseconds = 300;

const auditChoices = [
  { value: "yes", label: "Yes" },
  { value: "no", label: "No (quicker)" },
];

const evidenceColumns = [
  { heading: "Started (UTC)", cell: ({ id, startedAt }) => pageLink("replay", { id }, timestamp(startedAt)) },
  { heading: "Verdict", cell: verdictBadge },
  { heading: "Scope", cell: scopeCell },
  { heading: "Keys", cell: (evidence) => totalCell(evidence, evidence.keysChecked), alignRight: true },
  { heading: "Changed rows", cell: (evidence) => totalCell(evidence, evidence.changedRows), alignRight: true },
  { heading: "Run by", cell: (evidence) => untrustedText(evidence.runBy) },
];

function scopeCell({ request }) {
  return untrustedText(describeScope(request) + (request.noAudit ? ", without the audit" : ""));
}

// A replay that did not read its whole history has no totals.
function totalCell({ historySha256 }, total) {
  return historySha256 ? formatNumber(total) : "–";
}

export async function replaysPage({ sellerId, sku }, visit) {
  const pastReplays = await loadPagedTable({
    path: ["replays"],
    columns: evidenceColumns,
    emptyMessage: "No replay has run yet.",
  });
  const errorArea = element("div", { hidden: true });
  visit.show(
    pageHeading(
      "Replays",
      "A replay rebuilds stock from the history and checks every copy of it. A dry run changes nothing.",
    ),
    card("New replay", dryRunForm({ sellerId, sku }, errorArea)),
    errorArea,
    card("Evidence, newest first", pastReplays),
  );
}

function dryRunForm({ sellerId, sku }, errorArea) {
  return form({
    fields: [
      inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "all" }),
      inputField({ label: "SKU", name: "sku", value: sku, placeholder: "all" }),
      inputField({ label: "From", name: "from", placeholder: "2026-03-04 or 2h" }),
      inputField({ label: "To", name: "to", placeholder: "no limit" }),
      selectField({ label: "Audit the input", name: "audit", choices: auditChoices }),
    ],
    submitLabel: "Dry run",
    onSubmit: ({ audit, ...scope }) => startReplay({ ...scope, noAudit: audit === "no" }, errorArea),
  });
}

// startReplay opens the new replay's page, or says in errorArea why there is none.
async function startReplay(request, errorArea) {
  try {
    const replay = await post("replays", request);
    goToPage("replay", { id: replay.id });
  } catch (error) {
    const needsAnotherToken = error.status === httpStatus.forbidden;
    const button = needsAnotherToken && element("button", { onclick: changeToken }, "Use another token");
    setChildren(errorArea, banner("bad", "The replay did not start:", error.message, button));
    errorArea.hidden = false;
  }
}

// With no token, the reloaded page is refused and asks for one.
function changeToken() {
  forgetToken();
  location.reload();
}

// replayPage follows a replay while it runs, and then shows its evidence.
export async function replayPage({ id = "" }, visit) {
  while (true) {
    const evidence = await get(["replays", id], { fresh: true });
    if (!visit.isCurrent()) {
      return;
    }
    const heading = replayHeading(id, evidence);
    if (evidence.verdict !== "running") {
      visit.show(heading, finishedReplay(evidence));
      return;
    }
    visit.show(heading, progressCard(evidence.progress));
    await sleep(pollMilliseconds);
  }
}

function replayHeading(id, { dryRun, request }) {
  const mode = dryRun ? "Dry run" : "Publish";
  return pageHeading(["Replay ", untrustedText(id)], `${mode} of `, untrustedText(describeScope(request)));
}

function progressCard({ step, done, total }) {
  const bar = element("progress", { value: done, max: total || 1, "aria-label": "Progress" });
  const caption = softText(`${escapeInvisible(step)}: ${formatNumber(done)} of ${formatNumber(total)} offsets`);
  return card("Running", bar, caption);
}

function finishedReplay(evidence) {
  const errorArea = element("div", { hidden: true });
  const dialog = publishDialog(evidence, errorArea);
  const publishButton = element(
    "button",
    { class: "accent", onclick: () => dialog.showModal() },
    "Publish the repair…",
  );
  // Only drift can be repaired: the history is sound, and a copy differs from it. Another server's view is not
  // compared again from here, so its alarm stays.
  const canRepair = evidence.verdict === "drift";
  return [errorArea, evidenceReport(evidence, canRepair && publishButton), dialog];
}

function publishDialog(evidence, errorArea) {
  // The repair repeats the request without views, which the API does not take, and without reset, which would rebuild
  // more than the report shows.
  const { views, retireViews, reset, ...request } = evidence.request;
  const title = "Publish the repair?";
  const dialog = element("dialog", { class: "card", "aria-label": title });

  function publish() {
    dialog.close();
    startReplay({ ...request, publish: true }, errorArea);
  }

  // Cancel has the focus, so that a stray Enter publishes nothing.
  const cancelButton = element("button", { onclick: () => dialog.close(), autofocus: true }, "Cancel");
  const publishButton = element("button", { class: "bad", onclick: publish }, "Publish");
  const actions = element("div", { class: "actions" }, cancelButton, publishButton);
  dialog.append(stack(element("h2", {}, title), publishWarning(request, evidence.changedRows), actions));
  return dialog;
}

function publishWarning(request, changedRows) {
  return element(
    "p",
    {},
    "This replays ",
    untrustedText(describeScope(request)),
    " again and, if the history is still sound, restates what differs from it: ",
    `${pluralize(changedRows, "row")} in this report. Downstream systems will see the new stock.`,
  );
}
