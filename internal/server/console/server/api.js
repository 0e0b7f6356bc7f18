// Calls to the HTTP API. A path is a list of the segments under /v1, since a seller or a SKU may hold a slash.

import { queryString } from "../parts/format.js";
import { askForToken, savedToken } from "./token.js";

// The server gives a request 90 s.
const defaultSilenceSeconds = 95;
const startSilenceSeconds = 20;

export const httpStatus = {
  // This stands for any failure that is not the ledger's own answer: silence, a broken line or a proxy's page.
  noAnswer: 0,
  badRequest: 400,
  unauthorized: 401,
  forbidden: 403,
  unprocessable: 422,
  unavailable: 503,
};

const notFoundType = "urn:stockledger:not-found";

// An ApiError's message is fit to show to the user.
export class ApiError extends Error {
  constructor(status, message, type) {
    super(message);
    this.status = status;
    this.type = type;
  }

  get isTemporary() {
    return this.status === httpStatus.noAnswer || this.status === httpStatus.unavailable;
  }
}

// The options of a call are signal, which cancels it, and silenceSeconds, after which it gives up.
export function get(path, params, options) {
  return readJson({ path, params, ...options });
}

export function post(path, body, options) {
  return readJson({ path, method: "POST", body, ...options });
}

// start posts a request that the server answers at once, and carries out in the background.
export async function start(path, body) {
  try {
    return await post(path, body, { silenceSeconds: startSilenceSeconds });
  } catch (error) {
    // Without an answer, there is no telling whether the request arrived.
    error.mayHaveStarted = error.status === httpStatus.noAnswer;
    throw error;
  }
}

// nullIfUnknown waits for a call, and gives null if the ledger has no record of what it asked for.
export async function nullIfUnknown(call) {
  try {
    return await call;
  } catch (error) {
    if (error.type === notFoundType) {
      return null;
    }
    throw error;
  }
}

// getFile returns a whole answer as a Blob. One that breaks off is an error.
export function getFile(path, params) {
  return readAll({ path, params });
}

// postForLines yields each line of an answer that is JSON lines, as it comes.
export async function* postForLines(path, body, options) {
  const decoder = new TextDecoder();
  let unfinishedLine = "";
  for await (const chunk of readChunks({ path, method: "POST", body, ...options })) {
    const lines = (unfinishedLine + decoder.decode(chunk, { stream: true })).split("\n");
    unfinishedLine = lines.pop();
    yield* lines.map(parseJson);
  }
}

async function readJson(call) {
  const whole = await readAll(call);
  return parseJson(await whole.text());
}

async function readAll(call) {
  const chunks = [];
  for await (const chunk of readChunks(call)) {
    chunks.push(chunk);
  }
  return new Blob(chunks);
}

// readChunks yields the body of a successful answer. If the token is refused, it asks the user for one and tries again.
async function* readChunks(call) {
  while (true) {
    const token = savedToken();
    try {
      yield* readChunksOnce(call, token);
      return;
    } catch (error) {
      if (error.status !== httpStatus.unauthorized) {
        throw error;
      }
    }
    // Another call may have been refused first, and have got a new token meanwhile.
    if (savedToken() === token) {
      await askForToken();
    }
  }
}

async function* readChunksOnce({ path, params, method, body, signal, silenceSeconds = defaultSilenceSeconds }, token) {
  const silence = new SilenceTimer(silenceSeconds);
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const cancel = AbortSignal.any([silence.signal, signal].filter(Boolean));
  const request = { method, headers, body: body && JSON.stringify(body), signal: cancel, cache: "no-store" };
  try {
    const response = await fetch(addressOf(path, params), request);
    if (!response.ok || response.headers.get("Content-Type")?.startsWith("text/html")) {
      throw await problemOf(response);
    }
    const reader = response.body.getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      silence.restart();
      yield chunk.value;
    }
  } catch (error) {
    if (error instanceof ApiError) {
      throw error;
    }
    const message = silence.signal.aborted
      ? `The server has been silent for ${silenceSeconds} s.`
      : "The server cannot be reached.";
    throw new ApiError(httpStatus.noAnswer, message);
  } finally {
    silence.stop();
  }
}

// A SilenceTimer's signal aborts unless the timer is restarted in time. So a long download goes on while it moves.
class SilenceTimer {
  #controller = new AbortController();
  #timeout;
  signal = this.#controller.signal;

  constructor(seconds) {
    this.seconds = seconds;
    this.restart();
  }

  restart() {
    this.stop();
    this.#timeout = setTimeout(() => this.#controller.abort(), this.seconds * 1000);
  }

  stop() {
    clearTimeout(this.#timeout);
  }
}

function addressOf(path, params = {}) {
  // A browser resolves these two as relative paths, even when they are percent-encoded.
  if (path.includes(".") || path.includes("..")) {
    throw new ApiError(httpStatus.badRequest, "A browser cannot ask for that name; use the command line.");
  }
  return `v1/${path.map(encodeURIComponent).join("/")}?${queryString(params)}`;
}

async function problemOf(response) {
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    return new ApiError(httpStatus.noAnswer, `Something in front of the server answered ${response.status}.`);
  }
  const problem = await response.json();
  const causes = (problem.errors ?? []).map((cause) => `${cause.location}: ${cause.message}`);
  return new ApiError(response.status, [problem.detail, ...causes].join("; "), problem.type);
}

function parseJson(text) {
  try {
    return JSON.parse(text, keepIntegersExact);
  } catch {
    throw new ApiError(httpStatus.noAnswer, "The server's answer cannot be read.");
  }
}

// A quantity may be too large for a double. Older browsers pass no context, and get the rounded value.
function keepIntegersExact(_key, value, context) {
  const rounded = Number.isInteger(value) && !Number.isSafeInteger(value);
  return rounded && context ? BigInt(context.source) : value;
}
