import { nullIfUnknown } from "./api.js";
import { getFresh } from "./connection.js";

// lookUp returns { found }, or { freshness } if the ledger has no record of the thing. That says if it may yet come.
export async function lookUp(path, params, signal) {
  const read = () => nullIfUnknown(getFresh(path, params, signal));
  const found = await read();
  if (found) {
    return { found };
  }
  // An answer of "no record" has no freshness. One that is read before the answer cannot claim too much for it.
  const { freshness } = await getFresh(["freshness"], {}, signal);
  return { found: await read(), freshness };
}
