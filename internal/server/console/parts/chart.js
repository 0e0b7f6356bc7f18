import { element, svgElement, updateChildren } from "./dom.js";
import { formatNumber, formatUtc } from "./format.js";
import { name } from "./text.js";

// The stock chart's sizes, in pixels.
const chartHeight = 220;
const margin = { top: 14, right: 6, bottom: 26 };
const labelCharacterWidth = 7;
// A count is selected from this much further away than another point, so that a finger can find it.
const countPull = 4;
const minWidthForFiveTimeLabels = 600;

const hourMilliseconds = 60 * 60 * 1000;
const monthMilliseconds = 30 * 24 * hourMilliseconds;

const keySteps = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

// stockChart draws a timeline that has at least one point, and marks its counts. The pointer, a tap or the arrow keys
// select a point, and a line above the chart reads it out.
export function stockChart(timeline) {
  const points = pointsWithCounts(timeline);
  const readout = element("p", { class: "readout", "aria-live": "polite" });
  const frame = element("div", {
    class: "chart accent",
    tabindex: 0,
    role: "img",
    "aria-label": "Stock over event time; the arrow keys step through it",
  });
  const marker = svgElement("circle", { r: 5 });

  // The frame has no width until it is on the page.
  let scale = chartScale(points, 0);
  let selectedIndex = points.length - 1;

  function selectPoint(index) {
    selectedIndex = Math.max(0, Math.min(points.length - 1, index));
    const point = points[selectedIndex];
    marker.setAttribute("transform", `translate(${scale.x(point.time)} ${scale.y(point.quantity)})`);
    updateChildren(readout, describePoint(point));
  }

  function selectByPointer(event) {
    const pointerX = event.clientX - frame.getBoundingClientRect().left;
    const pull = (point) => (point.counts.length > 0 ? countPull : 0);
    const distances = points.map((point) => Math.abs(scale.x(point.time) - pointerX) - pull(point));
    selectPoint(distances.lastIndexOf(Math.min(...distances)));
  }

  function selectByKey(event) {
    const step = keySteps[event.key];
    if (step) {
      event.preventDefault();
      selectPoint(selectedIndex + step);
    }
  }

  function drawIfResized() {
    if (scale.width === frame.clientWidth || frame.clientWidth === 0) {
      return;
    }
    scale = chartScale(points, frame.clientWidth);
    const layers = [quantityAxis(scale), timeAxis(scale), stockSteps(points, scale), countMarks(points, scale), marker];
    frame.replaceChildren(svgElement("svg", { viewBox: `0 0 ${scale.width} ${chartHeight}` }, layers));
    selectPoint(selectedIndex);
  }

  // Drawing may change the frame's size. Inside the observer's callback, the browser would report that as a loop.
  const observer = new ResizeObserver(() => requestAnimationFrame(drawIfResized));
  observer.observe(frame);
  frame.onpointermove = selectByPointer;
  frame.onpointerdown = selectByPointer;
  frame.onkeydown = selectByKey;
  selectPoint(selectedIndex);
  return [readout, frame];
}

// pointsWithCounts returns { time, quantity, counts }, oldest first. A count has its point even in a thinned timeline.
function pointsWithCounts({ items, counts }) {
  const pointsByTime = new Map(items.map(({ time, quantity }) => [time, { time, quantity, counts: [] }]));
  for (const count of counts ?? []) {
    const point = pointsByTime.get(count.time) ?? { time: count.time, quantity: count.quantity, counts: [] };
    point.counts.push(count);
    pointsByTime.set(count.time, point);
  }
  const points = [...pointsByTime.values()].map((point) => ({ ...point, time: Date.parse(point.time) }));
  return points.sort((a, b) => a.time - b.time);
}

function describePoint({ time, quantity, counts }) {
  const describeCount = ({ countedQuantity, locationId }) => [
    ` · counted ${formatNumber(countedQuantity)}`,
    locationId && [" at ", name(locationId)],
  ];
  const stock = element("strong", {}, formatNumber(quantity));
  return [stock, ` on hand as of ${formatUtc(time)} UTC`, counts.map(describeCount)];
}

function countMarks(points, scale) {
  const diamondAt = (point) => `M${scale.x(point.time)},${scale.y(point.quantity) - 5} l5,5 l-5,5 l-5,-5 Z`;
  const counted = points.filter((point) => point.counts.length > 0);
  return counted.map((point) => svgElement("path", { class: "count", d: diamondAt(point) }));
}

// chartScale places times and quantities in a chart of the given width.
function chartScale(points, width) {
  const ticks = roundTicks(points.map((point) => Number(point.quantity)));
  const longestLabel = Math.max(...ticks.map((tick) => formatNumber(tick).length));
  const left = 10 + labelCharacterWidth * longestLabel;
  const plotWidth = width - left - margin.right;
  const plotHeight = chartHeight - margin.top - margin.bottom;
  const startTime = points[0].time;
  const duration = points.at(-1).time - startTime;

  function x(time) {
    const fraction = duration ? (time - startTime) / duration : 0;
    return left + fraction * plotWidth;
  }

  function y(quantity) {
    const fraction = (Number(quantity) - ticks[0]) / (ticks.at(-1) - ticks[0]);
    return margin.top + (1 - fraction) * plotHeight;
  }

  return { width, left, ticks, startTime, duration, x, y };
}

// roundTicks returns a few round numbers that span zero and all the values: 0, 20, 40 and 60 for 7 and 53.
function roundTicks(values) {
  const lowest = Math.min(0, ...values);
  const highest = Math.max(0, ...values);
  const step = roundStep(Math.max(1, (highest - lowest) / 4));
  const firstMultiple = Math.floor(lowest / step);
  // Two ticks at least, or a stock that was always zero would have no height to divide by.
  const lastMultiple = Math.max(firstMultiple + 1, Math.ceil(highest / step));
  return Array.from({ length: lastMultiple - firstMultiple + 1 }, (_, index) => (firstMultiple + index) * step);
}

// roundStep rounds up to the next of 1, 2, 5, 10, 20, 50 and so on.
function roundStep(smallestStep) {
  const powerOfTen = 10 ** Math.floor(Math.log10(smallestStep));
  const factor = [1, 2, 5, 10].find((candidate) => candidate * powerOfTen >= smallestStep);
  return factor * powerOfTen;
}

function quantityAxis(scale) {
  return scale.ticks.map((tick) => {
    const y = scale.y(tick);
    const gridLine = svgElement("path", { class: "grid", d: `M${scale.left},${y} H${scale.width}` });
    const label = svgElement("text", { x: scale.left - 8, y: y + 4, "text-anchor": "end" }, formatNumber(tick));
    return [gridLine, label];
  });
}

function timeAxis(scale) {
  return timeLabelPositions(scale).map(({ fraction, anchor }) => {
    const time = scale.startTime + fraction * scale.duration;
    const attributes = { x: scale.x(time), y: chartHeight - 4, "text-anchor": anchor };
    return svgElement("text", attributes, timeLabel(time, scale.duration));
  });
}

// The labels at the two ends are anchored inwards, so that they stay inside the chart.
function timeLabelPositions({ duration, width }) {
  const first = { fraction: 0, anchor: "start" };
  const last = { fraction: 1, anchor: "end" };
  if (!duration) {
    return [first];
  }
  if (width < minWidthForFiveTimeLabels) {
    return [first, last];
  }
  const quarters = [0.25, 0.5, 0.75].map((fraction) => ({ fraction, anchor: "middle" }));
  return [first, ...quarters, last];
}

// timeLabel keeps the part of a time that tells the labels apart.
function timeLabel(time, duration) {
  const full = formatUtc(time);
  if (duration > monthMilliseconds) {
    return full.slice(0, 10); // 2026-03-04
  }
  if (duration > hourMilliseconds) {
    return full.slice(5, 16); // 03-04 15:30
  }
  return full.slice(11); // 15:30:00
}

// Stock keeps its level between events, so the line is made of steps and never slopes.
function stockSteps(points, scale) {
  const start = `M${scale.left},${scale.y(points[0].quantity)}`;
  const steps = points.map((point) => `H${scale.x(point.time)} V${scale.y(point.quantity)}`);
  const trace = `${start} ${steps.join(" ")} H${scale.width - margin.right}`;
  return [
    svgElement("path", { class: "area", d: `${trace} V${scale.y(0)} H${scale.left} Z` }),
    svgElement("path", { class: "trace", d: trace }),
  ];
}
