// Watches the server from every page, and says at the top of it when what is shown cannot be relied on.

import { banner } from "../parts/components.js";
import { updateChildren } from "../parts/dom.js";
import { isBehind, isStale } from "../parts/freshness.js";
import { pageLink } from "../parts/links.js";
import { sentence } from "../parts/text.js";
import { setServerTime, sleep } from "../parts/time.js";
import { get, httpStatus } from "./api.js";

const beatMilliseconds = 1500;
const beatSilenceSeconds = 3;

let serverIsStale = false;

// getFresh is get for an answer that has all that Kafka has committed. A server that has lost Kafka would only keep
// the user waiting for that, so it is asked for what it has.
export function getFresh(path, params, signal) {
  return get(path, { ...params, fresh: !serverIsStale }, { signal });
}

// watchConnection never returns. It calls onRecovery when a trouble has passed.
export async function watchConnection({ onRecovery }) {
  const area = document.querySelector("#connection");
  let lastTrouble = null;
  while (true) {
    const trouble = await findTrouble();
    // The area is an alert, so its words have no figures: a screen reader would read them out at each change.
    updateChildren(area, trouble?.notice);
    document.body.classList.toggle("cut-off", Boolean(trouble?.isCutOff));
    if (lastTrouble && (!trouble || (lastTrouble.isCutOff && !trouble.isCutOff))) {
      onRecovery();
    }
    lastTrouble = trouble;
    await sleep(beatMilliseconds);
  }
}

// findTrouble returns { notice, isCutOff }, or null if all is well.
async function findTrouble() {
  let freshness;
  try {
    ({ freshness } = await get(["freshness"], {}, { silenceSeconds: beatSilenceSeconds }));
  } catch (error) {
    const lead = error.status === httpStatus.unavailable ? "The server is not ready." : "No answer from the server.";
    const effect = " Anything shown below may be out of date. The console keeps trying.";
    return { notice: banner("bad", lead, sentence(error.message), effect), isCutOff: true };
  }
  setServerTime(Date.parse(freshness.currentAsOf) + 1000 * freshness.staleSeconds);
  serverIsStale = isStale(freshness);
  const seeWhy = [" ", pageLink("", {}, "See why")];
  if (serverIsStale) {
    const effect = "The server is not getting the latest from Kafka, so newer events may be missing.";
    return { notice: banner("warn", "Out of date.", effect, seeWhy) };
  }
  if (isBehind(freshness)) {
    const effect = "Events may be waiting for a processor, and those are not in the stock yet.";
    return { notice: banner("warn", "Behind.", effect, seeWhy) };
  }
  return null;
}
