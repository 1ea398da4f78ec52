// Spells amounts.

const SIZES = { names: ["B", "KiB", "MiB", "GiB", "TiB"], step: 1024, digits: 1 };
const TIMES = { names: ["ns", "us", "ms", "s"], step: 1000, digits: 2 };

/**
 * By the same rules as pv_values_format() in src/profile/model/values.c.
 * @param {number} amount
 * @param {string} unit "samples", "bytes", "number", or the nanoseconds in a unit of time
 */
export function spell(amount, unit) {
  if (unit === "samples") return `${amount} ${amount === 1 ? "sample" : "samples"}`;
  if (unit === "number") return `${amount}`;
  const { names, step, digits } = unit === "bytes" ? SIZES : TIMES;
  let scaled = amount * (Number(unit) || 1);
  let power = 0;
  for (; scaled >= step && power + 1 < names.length; power++) scaled /= step;
  return `${scaled.toFixed(power ? digits : 0)} ${names[power]}`;
}
