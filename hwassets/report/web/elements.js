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
const button = (text, click) => element("button", { type: "button", click }, text);
const heading = (...children) => element("h2", {}, children);
const code = (text) => element("code", {}, text);
const shortCommit = (commit = "") => (/^[0-9a-f]{13,}$/.test(commit) ? commit.slice(0, 7) : commit);
const quoted = (text) => (/^[\w.:=@%+/-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** A line of names and values. */
function facts(pairs) {
  const fact = ([name, value]) => element("span", {}, element("i", {}, name), " ", value);
  return element("p", { class: "facts" }, pairs.map(fact));
}

const shortText = (text) => text.replace(report.longName, (name) => report.names.get(name) ?? name);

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

const absent = (what, command) => [heading(`This file does not have ${what}`), command && note("Try ", code(command))];
