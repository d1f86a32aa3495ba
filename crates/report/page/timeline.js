// The lanes on their shared axis, and what the pointer does there.

import { cellAt, data, info } from "./data.js";
import { cellText, cellTitle, deviceText, faultMark, kindText } from "./describe.js";
import { byId, code, dim, fill, h } from "./dom.js";
import { count } from "./format.js";
import { flowLane } from "./lane-flow.js";
import { memoryLane } from "./lane-memory.js";
import { axisLane, deviceLanes, scopeLane } from "./lane-steps.js";
import { timeLane } from "./lane-time.js";
import { errorLane, valueLane } from "./lane-values.js";
import { layerLane } from "./layers.js";
import { columnsIn, GUTTER, Plot } from "./plot.js";
import { clamp, fit, on, pan, select, setView, state, zoom } from "./state.js";
import { verdictLane } from "./verdicts.js";

const surface = byId("lanes");
const tip = byId("tip");

const charts = [
  axisLane,
  ...(data.scopes.length > 0 ? [scopeLane] : []),
  ...deviceLanes(),
  ...(data.time ? [timeLane(data.time)] : []),
  ...(data.ir ? [flowLane] : []),
  ...(data.verify ? [verdictLane(data.verify)] : []),
  ...(data.reference ? [layerLane(data.reference)] : []),
  ...(data.values ? [valueLane(data.values)] : []),
  ...(data.against ? [errorLane(data.against)] : []),
  ...(info.peak_bytes > 0 ? [memoryLane] : []),
].map((lane) => ({ lane, canvas: h("canvas", {}) }));

/** A drag pans, or with `to` marks a stretch to zoom to. Both ends are steps.
 * @type {{ x: number, from: number, to: number | null, moved: boolean, on: EventTarget | null } | null} */
let drag = null;
let drawPending = false;

function draw() {
  drawPending = false;
  const width = Math.max(surface.clientWidth, GUTTER + 1);
  const columns = columnsIn(width);
  for (const { lane, canvas } of charts) {
    const plot = new Plot(canvas, width, lane.height, columns);
    lane.draw(plot);
    if (lane.stepAt) continue;
    const [left, right] = [Math.round(plot.x(state.step)), Math.round(plot.x(state.step + 1))];
    plot.box("accent", left, 0, right - left, lane.height, 0.1);
    for (const x of [left, Math.max(left, right - 1)]) {
      plot.box("accent", x === width ? x - 1 : x, 0, 1, lane.height, 0.7);
    }
    lane.drawFlag?.(plot);
    if (drag?.moved && drag.to !== null) {
      const [from, to] = [plot.x(drag.from), plot.x(drag.to)];
      plot.box("accent", Math.min(from, to), 0, Math.abs(to - from), lane.height, 0.2);
    }
  }
  const { start, end } = state.view;
  const density = Math.round((end - start) / (width - GUTTER));
  byId("view").textContent = [
    `steps ${Math.floor(start)}..${Math.ceil(end)} in order${data.time ? "" : ", not time"}`,
    density > 1 && `${count(density)} to a pixel`,
    end - start < info.steps ? "drag to pan" : "drag to zoom",
  ]
    .filter(Boolean)
    .join(" · ");
}

function drawSoon() {
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

/** The step under the pointer, with its fraction. @param {MouseEvent} event */
function stepUnder({ clientX }) {
  const { left, width } = surface.getBoundingClientRect();
  const { start, end } = state.view;
  return start + clamp((clientX - left - GUTTER) / (width - GUTTER), 0, 0.99999) * (end - start);
}

/** The same in a lane that may have an axis of its own.
 * @param {MouseEvent} event @param {EventTarget | null} on */
function stepInLane(event, on = event.target) {
  const chart = charts.find(({ canvas }) => canvas === on);
  const { left = 0, top = 0 } = chart?.canvas.getBoundingClientRect() ?? {};
  return chart?.lane.stepAt?.(event.clientX - left, event.clientY - top) ?? stepUnder(event);
}

/** @param {PointerEvent} event */
function showTip(event) {
  const step = Math.floor(stepInLane(event));
  const cell = cellAt(step);
  const lane = charts.find(({ canvas }) => canvas === event.target)?.lane;
  tip.hidden = !lane || event.offsetX < GUTTER;
  if (!cell || !lane) return;
  fill(
    tip,
    h(
      "p",
      {},
      h("b", {}, cellTitle(cell)),
      " ",
      dim(kindText(cell), " on ", deviceText(cell)),
      " ",
      faultMark(cell),
    ),
    h("p", {}, code(cellText(cell).slice(0, 300))),
    h("p", {}, lane.tip?.(cell, step, event.offsetY)),
  );
  tip.style.left = "0";
  const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.min(event.clientX + 14, room)}px`;
  tip.style.top = `${Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
}

function followPointer() {
  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const marks = event.shiftKey || state.view.end - state.view.start >= info.steps;
    const from = marks ? stepInLane(event) : stepUnder(event);
    drag = { x: event.clientX, from, to: marks ? from : null, moved: false, on: event.target };
    surface.setPointerCapture(event.pointerId);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!drag) return showTip(event);
    drag.moved ||= Math.abs(event.clientX - drag.x) > 4;
    if (!drag.moved) return;
    tip.hidden = true;
    if (drag.to === null) pan((drag.from - stepUnder(event)) / (state.view.end - state.view.start));
    else drag.to = stepInLane(event, drag.on);
    drawSoon();
  });
  surface.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const { from, to, moved } = drag;
    if (!moved) select(stepInLane(event, drag.on));
    else if (to !== null) setView(Math.min(from, to), Math.max(from, to));
  });
  surface.addEventListener("lostpointercapture", () => {
    drag = null;
    drawSoon();
  });
  surface.addEventListener("pointerleave", () => tip.toggleAttribute("hidden", true));
  surface.addEventListener("dblclick", (event) =>
    zoom(0.25, stepInLane(event, document.elementFromPoint(event.x, event.y))),
  );
  // A plain wheel scrolls the page. Browsers report a pinch as the wheel with Control.
  surface.addEventListener(
    "wheel",
    (event) => {
      const { deltaX, deltaY, ctrlKey, metaKey } = event;
      if (ctrlKey || metaKey) zoom(Math.exp(clamp(deltaY, -40, 40) / 100), stepInLane(event));
      else if (Math.abs(deltaX) > Math.abs(deltaY)) pan(deltaX / surface.clientWidth);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}

export function startTimeline() {
  for (const { lane, canvas } of charts) {
    if (lane.title) surface.append(h("h3", {}, lane.title, " ", dim(lane.note)));
    canvas.style.height = `${lane.height}px`;
    surface.append(canvas);
  }
  surface.ariaValueMax = String(info.steps - 1);
  on(["select"], () => {
    const cell = cellAt(state.step);
    surface.ariaValueNow = String(state.step);
    surface.ariaValueText = cell
      ? `${cellTitle(cell)}, ${kindText(cell)} on ${deviceText(cell)}: ${cellText(cell)}`
      : "";
  });
  byId("zoom-in").addEventListener("click", () => zoom(0.5));
  byId("zoom-out").addEventListener("click", () => zoom(2));
  byId("zoom-fit").addEventListener("click", fit);
  followPointer();
  on(["select", "view", "search", "theme"], drawSoon);
  new ResizeObserver(draw).observe(surface);
  draw();
}
