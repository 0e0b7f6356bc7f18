const controlAndFormatCharacters = /[\p{Cc}\p{Cf}]/gu;

// escapeInvisible spells out the characters that would hide or reorder others, as in \u{202e}.
export function escapeInvisible(text) {
  return text.replace(controlAndFormatCharacters, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

export function formatNumber(number) {
  return number.toLocaleString("en-US");
}

// formatFigure is for the status's figures, which are negative when they are not known.
export function formatFigure(number) {
  return number < 0 ? "unknown" : formatNumber(number);
}

// pluralize gives "1 row" or "1,200 rows".
export function pluralize(number, singular, plural = `${singular}s`) {
  return `${formatNumber(number)} ${number === 1 ? singular : plural}`;
}

// formatUtc gives "2026-03-04 15:30:00".
export function formatUtc(time) {
  const toTheSecond = new Date(time).toISOString().slice(0, 19);
  return toTheSecond.replace("T", " ");
}

export function capitalize(word) {
  return word[0].toUpperCase() + word.slice(1);
}

// queryString leaves out empty values, since a blank field of a form means no filter.
export function queryString(params) {
  const filled = Object.entries(params).filter(([, value]) => value);
  return new URLSearchParams(filled).toString();
}
