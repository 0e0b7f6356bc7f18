export function formatNumber(number) {
  return number.toLocaleString("en-US");
}

// formatChange gives "+3", "-3" or "0".
export function formatChange(number) {
  return number.toLocaleString("en-US", { signDisplay: "exceptZero" });
}

// magnitude is Math.abs for quantities, which may be BigInts.
export function magnitude(quantity) {
  return quantity < 0 ? -quantity : quantity;
}

// total adds up quantities exactly, whatever their size.
export function total(...quantities) {
  return quantities.reduce((sum, quantity) => sum + BigInt(quantity), 0n);
}

// pluralize gives "1 row" or "1,200 rows".
export function pluralize(number, singular, plural = `${singular}s`) {
  return `${formatNumber(number)} ${Number(number) === 1 ? singular : plural}`;
}

// formatUtc gives "2026-03-04 15:30:00".
export function formatUtc(time) {
  const toTheSecond = new Date(time).toISOString().slice(0, 19);
  return toTheSecond.replace("T", " ");
}

// formatDuration gives "45 s", "14 min 5 s", "15 min", "3 h 20 min" or "12 d 4 h".
export function formatDuration(milliseconds) {
  const seconds = Math.floor(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const rest = (amount, unit) => (amount > 0 ? ` ${amount} ${unit}` : "");
  if (hours >= 24) {
    return `${Math.floor(hours / 24)} d${rest(hours % 24, "h")}`;
  }
  if (hours > 0) {
    return `${hours} h${rest(minutes % 60, "min")}`;
  }
  return minutes > 0 ? `${minutes} min${rest(seconds % 60, "s")}` : `${seconds} s`;
}

export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

// withoutBlanks leaves out empty values, since a blank field of a form means no filter.
export function withoutBlanks(params) {
  return Object.fromEntries(Object.entries(params).filter(([, value]) => value));
}

export function queryString(params) {
  const query = new URLSearchParams(withoutBlanks(params));
  query.sort();
  return query.toString();
}
