// Spells numbers.

const WHOLE = new Intl.NumberFormat("en-US");

/**
 * Never 0% or 100% for what is not.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  if (!part) return "0%";
  if (part === whole) return "100%";
  const share = (100 * part) / whole;
  return share < 0.05 ? "<0.1%" : `${Math.min(share, 99.9).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} plural
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${WHOLE.format(count)} ${count === 1 ? noun : plural}`;
}

/**
 * @param {number} seconds
 * @param {number} step the least difference that must show; by default, a hundredth or so
 */
export function duration(seconds, step = seconds / 30) {
  if (seconds === 0) return "0 s";
  const places = (/** @type {number} */ least) =>
    Math.min(3, Math.max(0, Math.ceil(-Math.log10(least) - 1e-9)));
  if (seconds < 1 && step < 0.1) return `${+(1000 * seconds).toFixed(places(1000 * step))} ms`;
  const rounded = +seconds.toFixed(places(step));
  if (rounded < 120) return `${rounded} s`;
  const hours = Math.floor(rounded / 3600);
  const minutes = Math.floor(rounded / 60) % 60;
  const rest = hours && step >= 60 ? 0 : +(rounded % 60).toFixed(places(step));
  const parts = [hours && `${hours} h`, minutes && `${minutes} min`, rest && `${rest} s`];
  return parts.filter(Boolean).join(" ");
}

/** @param {number} kibibytes */
export function size(kibibytes) {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(kibibytes, 1)) / 10));
  const value = kibibytes / 1024 ** power;
  return `${value.toFixed(power && value < 100 ? 1 : 0)} ${["KiB", "MiB", "GiB", "TiB"][power]}`;
}

const SECONDS_IN = new Map([
  ["nanoseconds", 1e-9],
  ["microseconds", 1e-6],
  ["milliseconds", 1e-3],
  ["seconds", 1],
]);

/**
 * @param {number} amount
 * @param {string} unit as pprof spells them
 */
export function quantity(amount, unit) {
  const seconds = SECONDS_IN.get(unit);
  if (seconds) return duration(amount * seconds);
  if (unit === "bytes") return amount < 1024 ? `${amount} B` : size(amount / 1024);
  return unit === "count" ? WHOLE.format(amount) : counted(amount, unit, unit);
}
