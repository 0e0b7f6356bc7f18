import { h, number, soft, svg, utc } from "./dom.js";

export function sparkline(tone, values, slots) {
  const top = Math.max(1, ...values);
  const line = values.map((value, i) => `${slots - values.length + i},${(1 - value / top).toFixed(3)}`).join(" L");
  return svg("svg", { class: `spark ${tone}`, viewBox: `0 0 ${slots - 1} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { class: "area", d: `M${line} V1 H${slots - values.length} Z` }), svg("path", { class: "trace", d: `M${line}` }));
}

// roundTicks returns a few round numbers that span zero and all the values.
function roundTicks(values) {
  const low = Math.min(0, ...values), high = Math.max(0, ...values);
  const least = Math.max(1, (high - low) / 4), power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((m) => m * power >= least);
  const first = Math.floor(low / step), last = Math.max(first + 1, Math.ceil(high / step));
  return Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step);
}

// stockChart draws steps, since stock holds its level between events. The
// pointer or the arrow keys read it.
export function stockChart(points) {
  const times = points.map((p) => Date.parse(p.time)), ticks = roundTicks(points.map((p) => Number(p.quantity)));
  const readout = soft(), frame = h("div", { class: "accent", tabindex: 0, role: "img", "aria-label": "Stock over event time; the arrow keys step through it" });
  readout.ariaLive = "polite";
  const height = 220, left = 10 + 7 * Math.max(...ticks.map((t) => number(t).length));
  const marker = svg("circle", { r: 5 });
  let width = 0, at = points.length - 1;
  const span = times.at(-1) - times[0];
  const x = (t) => left + (span ? (t - times[0]) / span : 0) * (width - left - 6);
  const y = (q) => 14 + (1 - (Number(q) - ticks[0]) / (ticks.at(-1) - ticks[0])) * (height - 40);

  function point(i) {
    at = Math.max(0, Math.min(points.length - 1, i));
    marker.setAttribute("transform", `translate(${x(times[at])} ${y(points[at].quantity)})`);
    readout.textContent = `${number(points[at].quantity)} as of ${utc(times[at])} UTC`;
  }

  function draw() {
    if (width === frame.clientWidth) return;
    width = frame.clientWidth;
    const steps = `M${left},${y(points[0].quantity)} ${points.map((p, i) => `H${x(times[i])} V${y(p.quantity)}`).join(" ")} H${width - 6}`;
    const shares = !span ? [0] : width < 600 ? [0, 1] : [0, 0.25, 0.5, 0.75, 1];
    const label = (t) => utc(t).slice(...(span > 30 * 864e5 ? [0, 10] : span > 36e5 ? [5, 16] : [11]));
    frame.replaceChildren(svg("svg", { height },
      ticks.map((t) => [svg("path", { class: "grid", d: `M${left},${y(t)} H${width}` }), svg("text", { x: left - 8, y: y(t) + 4, "text-anchor": "end" }, number(t))]),
      shares.map((s) => svg("text", { x: x(times[0] + s * span), y: height - 4, "text-anchor": { 0: "start", 1: "end" }[s] ?? "middle" }, label(times[0] + s * span))),
      svg("path", { class: "area", d: `${steps} V${y(0)} H${left} Z` }), svg("path", { class: "trace", d: steps }), marker));
    point(at);
  }

  new ResizeObserver(() => requestAnimationFrame(draw)).observe(frame);
  frame.onpointermove = (event) => point(times.findLastIndex((t) => x(t) <= event.clientX - frame.getBoundingClientRect().left));
  frame.onkeydown = (event) => point(at + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0));
  return [readout, frame];
}
