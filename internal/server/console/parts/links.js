import { element } from "./dom.js";
import { queryString } from "./format.js";
import { name } from "./text.js";

export function pageAddress(pageName, params) {
  const query = queryString(params);
  return query ? `#/${pageName}?${query}` : `#/${pageName}`;
}

export function pageLink(pageName, params, label) {
  return element("a", { href: pageAddress(pageName, params) }, label);
}

export function skuLink({ sellerId, sku }) {
  return pageLink("sku", { sellerId, sku }, name(sku));
}

export function sellerLink({ sellerId }) {
  return pageLink("stock", { sellerId }, name(sellerId));
}

export function eventLink({ sellerId, sku, eventId }) {
  return pageLink("sku", { sellerId, sku, eventId }, name(eventId));
}

export function orderLink(id) {
  return pageLink("order", { id }, name(id));
}

export function replayLink(id) {
  return pageLink("replay", { id }, name(id));
}
