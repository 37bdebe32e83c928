// The file or the build behind a figure, and the figure in it.

const SAME_FIGURE = 6e-6; // the report's figures have six digits
/** A file may state a figure in another unit: ms for s, MiB for B. */
const UNIT_FACTORS = [1000, 1024].flatMap((base) =>
  [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5].map((power) => base ** power),
);

/** With the figure and its subject, the page can point at it. */
function sourceAddress(id, value, subject) {
  return address("source", typeof value === "number" ? { id, value, subject: subject ?? "" } : { id });
}

function sourceLink(source, value, subject) {
  const [id, line] = String(source).split(":");
  const cited = report.sources.get(id);
  const name = cited ? (cited.isBuild ? "build" : cited.what.split("/").pop()) : id;
  const text = `${name.length > 22 ? `…${name.slice(-20)}` : name}${line ? `:${line}` : ""}`;
  return element("a", { href: sourceAddress(source, value, subject), title: cited?.what }, text);
}

/** Returns the place of the field that holds the figure, or -1. Of several, it is the one named like the subject. */
function placeOfFigure(names, values, value, subject) {
  const isSame = (text) => {
    const own = parseFloat(text.replace(",", "."));
    return text && UNIT_FACTORS.some((factor) => Math.abs(own * factor - value) <= SAME_FIGURE * Math.abs(value));
  };
  const likeness = (place) => subject.split(/\W+/).filter((word) => word && names[place].includes(word)).length;
  const places = [...values.keys()].filter((place) => isSame(values[place]));
  return places.sort((a, b) => likeness(b) - likeness(a))[0] ?? -1;
}

async function sourceView({ id = "", value, subject = "" }) {
  const [key, line] = id.split(":");
  const cited = report.sources.get(key);
  const command = `hwassets sql behind -p ${quoted(`id=${id}`)}`;
  if (!cited) return absent("that source", command);
  const excerpt = line && (await block(`lines ${key}`))?.[line];
  return [
    heading(cited.what, line && `, line ${line}`),
    facts(Object.entries(cited.facts)),
    excerpt ? quotation(excerpt, line, Number(value), subject) : line && note("This file does not quote that line."),
    note("For all that is behind it, and where its copy is stored: ", code(command)),
  ];
}

function quotation([lines, names, values], line, value, subject) {
  const place = placeOfFigure(names, values, value, subject);
  const printed = lines.flatMap(([, text]) => text.replace(/(?<=\d),(?=\d{3})/g, "").match(/\d[\d.,e+-]*/gi) ?? []);
  const isDerived = value > 0 && place < 0 && placeOfFigure(printed, printed, value, "") < 0;
  const numbered = lines.map(([number, text]) => {
    const marked = number === Number(line) && place < 0 ? "cited" : "";
    return element("span", { class: marked }, `${String(number).padStart(line.length + 1)}  ${text}`);
  });
  const fields = names.map((name, own) => ({ name, "as written": values[own] }));
  const columns = [textColumn("name", lines.length ? "key" : "column"), textColumn("as written")];
  return [
    place >= 0 && element("p", { class: "status cited" }, `${names[place]}: `, element("b", {}, values[place])),
    isDerived && note("The figure is the median of several repeats, or is computed from what the record states."),
    lines.length > 0 && element("pre", {}, numbered),
    lines.length > 0 && fields.length > 0 && note("The record is too long to quote. These are its numbers."),
    fields.length > 0 && listing({ name: "fields", columns }, fields),
  ];
}
