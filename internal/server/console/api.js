import { escapeInvisible, queryString } from "./format.js";

// The statuses that the console acts on. A request that got no answer at all has the status unreachable.
export const httpStatus = {
  unreachable: 0,
  badRequest: 400,
  unauthorized: 401,
  forbidden: 403,
  notFound: 404,
  unprocessable: 422,
  unavailable: 503,
};

// An ApiError's message is fit to show to the user.
class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The token is kept in session storage, so that it goes when the tab closes.
const tokenKey = "token";

export function savedToken() {
  return sessionStorage.getItem(tokenKey);
}

export function saveToken(token) {
  sessionStorage.setItem(tokenKey, token);
}

export function forgetToken() {
  sessionStorage.removeItem(tokenKey);
}

// get takes the path under /v1 as a list of segments, since a seller or a SKU may hold a slash.
export function get(segments, params = {}) {
  // A browser resolves these two as relative paths, even when they are percent-encoded.
  if (segments.includes(".") || segments.includes("..")) {
    throw new ApiError(httpStatus.badRequest, "A browser cannot ask for that name; use the command line.");
  }
  const path = segments.map(encodeURIComponent).join("/");
  return callApi(`${path}?${queryString(params)}`);
}

export function post(path, body) {
  return callApi(path, { method: "POST", body: JSON.stringify(body) });
}

export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

async function callApi(path, options) {
  const response = await sendRequest(path, options);
  const body = await readJson(response);
  if (response.ok && body) {
    return body;
  }
  throw new ApiError(response.status, describeProblem(response.status, body));
}

async function sendRequest(path, options) {
  const headers = { "Content-Type": "application/json" };
  const token = savedToken();
  if (token) {
    headers.Authorization = `Bearer ${token}`;
  }
  try {
    return await fetch(`v1/${path}`, { headers, ...options });
  } catch {
    throw new ApiError(httpStatus.unreachable, "The server cannot be reached.");
  }
}

// readJson returns null for a body that is cut short or is not JSON, such as a proxy's error page.
async function readJson(response) {
  try {
    return JSON.parse(await response.text(), keepIntegersExact);
  } catch {
    return null;
  }
}

// A quantity may be too large for a double. Older browsers pass no context, and get the rounded value.
function keepIntegersExact(_key, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? BigInt(context.source) : value;
}

function describeProblem(status, problem) {
  const summary = problem?.detail ?? `The server answered ${status}.`;
  const causes = (problem?.errors ?? []).map((cause) => `${cause.location}: ${cause.message}`);
  return escapeInvisible([summary, ...causes].join("; "));
}
