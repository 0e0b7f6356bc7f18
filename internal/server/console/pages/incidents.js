// The incident page: choose bad events, see what a revert would change, and confirm. Below is the list of past reverts.

import { card, pageHeading, progressBar, stack, unknown, verdict } from "../parts/components.js";
import { element, setChildren, updateChildren } from "../parts/dom.js";
import { formatNumber, withoutBlanks } from "../parts/format.js";
import { failureNotice, form, inputField } from "../parts/forms.js";
import { pageLink } from "../parts/links.js";
import { polledList } from "../parts/list.js";
import { goToPage } from "../parts/navigation.js";
import { plainText } from "../parts/text.js";
import { timestamp } from "../parts/time.js";
import { Choice } from "./choice.js";
import { describeRunner } from "./evidence.js";
import { readPreview, renderPreview } from "./preview.js";
import { describeFilter, entriesWithStatus, hasTotals, stateBadge } from "./revert.js";

const revertColumns = [
  { heading: "Started (UTC)", cell: ({ id, startedAt }) => pageLink("revert", { id }, timestamp(startedAt)) },
  { heading: "State", cell: stateBadge },
  { heading: "Events", cell: (revert) => describeFilter(revert.filter), wide: true },
  { heading: "Reversed", cell: reversedCell, alignRight: true },
  { heading: "Reason", cell: (revert) => plainText(revert.reason) },
  { heading: "Run by", cell: describeRunner },
];

function reversedCell(revert) {
  return hasTotals(revert) ? formatNumber(entriesWithStatus(revert, "reversed")) : unknown();
}

export function incidentsPage(params, visit) {
  const pastReverts = polledList(visit, {
    path: ["reverts"],
    columns: revertColumns,
    whenEmpty: "Nothing has been reverted.",
  });
  const purpose =
    "Undo the events of a bad deploy or a wrong file. Each gets a reversal, so the history keeps both. " +
    "Stop their producer first.";
  return [pageHeading("Incidents", purpose), chooseAndPreview(params, visit), card("Past reverts", pastReverts)];
}

function chooseAndPreview(params, visit) {
  const filterForm = form({ fields: filterFields(params), submitLabel: "Preview", onSubmit: preview });
  filterForm.classList.add("in-columns");
  const choice = new Choice(params.leftOut, askForNewPreview);
  const previewArea = stack();
  const choiceArea = stack();
  const newPreviewArea = element("div", { class: "notice pinned" });
  let previewing = null;

  // A preview of another filter than the form's must not be confirmed.
  function dropPreview() {
    previewing?.abort();
    [previewArea, choiceArea, newPreviewArea].forEach((area) => setChildren(area));
    previewArea.classList.remove("outdated");
  }

  function showProgress(progress) {
    updateChildren(previewArea, card("Finding the entries", progressBar(progress, "Reading the history")));
  }

  async function preview(values) {
    dropPreview();
    visit.remember(values);
    previewing = new AbortController();
    const { signal } = previewing;
    showProgress({});
    try {
      const answer = await readPreview(filterOf(values, choice), { signal, onProgress: showProgress });
      setChildren(previewArea, renderPreview(answer, openRevert));
      setChildren(choiceArea, choice.cards(answer));
    } catch (error) {
      if (!signal.aborted) {
        setChildren(previewArea, failureNotice("There is no preview.", error));
      }
    }
  }

  // The old figures stay, dimmed and without their button, so that the tick boxes do not move.
  function askForNewPreview() {
    visit.remember({ leftOut: choice.toString() });
    previewArea.classList.add("outdated");
    const button = element("button", { class: "accent", onclick: previewAgain }, "Preview again");
    updateChildren(newPreviewArea, verdict("warn", "Your choice has changed.", "See its effect first.", button));
  }

  function previewAgain() {
    filterForm.querySelector("button").focus();
    filterForm.requestSubmit();
  }

  function openRevert(id) {
    // Back must not say that nothing has changed yet.
    dropPreview();
    if (visit.isCurrent()) {
      goToPage("revert", { id });
    }
  }

  filterForm.oninput = dropPreview;
  // Back finds a preview that had ended, but the server is spared one that nobody waits for.
  visit.onLeave = () => previewArea.querySelector("progress") && dropPreview();
  return [card("Choose the bad events", filterForm), previewArea, choiceArea, newPreviewArea];
}

function filterFields({ sellerId, sku, acceptedFrom, acceptedTo, idPrefix, reference, eventId }) {
  const timePlaceholder = "2026-03-04 09:00 or 2h";
  const idList = element("textarea", { name: "eventId", rows: 1, spellcheck: "false", placeholder: "any" }, eventId);
  return [
    inputField({ label: "Seller", name: "sellerId", value: sellerId, placeholder: "any" }),
    inputField({ label: "SKU", name: "sku", value: sku, placeholder: "any" }),
    inputField({
      label: "Accepted from (UTC)",
      name: "acceptedFrom",
      value: acceptedFrom,
      placeholder: timePlaceholder,
    }),
    inputField({ label: "Accepted to (UTC)", name: "acceptedTo", value: acceptedTo, placeholder: "now" }),
    inputField({ label: "Event id starts with", name: "idPrefix", value: idPrefix, placeholder: "anything" }),
    inputField({ label: "Reference", name: "reference", value: reference, placeholder: "any" }),
    element("label", {}, "Only these ids, one to a line", idList),
  ];
}

function filterOf({ eventId, ...others }, choice) {
  const eventIds = eventId && eventId.split(/\r?\n/).filter(Boolean);
  return withoutBlanks({ ...others, eventIds, except: choice.exceptions() });
}
