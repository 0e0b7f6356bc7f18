// The API's token, and the prompt for it. It is kept in session storage, so that it goes when the tab closes.

import { banner, softText } from "../parts/components.js";
import { element } from "../parts/dom.js";

const tokenKey = "token";
const signOutButton = document.querySelector("#sign-out");

// openPrompt is the promise of the prompt that is on show. All calls that were refused wait for that one.
let openPrompt = null;

export function savedToken() {
  return sessionStorage.getItem(tokenKey);
}

export function isAskingForToken() {
  return openPrompt !== null;
}

export function setUpSignOut() {
  signOutButton.hidden = savedToken() === null;
  signOutButton.onclick = () => {
    sessionStorage.clear();
    // Loading the console again also drops every page that Back would show.
    location.reload();
  };
}

// askForToken returns once the user has given a token. The page waits behind the prompt, with all that was typed.
export function askForToken() {
  const refusal = savedToken() && banner("bad", "Refused.", "The server does not know that token, or no longer does.");
  return prompt({ title: "This server needs a token", refusal, canCancel: false });
}

// askForWriteToken returns whether the user has given one.
export function askForWriteToken() {
  return prompt({ title: "This needs the write token", canCancel: true });
}

function prompt(wording) {
  openPrompt ??= new Promise((resolve) => showPrompt(wording, resolve)).finally(() => (openPrompt = null));
  return openPrompt;
}

function showPrompt({ title, refusal, canCancel }, onEnd) {
  // The token travels in a header, so it is held to printable ASCII.
  const input = element("input", { type: "password", required: true, pattern: " *[!-~][ -~]*", autofocus: true });
  const cancelButton = canCancel && element("button", { type: "button", onclick: () => end(false) }, "Cancel");
  const form = element(
    "form",
    { class: "stack", onsubmit: signIn },
    element("div", {}, element("h2", {}, title), softText("It is kept only in this tab.")),
    refusal,
    element("label", {}, "Token", input),
    element("div", { class: "actions" }, cancelButton, element("button", { class: "accent" }, "Continue")),
  );
  const dialog = element("dialog", { class: "card token", "aria-label": title }, form);

  function signIn(event) {
    event.preventDefault();
    sessionStorage.setItem(tokenKey, input.value.trim());
    signOutButton.hidden = false;
    end(true);
  }

  function end(hasToken) {
    dialog.onclose = null;
    dialog.close();
    dialog.remove();
    onEnd(hasToken);
  }

  // Escape closes a dialog.
  dialog.onclose = () => (canCancel ? end(false) : dialog.showModal());
  document.body.append(dialog);
  dialog.showModal();
}
