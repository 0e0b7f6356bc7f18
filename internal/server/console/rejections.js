import { list } from "./api.js";
import { badge, card, field, form, h, heading, href, select, soft, text, time, visible } from "./dom.js";

const reasons = ["malformed", "invalid", "unsupported_version", "too_large", "too_old", "conflict", "below_minimum", "overflow"];

// original shows a record as text if it is UTF-8, and otherwise in hexadecimal.
function original({ original = "", truncated }) {
  const bytes = Uint8Array.from(atob(original), (c) => c.charCodeAt(0));
  let shown;
  try {
    shown = visible(new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes));
  } catch {
    shown = Array.from(bytes, (b) => b.toString(16).padStart(2, "0")).join(" ");
  }
  return [h("pre", { tabindex: 0 }, shown || "(no value)"), truncated && soft("The record was longer; this is its start.")];
}

function cause(rejection) {
  const details = h("details", {}, h("summary", {}, `Original bytes, partition ${rejection.source.partition} offset ${rejection.source.offset}`));
  details.addEventListener("toggle", () => details.append(...original(rejection).filter(Boolean)), { once: true });
  return [h("p", {}, visible(rejection.detail)), details];
}

export async function rejections({ sellerId, sku, reason }, show) {
  const filter = (params) => (location.hash = href("rejections", params));
  show(
    heading("Rejections", "Records that did not count, and why."),
    form("Filter", filter, field("Seller", "sellerId", { value: sellerId }), field("SKU", "sku", { value: sku }),
      select("Reason", "reason", [["", "Any"], ...reasons.map((r) => [r, r])], reason)),
    card(null, await list(["rejections"], { sellerId, sku, reason }, [
      ["Rejected (UTC)", (r) => time(r.rejectedAt)], ["Reason", (r) => badge(r.reason === "below_minimum" ? "warn" : "bad", r.reason)],
      ["Seller and SKU", (r) => [text(r.sku), soft(text(r.sellerId))]], ["Event id", (r) => text(r.eventId)], ["Cause", cause],
    ], sellerId || sku || reason ? "No rejection matches that filter." : "Nothing has been rejected.")));
}
