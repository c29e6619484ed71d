// Lines over time.
import { cssValue, surface } from "./dom.js";
import { clock } from "./units.js";

export const AXIS_HEIGHT = 20;
const LEFT = 52;
const TOP = 8;

// Frames fill from the right, so that a young history is not stretched over the whole width.
export function timeScale(times, left, right) {
  const step = (right - left) / Math.max(times.length, 20);
  return { step, x: (frame) => right - (times.length - frame) * step };
}

export function drawTimes(pen, times, { x, step }, bottom) {
  Object.assign(pen, { fillStyle: cssValue("--faint"), textAlign: "right", textBaseline: "top" });
  const stride = Math.ceil(130 / step);
  for (let frame = times.length - 1; frame >= 0 && x(frame + 1) > 50; frame -= stride) {
    pen.fillText(clock(times[frame]), x(frame + 1), bottom + 5);
  }
}

function linearAxis(values) {
  const least = Math.max(...values, 3) / 3;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 2.5, 5, 10].find((factor) => decade * factor >= least);
  return { ticks: [0, step, 2 * step, 3 * step], share: (value) => value / (3 * step) };
}

function logAxis(values) {
  const powers = values.length ? values.map(Math.log10) : [-4];
  const low = Math.floor(Math.min(...powers));
  const span = Math.max(Math.ceil(Math.max(...powers)) - low, 2);
  const ticks = Array.from({ length: span + 1 }, (_, i) => 10 ** (low + i));
  return { ticks, share: (value) => (Math.log10(value) - low) / span };
}

// Each of `series` is {colour, values}, and a null leaves a gap.
export function drawChart(id, times, series, { label, logarithmic }) {
  const { pen, width, height } = surface(id);
  const bottom = height - AXIS_HEIGHT;
  const axis = (logarithmic ? logAxis : linearAxis)(series.flatMap(({ values }) => values.filter((value) => value > 0)));
  const y = (value) => bottom - axis.share(value) * (bottom - TOP);
  const scale = timeScale(times, LEFT, width);

  Object.assign(pen, { textAlign: "right", textBaseline: "middle", lineWidth: 1.6, lineJoin: "round", lineCap: "round" });
  for (const tick of axis.ticks) {
    pen.fillStyle = cssValue("--line");
    pen.fillRect(LEFT, Math.round(y(tick)), width, 1);
    pen.fillStyle = cssValue("--faint");
    pen.fillText(label(tick), LEFT - 8, y(tick));
  }
  drawTimes(pen, times, scale, bottom);
  for (const { colour, values } of series) {
    pen.strokeStyle = colour;
    pen.beginPath();
    values.forEach((value, frame) => {
      if (value == null) return;
      const x = scale.x(frame + 1) - 1;
      if (values[frame - 1] == null) pen.moveTo(x - 1, y(value));
      pen.lineTo(x, y(value));
    });
    pen.stroke();
  }
}
