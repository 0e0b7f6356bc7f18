// The console's entry point. It shows the page that the address names, as in #/sku?sellerId=acme&sku=MUG-350.
// pages/ has the pages, parts/ what they are built from, and server/ the calls to the API.

import { incidentsPage } from "./pages/incidents.js";
import { orderPage } from "./pages/order.js";
import { overviewPage } from "./pages/overview.js";
import { rejectionsPage } from "./pages/rejections.js";
import { replayPage } from "./pages/replay.js";
import { replaysPage } from "./pages/replays.js";
import { reportPage } from "./pages/report.js";
import { revertPage } from "./pages/revert.js";
import { searchPage, setUpSearchBox, updateSearchBox } from "./pages/search.js";
import { skuPage } from "./pages/sku.js";
import { stockPage } from "./pages/stock.js";
import { banner, pageHeading } from "./parts/components.js";
import { pageLink } from "./parts/links.js";
import { refreshPage, startNavigation } from "./parts/navigation.js";
import { keepRelativeTimesCurrent } from "./parts/time.js";
import { watchConnection } from "./server/connection.js";
import { setUpSignOut } from "./server/token.js";

// A route's page is called with the address's parameters and a Visit, and returns its content.
// Its menu is the link to mark as current, and needs names the parameters that a link to it must have.
const routes = new Map([
  ["", { page: overviewPage, menu: "#/" }],
  ["stock", { page: stockPage, menu: "#/stock" }],
  ["sku", { page: skuPage, menu: "#/stock", needs: ["sellerId", "sku"] }],
  ["search", { page: searchPage, needs: ["q"] }],
  ["order", { page: orderPage, needs: ["id"] }],
  ["report", { page: reportPage, menu: "#/report" }],
  ["rejections", { page: rejectionsPage, menu: "#/rejections" }],
  ["replays", { page: replaysPage, menu: "#/replays" }],
  ["replay", { page: replayPage, menu: "#/replays", needs: ["id"] }],
  ["incidents", { page: incidentsPage, menu: "#/incidents" }],
  ["revert", { page: revertPage, menu: "#/incidents", needs: ["id"] }],
]);

function buildPage(visit) {
  const route = routes.get(visit.pageName);
  if (!route) {
    return badLinkPage("The console has no such page.");
  }
  const missing = (route.needs ?? []).filter((name) => !visit.params[name]);
  if (missing.length > 0) {
    return badLinkPage(`It has no ${missing.join(" and no ")}. It may have been cut short when it was copied.`);
  }
  try {
    return route.page(visit.params, visit);
  } catch (error) {
    // A parameter that holds JSON has been damaged.
    if (error instanceof SyntaxError) {
      return badLinkPage("It cannot be read. It may have been cut short when it was copied.");
    }
    throw error;
  }
}

function badLinkPage(cause) {
  const waysOn = [" Use the search box, or go to ", pageLink("stock", {}, "the stock"), "."];
  return [pageHeading("That link leads nowhere"), banner("warn", "Bad link.", cause, waysOn)];
}

function updateHeader(visit) {
  const menu = routes.get(visit.pageName)?.menu;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === menu ? "page" : null;
  }
  updateSearchBox(visit);
}

setUpSearchBox();
setUpSignOut();
keepRelativeTimesCurrent();
startNavigation({ buildPage, onOpen: updateHeader });
watchConnection({ onRecovery: refreshPage });
