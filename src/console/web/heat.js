// The heat map: rows run down, and time runs to the right.
import { bound, shown } from "./bytes.js";
import { AXIS_HEIGHT, drawTimes, timeScale } from "./chart.js";
import { byId, cssValue, element, fill, surface } from "./dom.js";
import { clock, count, rate, sum } from "./units.js";

const GAP = 8; // Between tables.
const LABEL_HEIGHT = 16;
const RECENT_FRAMES = 3;
// The hottest colour takes at least this many times the mean, so that an even load looks mild.
const HOT_RATIO = 7;

let drawn = null;

function palette() {
  const stops = [0, 1, 2, 3, 4].map((i) => cssValue(`--heat-${i}`).match(/\w\w/g).map((hex) => parseInt(hex, 16)));
  return Array.from({ length: 65 }, (_, i) => {
    const stop = Math.min(i >> 4, 3);
    const mixed = stops[stop].map((from, c) => from + (stops[stop + 1][c] - from) * (i / 16 - stop));
    return `rgb(${mixed.map(Math.round)})`;
  });
}

// Gives each band its table, its top and its bottom.
function layOut(tables, height) {
  const each = (height + GAP) / tables.length;
  return tables.flatMap((table, i) => {
    let y = i * each;
    return table.bands.map((band) => {
      const top = Math.round(y);
      y += band.height * (each - GAP);
      return { ...band, table, top, bottom: Math.round(y) };
    });
  });
}

// With the frames beside it, which calms the noise of sampling.
function heatAt({ rates, height }, frame) {
  return (2 * rates[frame] + (rates[frame - 1] ?? rates[frame]) + (rates[frame + 1] ?? rates[frame])) / 4 / height;
}

// The heat that has the hottest colour. It goes by the usual frame and the last, so that a past burst does not wash out the present.
function fullHeat(bands, times, tables) {
  const peaks = times.map((_, frame) => {
    const mean = sum(bands.map((band) => band.rates[frame])) / tables;
    return Math.max(HOT_RATIO * mean, ...bands.map((band) => heatAt(band, frame)));
  });
  const used = peaks.filter((peak) => peak > 0).sort((a, b) => a - b);
  return Math.max(used[used.length >> 1], peaks.at(-1));
}

function describe(first, last, value) {
  const where = [shown(first.table.path, 40), "  ", bound(first.start, "first row", 40), " to ", bound(last.end, "last row", 40)];
  const whose = first.tablets > 1 ? ` in the busiest of ${count(first.tablets)} tablets` : "";
  return [where, ` · ${rate(value)} a second${whose}`];
}

// The band that is hottest of late, with its neighbours that come close.
function hottest(bands) {
  const rates = bands.map((band) => sum(band.rates.slice(-RECENT_FRAMES)) / Math.min(band.rates.length, RECENT_FRAMES));
  const heats = rates.map((value, i) => value / bands[i].height);
  const peak = heats.indexOf(Math.max(...heats));
  if (!(heats[peak] > 0)) return "No requests just now.";
  const joins = (i) =>
    bands[i]?.table === bands[peak].table && bands[i].tablets + bands[peak].tablets === 2 && heats[i] >= heats[peak] / 3;
  let [first, last] = [peak, peak];
  while (joins(first - 1)) first--;
  while (joins(last + 1)) last++;
  return ["Busiest: ", describe(bands[first], bands[last], sum(rates.slice(first, last + 1)))];
}

function keyLabels(bands) {
  let free = 0;
  return bands.map((band) => {
    const isFirst = band.start.length === 0;
    const end = bands.findLast((other) => other.table === band.table).bottom;
    if (!isFirst && (band.top - LABEL_HEIGHT / 2 < free || band.top + LABEL_HEIGHT / 2 > end)) return null;
    const label = isFirst ? element("div.title", shown(band.table.path)) : element("div", shown(band.start));
    const top = isFirst ? band.top : band.top - LABEL_HEIGHT / 2;
    label.style.top = `${top}px`;
    free = top + 1.6 * LABEL_HEIGHT;
    return label;
  });
}

export function drawHeat({ times, tables }) {
  const { pen, width, height } = surface("heat-canvas");
  const bands = layOut(tables, height - AXIS_HEIGHT);
  const scale = timeScale(times, 0, width);
  const colours = palette();

  const full = fullHeat(bands, times, tables.length);
  pen.fillStyle = colours[0];
  if (bands.length === 0) pen.fillRect(0, 0, width, height - AXIS_HEIGHT);
  for (const band of bands) {
    pen.fillStyle = colours[0];
    pen.fillRect(0, band.top, width, band.bottom - band.top);
    times.forEach((_, frame) => {
      if (heatAt(band, frame) === 0) return;
      const left = Math.round(scale.x(frame));
      pen.fillStyle = colours[Math.ceil(64 * Math.min(heatAt(band, frame) / full, 1) ** 0.8)];
      pen.fillRect(left, band.top, Math.round(scale.x(frame + 1)) - left, band.bottom - band.top);
    });
  }
  drawTimes(pen, times, scale, height - AXIS_HEIGHT);
  fill("heat-keys", keyLabels(bands));
  fill("hottest", hottest(bands));
  drawn = { bands, times, scale };
}

byId("heat-canvas").addEventListener("pointermove", ({ offsetX, offsetY }) => {
  if (!drawn) return;
  const band = drawn.bands.find(({ top, bottom }) => top <= offsetY && offsetY < bottom);
  const frame = Math.floor((offsetX - drawn.scale.x(0)) / drawn.scale.step);
  const time = drawn.times[frame];
  fill("heat-pointer", band && time ? [clock(time), " · ", describe(band, band, band.rates[frame])] : "");
});
byId("heat-canvas").addEventListener("pointerleave", () => fill("heat-pointer"));
