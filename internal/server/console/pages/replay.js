// Follows one replay while it runs, and then shows its evidence and what can be done about it.

import { actions, card, pageHeading, progressBar, softText, verdict } from "../parts/components.js";
import { element } from "../parts/dom.js";
import { capitalize, pluralize } from "../parts/format.js";
import { confirmation, runByField } from "../parts/forms.js";
import { pageLink } from "../parts/links.js";
import { name, plainText } from "../parts/text.js";
import { nullIfUnknown } from "../server/api.js";
import { getFresh } from "../server/connection.js";
import { describeMode, describeScope, evidenceReport, handOverButtons, verdictBanner } from "./evidence.js";
import { dryRunForm, startReplay } from "./replays.js";

// A replay that seems to have died may only have been cut off for a while.
const pollMillisecondsByVerdict = { running: 400, unfinished: 3000 };

export function replayPage({ id }, visit) {
  const report = visit.section({
    read: (signal) => nullIfUnknown(getFresh(["replays", id], {}, signal)),
    render: (evidence) => (evidence ? renderReplay(evidence, visit) : unknownReplay()),
    pollAfter: (evidence) => pollMillisecondsByVerdict[evidence?.verdict],
    isFinal: (evidence) => evidence && !pollMillisecondsByVerdict[evidence.verdict],
  });
  return [pageHeading(["Replay ", name(id)]), report.node];
}

function unknownReplay() {
  const seeAll = pageLink("replays", {}, "See all replays");
  return verdict("warn", "Unknown replay.", "The evidence has no replay with this id. ", seeAll);
}

function renderReplay(evidence, visit) {
  const subject = softText(capitalize(describeMode(evidence)), ": ", describeScope(evidence.request));
  if (evidence.verdict === "running") {
    const { step = "starting", ...amounts } = evidence.progress ?? {};
    return [subject, card("Running", progressBar(amounts, plainText(capitalize(step))))];
  }
  // Only drift can be repaired: the history is sound, and a copy differs from it.
  const publish = evidence.verdict === "drift" && publishConfirmation(evidence, visit);
  const { id, notStored } = evidence;
  return [
    element("div", { class: "toolbar" }, subject, actions(handOverButtons({ list: "replays", id, notStored }))),
    verdictBanner(evidence, publish && actions(publish)),
    evidence.verdict === "empty" && tryAnotherScope(evidence, visit),
    evidenceReport(evidence),
  ];
}

function tryAnotherScope({ request }, visit) {
  const hint = softText("Sellers and SKUs must be whole, and their case and spaces matter.");
  return element("div", { class: "no-print" }, card("Try another scope", hint, dryRunForm(request, visit)));
}

function publishConfirmation(evidence, visit) {
  // The repair repeats the request without views, which the API does not take, and without reset, which would rebuild
  // more than the report shows.
  const { views, retireViews, reset, ...request } = evidence.request;
  const explanation = element(
    "p",
    {},
    ["This replays ", describeScope(request), " again and, if the history is still sound, "],
    `restates what differs from it: ${pluralize(evidence.changedRows, "row")} in this report. `,
    "Downstream systems will see the new stock.",
  );
  const hasViewDrift = evidence.checks.some((check) => check.result === "drift" && check.name.startsWith("view "));
  const aboutViews =
    "Only the view of the server that gets this request is repaired. The result names any that is left.";
  return confirmation({
    openLabel: evidence.dryRun ? "Publish the repair…" : "Publish again…",
    title: "Publish the repair?",
    explanation: [explanation, hasViewDrift && softText(aboutViews)],
    fields: runByField(),
    confirmLabel: "Publish",
    failureLead: "The repair did not start.",
    onConfirm: ({ runBy }) => startReplay({ ...request, publish: true, runBy }, visit),
  });
}
