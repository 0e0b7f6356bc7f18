// Moves between pages. Each entry of the browser's history has a Visit, so that Back finds a page as it was left.

import { announce, element, setChildren } from "./dom.js";
import { pageAddress } from "./links.js";
import { keepingPlace } from "./place.js";
import { Section } from "./section.js";

const keptVisits = 20;

const main = document.querySelector("main");
const visitsById = new Map();
let visitsMade = 0;
let currentVisit = null;
let hooks = null;

// A Visit is one opening of a page. Its sections read from the server only while it is on show.
class Visit {
  // The history keeps its ids when the console is loaded again, so they must differ from those of earlier loads.
  id = `${performance.timeOrigin}/${++visitsMade}`;
  content = element("div", { class: "stack" });
  // A page may set this, to stop work that is not a section's.
  onLeave = null;
  #sections = [];
  #scrollY = 0;
  #focused = null;

  constructor(address) {
    const [, pageName, query] = address.match(/^#?\/?([^?]*)\??(.*)$/s);
    this.pageName = pageName;
    this.params = Object.fromEntries(new URLSearchParams(query));
  }

  isCurrent() {
    return this === currentVisit;
  }

  // section adds a part of the page that loads by itself. See Section for the options.
  section(options) {
    const section = new Section(options);
    this.#sections.push(section);
    return section;
  }

  // remember puts what the user has asked for in the address, for a reload or a link, and stays on the page.
  remember(params) {
    Object.assign(this.params, params);
    history.replaceState(history.state, "", pageAddress(this.pageName, this.params));
  }

  refresh() {
    this.#sections.forEach((section) => section.load());
  }

  leave() {
    this.#sections.forEach((section) => section.stop());
    this.#scrollY = scrollY;
    this.onLeave?.();
    this.#focused = this.content.contains(document.activeElement) ? document.activeElement : null;
    this.content.querySelector("dialog[open]")?.close();
  }

  restorePlace() {
    scrollTo(0, this.#scrollY);
    this.#focused?.focus({ preventScroll: true });
  }
}

// startNavigation opens the page of the address, now and whenever that changes. It calls buildPage(visit) for the
// content of each new visit, and onOpen(visit) when any is shown.
export function startNavigation({ buildPage, onOpen }) {
  hooks = { buildPage, onOpen };
  history.scrollRestoration = "manual";
  addEventListener("popstate", openAddress);
  openAddress();
}

// goToPage opens a page or, if that is on show already, reads it again.
export function goToPage(pageName, params) {
  const address = pageAddress(pageName, params);
  if (address === pageAddress(currentVisit.pageName, currentVisit.params)) {
    refreshPage();
    return;
  }
  history.pushState(null, "", address);
  openAddress();
}

export function refreshPage() {
  currentVisit.refresh();
}

function openAddress() {
  const previous = currentVisit;
  previous?.leave();
  const earlierVisit = visitsById.get(history.state?.visitId);
  const visit = earlierVisit ?? newVisit();
  currentVisit = visit;

  const show = () => main.replaceChildren(visit.content);
  if (!earlierVisit && previous?.pageName === visit.pageName) {
    // A filter has changed, so the keyboard stays in its form.
    keepingPlace(main, show);
  } else {
    show();
    // The keyboard carries on from the new content, not from the link that led to it.
    if (previous) {
      main.focus({ preventScroll: true });
    }
    visit.restorePlace();
  }

  const heading = main.querySelector("h1").textContent;
  document.title = `${heading} · stockledger`;
  announce(heading);
  hooks.onOpen(visit);
  visit.refresh();
}

function newVisit() {
  const visit = new Visit(location.hash);
  setChildren(visit.content, hooks.buildPage(visit));
  history.replaceState({ visitId: visit.id }, "");
  visitsById.set(visit.id, visit);
  if (visitsById.size > keptVisits) {
    const [oldestId] = visitsById.keys();
    visitsById.delete(oldestId);
  }
  return visit;
}
