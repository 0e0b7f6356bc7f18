// A Section is a part of a page that reads from the server. It loads, fails and recovers by itself, so that a chart
// which cannot be drawn leaves the rest of its page alone.

import { isAskingForToken } from "../server/token.js";
import { banner, placeholder } from "./components.js";
import { element, setChildren, updateChildren } from "./dom.js";
import { keepingPlace } from "./place.js";
import { sentence } from "./text.js";
import { sleep } from "./time.js";

const retryMilliseconds = 1500;
const slowMilliseconds = 3000;

export class Section {
  #notice = element("div", { class: "notice" });
  #body = element("div", { class: "stack body" }, placeholder("Loading…"));
  node = element("div", { class: "stack" }, this.#notice, this.#body);

  #options;
  #loading = null;
  #hasContent = false;
  #isFinal = false;

  // The options are:
  // - read(signal), which returns an answer, and render(answer), which returns the content for it;
  // - pollAfter(answer), which may return the milliseconds after which to read again;
  // - isFinal(answer), which may say that the answer will never change, so that it is not read again;
  // - renderDoubt(error), for content that must not outlive its answer. It returns what to show instead when a read has
  //   failed or, with no error, is slow. If it returns nothing, the content stays.
  constructor(options) {
    this.#options = options;
  }

  stop() {
    this.#loading?.abort();
  }

  // load reads the section again. Its old content stays, dimmed, until there is new.
  async load() {
    if (this.#isFinal) {
      return;
    }
    this.stop();
    this.#loading = new AbortController();
    const { signal } = this.#loading;
    this.node.ariaBusy = true;
    let isPoll = false;
    while (!signal.aborted) {
      const wait = await this.#readAndShow(signal, isPoll);
      if (!wait) {
        return;
      }
      isPoll = this.#hasContent && Boolean(this.#options.pollAfter);
      await sleep(wait);
    }
  }

  // clear drops content that must not stay on show during the next load.
  clear() {
    this.#hasContent = false;
    setChildren(this.#body, placeholder("Loading…"));
  }

  // #readAndShow returns the milliseconds until the next read, if there is to be one.
  async #readAndShow(signal, isPoll) {
    const slowTimer = setTimeout(() => signal.aborted || this.#showSlowness(), slowMilliseconds);
    try {
      const answer = await this.#options.read(signal);
      signal.throwIfAborted();
      this.#showAnswer(answer, isPoll);
      return this.#options.pollAfter?.(answer);
    } catch (error) {
      if (signal.aborted) {
        return null;
      }
      this.#showFailure(error);
      return error.isTemporary && retryMilliseconds;
    } finally {
      clearTimeout(slowTimer);
    }
  }

  #showAnswer(answer, isPoll) {
    if (isPoll) {
      updateChildren(this.#body, this.#options.render(answer));
    } else {
      keepingPlace(this.#body, () => setChildren(this.#body, this.#options.render(answer)));
    }
    this.#hasContent = true;
    this.#isFinal = Boolean(this.#options.isFinal?.(answer));
    this.node.ariaBusy = null;
    this.#showNotice(null);
  }

  #showSlowness() {
    if (this.#options.renderDoubt) {
      this.#showDoubt();
      return;
    }
    this.node.ariaBusy = true;
    if (!isAskingForToken()) {
      this.#showNotice(banner("warn", "Still waiting for the server.", this.#tryAgainButton()));
    }
  }

  #showFailure(error) {
    if (this.#options.renderDoubt) {
      this.#showDoubt(error);
      return;
    }
    if (!this.#hasContent || !error.isTemporary) {
      this.#hasContent = false;
      setChildren(this.#body);
    }
    this.node.ariaBusy = error.isTemporary || null;
    const notice = error.isTemporary
      ? banner("warn", "This could not be read.", sentence(error.message), " Trying again…")
      : banner("bad", "That did not work.", sentence(error.message), this.#tryAgainButton());
    this.#showNotice(notice);
  }

  #showDoubt(error) {
    const content = this.#options.renderDoubt(error);
    if (content) {
      this.node.ariaBusy = null;
      updateChildren(this.#body, content);
    }
  }

  #showNotice(notice) {
    keepingPlace(this.#notice, () => updateChildren(this.#notice, notice));
  }

  #tryAgainButton() {
    return element("button", { type: "button", onclick: () => this.load() }, "Try again");
  }
}
