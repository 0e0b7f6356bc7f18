// The console's entry point. It shows the page that the address names, as in #/sku?sellerId=acme&sku=MUG-350.

import { get, httpStatus, savedToken, saveToken, sleep } from "./api.js";
import { banner, form, freshnessNotice, inputField, pageHeading, placeholder, untitledCard } from "./components.js";
import { element, setChildren } from "./dom.js";
import { overviewPage } from "./overview.js";
import { rejectionsPage } from "./rejections.js";
import { replayPage, replaysPage } from "./replays.js";
import { skuPage, stockPage } from "./stock.js";

const retryMilliseconds = 1000;

// A route's page is called with the address's parameters and a Visit. Its menuLink is the one to mark as current.
const defaultRoute = { page: overviewPage, menuLink: "#/" };
const routes = new Map([
  ["stock", { page: stockPage, menuLink: "#/stock" }],
  ["sku", { page: skuPage, menuLink: "#/stock" }],
  ["rejections", { page: rejectionsPage, menuLink: "#/rejections" }],
  ["replays", { page: replaysPage, menuLink: "#/replays" }],
  ["replay", { page: replayPage, menuLink: "#/replays" }],
]);

const main = document.querySelector("main");
let currentVisit = null;

// A Visit is one opening of a page. It shows nothing once the user has left, so that a slow answer cannot replace the
// next page. A page that polls must stop when its visit is no longer current.
class Visit {
  isCurrent() {
    return this === currentVisit;
  }

  show(...content) {
    if (!this.isCurrent()) {
      return;
    }
    setChildren(main, content);
    const heading = main.querySelector("h1")?.textContent;
    document.title = heading ? `${heading} · stockledger` : "stockledger";
  }
}

async function openPage() {
  const isFirstVisit = currentVisit === null;
  const visit = new Visit();
  currentVisit = visit;

  const [name, query] = location.hash.slice("#/".length).split("?");
  const route = routes.get(name) ?? defaultRoute;
  const params = Object.fromEntries(new URLSearchParams(query));

  markCurrentMenuLink(route.menuLink);
  visit.show(placeholder("Loading…"));
  if (!isFirstVisit) {
    // The keyboard carries on from the new content, not from the link that led to it.
    main.focus({ preventScroll: true });
  }
  await runPage(route.page, params, visit);
}

function markCurrentMenuLink(menuLink) {
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === menuLink ? "page" : null;
  }
}

// runPage tries again for as long as the server is down or catching up. Any other error needs the user.
async function runPage(page, params, visit) {
  while (visit.isCurrent()) {
    try {
      await page(params, visit);
      return;
    } catch (error) {
      if (error.status === httpStatus.unauthorized) {
        askForToken(visit);
        return;
      }
      if (error.status !== httpStatus.unavailable && error.status !== httpStatus.unreachable) {
        await showFailure(error, visit);
        return;
      }
      visit.show(banner("warn", "Waiting for the server.", error.message));
      await sleep(retryMilliseconds);
    }
  }
}

async function showFailure(error, visit) {
  const tryAgain = element("button", { onclick: openPage }, "Try again");
  const failure = banner("bad", "That did not work.", error.message, tryAgain);
  visit.show(failure);
  if (error.status !== httpStatus.notFound) {
    return;
  }
  // What was not found may only be late. That answer has no freshness of its own, so the status gives it.
  const status = await get(["status"], { fresh: true }).catch(() => null);
  const notices = status ? freshnessNotice(status.freshness).filter(Boolean) : [];
  if (notices.length > 0) {
    visit.show(failure, notices);
  }
}

function askForToken(visit) {
  if (!visit.isCurrent()) {
    return;
  }
  // The token travels in a header, so it is held to printable ASCII.
  const tokenField = inputField({ label: "Token", name: "token", type: "password", required: true, pattern: "[ -~]+" });
  const wasRefused = savedToken() !== null;
  visit.show(
    pageHeading("This server needs a token", "It is kept only in this tab."),
    wasRefused && banner("bad", "Refused.", "The server does not know that token."),
    untitledCard(form({ fields: [tokenField], submitLabel: "Continue", onSubmit: signIn })),
  );
  main.querySelector("input").focus();
}

function signIn({ token }) {
  saveToken(token.trim());
  openPage();
}

addEventListener("hashchange", openPage);
openPage();
