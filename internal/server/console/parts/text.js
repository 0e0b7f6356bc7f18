// How text that others wrote is shown. Characters that would hide or reorder others are spelled out, as in \u{202e}.

import { element } from "./dom.js";
import { capitalize } from "./format.js";

// A joiner after a character outside ASCII belongs to an emoji, or to a script such as Persian.
const needlessJoiner = String.raw`(?<![^\0-\x7f])[\u200c\u200d]`;
const formatCharacter = String.raw`(?![\u200c\u200d])[\p{Cf}\p{Cs}]`;
const hiddenInText = new RegExp(String.raw`(${needlessJoiner}|${formatCharacter}|(?![\t\r\n])\p{Cc})`, "u");
// Two names that differ must look different, so a name also shows its spaces and line breaks.
const hiddenInName = new RegExp(String.raw`(${needlessJoiner}|${formatCharacter}|[\p{Cc}\p{Z}])`, "u");

// A byte that is not UTF-8 is kept as this plus its value, which is half a surrogate pair and so no real character.
const strayByteBase = 0xdc00;

// The characters of UTF-8 outside ASCII (RFC 3629), in a string that has one character for each byte.
const utf8Sequences = [
  /[\xc2-\xdf][\x80-\xbf]/,
  /(?:\xe0[\xa0-\xbf]|[\xe1-\xec\xee\xef][\x80-\xbf]|\xed[\x80-\x9f])[\x80-\xbf]/,
  /(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}/,
];
const utf8OrStrayByte = new RegExp(`(${utf8Sequences.map((pattern) => pattern.source).join("|")})|[\\x80-\\xff]`, "g");

// The server's messages put commands between backticks, and name pages of the manual, such as docs/runbook.md#drift.
const commandOrManualPage = /(`[^`]+`|\bdocs\/[\w-]+\.md(?:#[\w-]+)?)/;

// name shows a seller, a SKU or an id. <bdi> keeps right-to-left text from reordering its neighbours.
export function name(text = "") {
  return element("bdi", {}, splitAt(text, hiddenInName, reveal));
}

// plainText shows ordinary text, such as a reference, with its line breaks.
export function plainText(text = "") {
  return element("bdi", { class: "text" }, splitAt(text, hiddenInText, reveal));
}

// bytesAsText shows base64 bytes as UTF-8. Any byte that is not is spelled out, as in caf\xe9.
export function bytesAsText(base64) {
  // ignoreBOM keeps a byte order mark in the text, where the reader can see it.
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const decode = (bytes) => decoder.decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
  const keepStray = (byte) => String.fromCharCode(strayByteBase + byte.charCodeAt(0));
  return plainText(atob(base64).replace(utf8OrStrayByte, (bytes, utf8) => (utf8 ? decode(utf8) : keepStray(bytes))));
}

// sentence shows a message of the server's, with a capital and a full stop. Its pages of the manual become links.
export function sentence(message) {
  const ended = /[.?…]$/.test(message) ? message : `${message}.`;
  // A field's name, such as eventTime, keeps its spelling.
  const startsWithWord = /^[a-z]+[ ,]/.test(ended);
  return splitAt(startsWithWord ? capitalize(ended) : ended, commandOrManualPage, markUp, plainText);
}

// manualLink links to a page of the manual, such as docs/runbook.md#drift. Anything else stays text.
export function manualLink(reference, label = reference) {
  const isManualPage = reference.startsWith("docs/") && reference.match(commandOrManualPage)?.[0] === reference;
  return isManualPage ? element("a", { href: reference, target: "_blank" }, label) : plainText(reference);
}

function markUp(match) {
  return match.startsWith("`") ? element("code", {}, plainText(match.slice(1, -1))) : manualLink(match);
}

// splitAt takes a pattern with one group, and shows its matches in one way and the text between them in another.
function splitAt(text, pattern, showMatch, showRest = (rest) => rest) {
  const pieces = text.split(pattern);
  return pieces.map((piece, index) => (index % 2 === 1 ? showMatch(piece) : piece !== "" && showRest(piece)));
}

function reveal(character) {
  // The mark is drawn by the style sheet, so that a name which is copied keeps its space.
  if (character === " ") {
    return element("span", { class: "space" }, " ");
  }
  const code = character.codePointAt(0);
  const isStrayByte = code >= strayByteBase && code <= strayByteBase + 0xff;
  const spelling = isStrayByte ? `\\x${(code - strayByteBase).toString(16)}` : `\\u{${code.toString(16)}}`;
  return element("span", { class: "spelled-out" }, spelling);
}
