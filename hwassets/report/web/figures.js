// Prints figures and changes as output/figures.py does, with its units. A test compares the two.

const DIGITS = 4;
const TIMES_FROM = 1.5;

const counted = (number) => number.toLocaleString("en-US");
const decimals = (number, count) =>
  number.toLocaleString("en-US", { minimumFractionDigits: count, maximumFractionDigits: count });

/** JSON has no infinity, so that comes as text. */
const numberOf = (value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : Number(value));

const roundedTo = (value, digits = DIGITS) => Number(value.toPrecision(digits));

function figure(value) {
  if (!Number.isFinite(value) || Math.abs(value) >= 10 ** (DIGITS - 1)) return decimals(value, 0);
  let digits = DIGITS;
  let rounded = roundedTo(value);
  while ([1, 100].includes(rounded) && value < rounded && digits < 2 * DIGITS) rounded = roundedTo(value, ++digits);
  if (rounded && Math.abs(rounded) < 1e-4) return rounded.toExponential().replace(/e-(\d)$/, "e-0$1");
  return rounded.toLocaleString("en-US", { maximumSignificantDigits: digits });
}

/** Returns a unit's family, its name there, and the rest: s/op is s and /op. */
function partsOf(unit) {
  const { families, spellings } = report.units;
  for (const name of unit ? [unit, unit.split("/")[0]] : []) {
    const own = Object.hasOwn(spellings, name) ? spellings[name] : name;
    const family = families.find((one) => Object.hasOwn(one, own));
    if (family) return [family, own, unit.slice(name.length)];
  }
  return [null, unit ?? "", ""];
}

const isTime = (unit) => partsOf(unit)[0] === report.units.families[0];

/** Returns the unit that suits a value of this size, after what the value must be multiplied by. */
function scaleOf(value, unit) {
  const [family, own, per] = partsOf(unit);
  if (!family || !value || !Number.isFinite(value)) return [1, own + per];
  const size = roundedTo(Math.abs(value) * family[own]); // 999.99 µs is 1 ms
  const chosen = Object.keys(family).findLast((name) => family[name] <= size) ?? Object.keys(family)[0];
  return [family[own] / family[chosen], chosen + per];
}

function withUnit(value, unit) {
  const [factor, suitable] = scaleOf(value, unit);
  const scaled = value * factor;
  const number = figure(partsOf(unit)[0] && Math.abs(scaled) < 1 ? roundedTo(scaled) : scaled); // it is no score
  return suitable === "%" ? `${number}%` : `${number} ${suitable}`.trim();
}

function changeText(worseBy, ofTime) {
  const isWorse = worseBy > 0;
  const ratio = isWorse ? 1 + worseBy : worseBy > -1 ? 1 / (1 + worseBy) : Infinity;
  const words = ofTime
    ? [
        ["slow", "slower"],
        ["fast", "faster"],
      ]
    : [
        ["bad", "worse"],
        ["good", "better"],
      ];
  const [adjective, comparative] = words[isWorse ? 0 : 1];
  if (ratio === Infinity) return `infinitely ${comparative}`;
  if (ratio >= TIMES_FROM) return `${decimals(ratio, ratio < 9.95 ? 1 : 0)} times as ${adjective}`;
  return ratio < 1.0005 ? "the same" : `${decimals(100 * (ratio - 1), ratio >= 1.0295 ? 0 : 1)}% ${comparative}`;
}

/** Any value that has no unit. */
function shownValue(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return figure(value);
  if (Array.isArray(value)) return value.map(shownValue).join(", ");
  if (typeof value === "object") return JSON.stringify(value);
  return value.replace(/^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)[\d:.]*(\+00:00)?$/, "$1 $2");
}
