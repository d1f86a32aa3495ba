// The lane of the selected step's data flow: arcs to its neighbours, over all that it reaches.

import { flowMark, readersOf, selectedReach, writersOf } from "./flow.js";
import { colour } from "./palette.js";
import { GUTTER } from "./plot.js";
import { state } from "./state.js";

const [ARCS_HEIGHT, REACH_HEIGHT] = [26, 11];

/** @param {import("./plot.js").Plot} plot @param {number} step @param {string} fill */
function drawArc(plot, step, fill) {
  const [from, to] = [plot.x(state.step + 0.5), plot.x(step + 0.5)];
  const rise = Math.min(6 + 2.2 * Math.sqrt(Math.abs(to - from)), 1.3 * (ARCS_HEIGHT - 2));
  const { pen } = plot;
  pen.strokeStyle = colour(fill);
  pen.beginPath();
  pen.moveTo(from, ARCS_HEIGHT);
  pen.bezierCurveTo(from, ARCS_HEIGHT - rise, to, ARCS_HEIGHT - rise, to, ARCS_HEIGHT);
  pen.lineTo(to, ARCS_HEIGHT + (step < state.step ? 1 : REACH_HEIGHT + 3));
  pen.stroke();
}

/** @type {Lane} */
export const flowLane = {
  title: "Data flow",
  note: "all that reaches the selected step, and that it reaches; arcs go to its neighbours",
  height: ARCS_HEIGHT + 2 * REACH_HEIGHT + 4,
  draw(plot) {
    const { upstream, downstream } = selectedReach();
    const sides = [
      { name: "upstream", reached: upstream, next: writersOf },
      { name: "downstream", reached: downstream, next: readersOf },
    ];
    sides.forEach(({ name, reached, next }, row) => {
      const y = ARCS_HEIGHT + row * (REACH_HEIGHT + 2);
      plot.margin(name, y + REACH_HEIGHT / 2);
      plot.box("well", GUTTER, y, plot.width, REACH_HEIGHT, 0.6);
      for (const { x, width, cells } of plot.columns) {
        if (!cells.some((cell) => reached.has(cell))) continue;
        plot.box(name, x, y, width > 4 ? width - 1 : Math.max(width, 1), REACH_HEIGHT, 0.55);
      }
      plot.pen.save();
      plot.pen.beginPath();
      plot.pen.rect(GUTTER, 0, plot.width, plot.height);
      plot.pen.clip();
      plot.pen.lineWidth = 1.25;
      for (const step of next(state.step)) {
        drawArc(plot, step, name);
        plot.box(name, plot.x(step), y, Math.max(plot.x(1) - plot.x(0) - 1, 2), REACH_HEIGHT);
      }
      plot.pen.restore();
    });
  },
  tip: flowMark,
};
