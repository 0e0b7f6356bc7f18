import { banner, empty, h, rows, table, visible } from "./dom.js";

export class Problem extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// A quantity may be too large for a double.
const exact = (_, value, context) => (Number.isInteger(value) && !Number.isSafeInteger(value) && context ? BigInt(context.source) : value);

async function call(path, options) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`v1/${path}`, { headers, ...options }).catch(() => {
    throw new Problem(0, "The server cannot be reached.");
  });
  const body = await response.text().then((json) => JSON.parse(json, exact)).catch(() => null);
  if (response.ok && body) return body;
  const causes = (body?.errors ?? []).map((e) => `${e.location}: ${e.message}`);
  throw new Problem(response.status, visible([body?.detail ?? `The server answered ${response.status}.`, ...causes].join("; ")));
}

export function get(segments, params = {}) {
  if (segments.includes(".") || segments.includes("..")) throw new Problem(400, "A browser cannot ask for that name; use the command line.");
  return call(`${segments.map(encodeURIComponent).join("/")}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value))}`);
}

export const post = (path, body) => call(path, { method: "POST", body: JSON.stringify(body) });

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export const staleness = ({ staleSeconds }) =>
  staleSeconds > 10 && banner("warn", "Out of date.", `This server was last known to be complete ${Math.round(staleSeconds)} s ago.`);

// list returns a table of a list's first page, with a button for the next.
export async function list(segments, params, columns, nothing) {
  let page = await get(segments, { ...params, limit: 50, fresh: true });
  if (page.items.length === 0) return [staleness(page.freshness), empty(nothing)];
  const shown = table(columns, page.items);
  const more = h("button", { class: "more", hidden: !page.nextCursor }, "Show more");
  more.onclick = async () => {
    more.disabled = true;
    try {
      page = await get(segments, { ...params, limit: 50, cursor: page.nextCursor });
      shown.querySelector("tbody").append(...rows(columns, page.items));
      Object.assign(more, { hidden: !page.nextCursor, textContent: "Show more" });
    } catch (error) {
      more.textContent = `${error.message} Try again`;
    }
    more.disabled = false;
    more.focus();
  };
  return [staleness(page.freshness), shown, more];
}
