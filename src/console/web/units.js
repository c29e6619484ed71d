// Numbers as people read them.

const short = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  return short(value) + units[unit];
}

export const count = (value) => Math.round(value).toLocaleString("en");
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const rate = (value) => scaled(value, 1000, ["", "k", "M"]);
export const size = (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
export const duration = (seconds) => (seconds == null ? "–" : scaled(seconds * 1e6, 1000, [" µs", " ms", " s"]));
export const clock = (millis) => new Date(millis).toLocaleTimeString("en-GB");
export const sum = (values) => values.reduce((total, value) => total + value, 0);
