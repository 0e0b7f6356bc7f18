import { pause } from "./api.js";
import { banner, card, empty, field, fill, form, h, heading } from "./dom.js";
import { overview } from "./overview.js";
import { rejections } from "./rejections.js";
import { replay, replays } from "./replays.js";
import { sku, stock } from "./stock.js";

// A page is called with its parameters and a function that shows its content
// and returns false once the user has left. Each has its place in the menu.
const pages = new Map(Object.entries({
  "": [overview, ""], stock: [stock, "stock"], sku: [sku, "stock"],
  rejections: [rejections, "rejections"], replays: [replays, "replays"], replay: [replay, "replays"],
}));
const main = document.querySelector("main");
let visits = 0;

async function open() {
  const visit = ++visits;
  const [name, query] = location.hash.slice(2).split("?");
  const [page, menu] = pages.get(name) ?? pages.get("");
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#/${menu}` ? "page" : null;
  const show = (...content) => {
    if (visit !== visits) return false;
    if (content.length > 0) fill(main, ...content);
    document.title = [main.querySelector("h1")?.textContent, "stockledger"].filter(Boolean).join(" · ");
    return true;
  };
  show(empty("Loading…"));
  if (visit > 1) main.focus({ preventScroll: true });
  while (show()) {
    try {
      return await page(Object.fromEntries(new URLSearchParams(query)), show);
    } catch (error) {
      if (error.status === 401) return show(askForToken()) && main.querySelector("input").focus();
      if (error.status !== 503 && error.status !== 0) return show(banner("bad", "That did not work.", error.message, h("button", { onclick: open }, "Try again")));
      show(banner("warn", "Waiting for the server.", error.message));
      await pause(1000);
    }
  }
}

function askForToken() {
  const signIn = ({ token }) => {
    sessionStorage.setItem("token", token.trim());
    open();
  };
  return [
    heading("This server needs a token", "It is kept only in this tab."),
    sessionStorage.getItem("token") !== null && banner("bad", "Refused.", "The server does not know that token."),
    card(null, form("Continue", signIn, field("Token", "token", { type: "password", required: true, pattern: "[ -~]+" }))),
  ];
}

addEventListener("hashchange", open);
open();
