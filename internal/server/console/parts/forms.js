// Fields, forms, and the buttons that start something on the server.

import { getFile, httpStatus } from "../server/api.js";
import { askForWriteToken } from "../server/token.js";
import { actions, banner, verdict } from "./components.js";
import { element, setChildren } from "./dom.js";
import { goToPage } from "./navigation.js";
import { sentence } from "./text.js";

const runByKey = "runBy";

// Every property but label becomes an attribute of the input.
export function inputField({ label, name, ...attributes }) {
  const input = element("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
  return element("label", {}, label, input);
}

// A choice is { value, label }.
export function selectField({ label, name, choices, chosen }) {
  const options = choices.map((choice) =>
    element("option", { value: choice.value, selected: choice.value === chosen }, choice.label),
  );
  return element("label", {}, label, element("select", { name }, options));
}

export function timeZoneField(chosen = "UTC") {
  const zones = new Set(["UTC", chosen, ...Intl.supportedValuesOf("timeZone")]);
  const choices = [...zones].map((zone) => ({ value: zone, label: zone }));
  return selectField({ label: "Time zone", name: "timezone", choices, chosen });
}

// runByField asks who is acting, for the evidence. The tab remembers the name until the user signs out.
export function runByField() {
  return inputField({
    label: "Your name",
    name: "runBy",
    value: sessionStorage.getItem(runByKey),
    placeholder: "for the evidence",
    required: true,
    oninput: (event) => sessionStorage.setItem(runByKey, event.target.value),
  });
}

// form calls onSubmit with the fields' values, by name.
export function form({ fields, submitLabel, onSubmit }) {
  const submitButton = element("button", { class: "accent" }, submitLabel);
  return element("form", { class: "fields", onsubmit: withValues(onSubmit) }, fields, submitButton);
}

// filterForm opens a page with the fields' values as its parameters.
export function filterForm({ fields, submitLabel, pageName }) {
  const node = form({ fields, submitLabel, onSubmit: filter });
  function filter(values) {
    goToPage(pageName, values);
    // Back shows this form again, above the results of the values that it began with.
    node.reset();
  }
  return node;
}

// actionForm is a form that starts something. If onSubmit fails, it says why, and keeps what was typed.
export function actionForm({ fields, submitLabel, failureLead, onSubmit }) {
  const submitButton = element("button", { class: "accent" }, submitLabel);
  const { run, failureArea } = oneAtATime({ button: submitButton, failureLead, action: onSubmit });
  return element("form", { class: "fields", onsubmit: withValues(run) }, fields, submitButton, failureArea);
}

// confirmation returns a button, and the dialog that it opens to ask before something is changed.
export function confirmation({ openLabel, title, explanation, fields, confirmLabel, failureLead, onConfirm }) {
  const confirmButton = element("button", { class: "bad" }, confirmLabel);
  const { run, failureArea } = oneAtATime({ button: confirmButton, failureLead, action: onConfirm });
  // Cancel has the focus, so that a stray Enter changes nothing.
  const cancelButton = element("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Cancel");
  const content = [element("h2", {}, title), explanation, fields, failureArea, actions(cancelButton, confirmButton)];
  const dialogForm = element("form", { class: "stack", onsubmit: withValues(run) }, content);
  const dialog = element("dialog", { class: "card", "aria-label": title }, dialogForm);
  return [element("button", { class: "accent", onclick: () => dialog.showModal() }, openLabel), dialog];
}

// downloadButton saves an answer of the API as a file. A plain link could not send the token.
export function downloadButton({ label, path, params, fileName }) {
  async function download() {
    const address = URL.createObjectURL(await getFile(path, params));
    element("a", { href: address, download: fileName }).click();
    URL.revokeObjectURL(address);
  }
  const button = element("button", { type: "button", onclick: () => run() }, label);
  const { run, failureArea } = oneAtATime({ button, failureLead: "Nothing was saved.", action: download });
  return [button, failureArea];
}

function withValues(onSubmit) {
  return (event) => {
    event.preventDefault();
    onSubmit(Object.fromEntries(new FormData(event.target)));
  };
}

// oneAtATime returns run, which calls a button's action unless that is under way, and the area that shows its failure.
function oneAtATime({ button, failureLead, action }) {
  const failureArea = element("div", { class: "notice" });
  // The action may have ended before the second click of a double click.
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

  async function run(values) {
    if (button.ariaDisabled) {
      return;
    }
    // A button that is really disabled loses the focus.
    button.ariaDisabled = true;
    setChildren(failureArea);
    try {
      await action(values);
    } catch (error) {
      setChildren(failureArea, failureNotice(failureLead, error));
    }
    button.ariaDisabled = null;
  }
  return { run, failureArea };
}

// failureNotice says why something that the user started has failed, and offers another token if that would help.
export function failureNotice(lead, error) {
  async function changeToken() {
    if (await askForWriteToken()) {
      const submitButton = notice.closest("form")?.querySelector("button:not([type])");
      notice.replaceWith(banner("accent", "The token is changed.", "Try that again."));
      submitButton?.focus();
    }
  }
  const mayBeTheToken = error.status === httpStatus.forbidden;
  const button = mayBeTheToken && element("button", { type: "button", onclick: changeToken }, "Use another token");
  const notice = error.mayHaveStarted
    ? verdict("warn", "It may or may not have started.", sentence(error.message), " The list shows it if it has.")
    : verdict("bad", lead, sentence(error.message), button);
  return notice;
}
