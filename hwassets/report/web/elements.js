// Builds elements. Users' text only ever becomes a text node or an attribute's value, never markup.

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value) made.setAttribute(name, value);
  }
  made.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return made;
}

const address = (view, more = {}) => `#${new URLSearchParams({ view, ...more })}`;
const link = (href, ...children) => element("a", { href }, children);
const note = (...children) => element("p", { class: "note" }, children);
const code = (text) => element("code", {}, text);
const counted = (number) => number.toLocaleString("en-US");
const quoted = (text) => (/^[\w.:=@%+/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** A line of names and values. */
function facts(pairs) {
  const fact = ([name, value]) => element("span", {}, element("i", {}, name), " ", value);
  return element("p", { class: "facts" }, pairs.map(fact));
}

function shownValue(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number")
    return value.toLocaleString("en-US", { maximumSignificantDigits: Number.isInteger(value) ? 21 : 10 });
  return value === null || value === undefined ? "" : typeof value === "object" ? JSON.stringify(value) : value;
}

const shortText = (text) => text.replace(report.longName, (name) => report.names.get(name) ?? name);

/** Returns the factor and the unit that suit a value of this size, as regressions/plots.py does. */
function scaleOf(value, unit) {
  const [least, most] = ["s", "J"].includes(unit)
    ? [-3, 0]
    : ["B", "B/s", "bit/s", "FLOP/s"].includes(unit)
      ? [0, 4]
      : [0, 0];
  const thousands = value > 0 ? Math.max(least, Math.min(most, Math.floor(Math.log10(value) / 3))) : 0;
  return [1000 ** -thousands, ["n", "µ", "m", "", "k", "M", "G", "T"][thousands + 3] + (unit ?? "")];
}

function withUnit(value, unit) {
  const [factor, scaled] = scaleOf(value, unit);
  return `${shownValue(typeof value === "number" ? value * factor : value)} ${scaled}`.trim();
}

/** The text with its long names shortened. A click shows them whole. */
function shortName(text) {
  const short = shortText(text);
  const expand = (event) => {
    event.target.closest("td")?.classList.add("long");
    event.target.replaceWith(text);
  };
  return short === text ? text : element("span", { class: "short", title: text, click: expand }, short);
}

/** The class that sets a figure in italics if it is no real measurement. */
const unreal = (origin) => ["synthetic", "estimated", "proxy"].find((kind) => String(origin).includes(kind)) ?? "";
const originTag = (origin) => element("span", { class: `tag ${unreal(origin)}` }, origin);

function sourceLink(source) {
  const [id, line] = String(source).split(":");
  const cited = report.sources.get(id);
  const name = cited ? (cited.isBuild ? "build" : cited.what.split("/").pop()) : id;
  const text = `${name.length > 22 ? `…${name.slice(-20)}` : name}${line ? `:${line}` : ""}`;
  return element("a", { href: address("source", { id: source }), title: cited?.what }, text);
}
