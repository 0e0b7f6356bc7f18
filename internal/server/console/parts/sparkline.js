import { svgElement } from "./dom.js";

// sparkline draws in a box that is one unit high and one unit wide for each step, and the browser stretches it to fit.
export function sparkline(tone, values) {
  // A single value stands at the right edge of a box that still has a width.
  const width = Math.max(1, values.length - 1);
  const firstX = width - (values.length - 1);
  const highest = Math.max(1, ...values);
  const corners = values.map((value, index) => `${firstX + index},${(1 - value / highest).toFixed(3)}`);
  const trace = `M${corners.join(" L")}`;
  return svgElement(
    "svg",
    { class: `spark ${tone}`, viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    svgElement("path", { class: "area", d: `${trace} V1 H${firstX} Z` }),
    svgElement("path", { class: "trace", d: trace }),
  );
}
