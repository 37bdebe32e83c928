// What a table's cell shows, and what it sorts by. A column has a name, a heading, a kind, and perhaps a unit.

const LINK_COLUMNS = ["history", "compare", "baseline_source", "source"];
const ROW_UNIT_COLUMNS = ["value", "latest", "before", "after", "a", "b"];
const LONG_TEXT = 28;
const collator = new Intl.Collator("en", { numeric: true });

const isTopic = (name) => report.topics.some((topic) => topic.column === name);
const textColumn = (name, heading = name) => ({ name, heading, kind: "text" });
const unitOf = (column, row) => column.unit ?? (ROW_UNIT_COLUMNS.includes(column.name) ? row.unit : null);

function cellText(column, row) {
  const value = row[column.name];
  if (value === null || value === undefined) return "";
  if (column.kind === "change") return changeText(numberOf(value), isTime(row.unit));
  return column.kind === "text" ? shownValue(value) : withUnit(numberOf(value), unitOf(column, row));
}

/** `figureColumn` has the figure that the row's source is cited for. */
function cellContent(column, row, figureColumn) {
  const { name } = column;
  const value = row[name];
  if (value === null || value === undefined) return "";
  if (name === "source") return sourceLink(value, row[figureColumn?.name], row.subject);
  if (name === "baseline_source") return link(address("source", { id: value }), "baseline");
  if (name === "history") return link(address("history", { id: value }), "history");
  if (name === "compare") return link(address("compare", value), "compare");
  if (name === "change_id") return link(address("change", { id: value }), value);
  if (name === "commit") return element("span", { title: value }, shortCommit(String(value)));
  if (name === "origin") return originTag(value);
  if (isTopic(name)) return link(address("topic", { column: name, value }), String(value));
  return shortName(cellText(column, row));
}

function cell(column, row) {
  const { name, heading, kind } = column;
  const classes = [
    kind,
    kind !== "text" && (unreal(row.origin) || unreal(name)),
    kind === "text" && shortText(cellText(column, row)).length > LONG_TEXT && "long",
    name === "out_of_date" && "outdated",
    name === "verdict" && ["worse", "better"].includes(row[name]) && row[name],
  ];
  const attributes = { class: classes.filter(Boolean).join(" "), "data-heading": name === "origin" ? "" : heading };
  return element("td", attributes, cellContent(column, row));
}

/** Returns a number and a text to sort by. Text that starts with a number goes by that. */
function sortKey(column, row) {
  const value = row[column.name];
  if (column.kind === "text") {
    const text = shortText(shownValue(value));
    const number = text.match(/^-?\d[\d,]*(\.\d+)?(e[-+]\d+)?(?![\w-])/)?.[0];
    return [number ? Number(number.replaceAll(",", "")) : Infinity, text];
  }
  const [family, unit] = partsOf(unitOf(column, row));
  return [numberOf(value) * (family?.[unit] ?? 1), ""];
}

/** `order` is a column's name, after a minus sign for the largest first. Empty cells come last either way. */
function sorted(rows, order, columns) {
  const column = columns.find(({ name }) => order.replace(/^-/, "") === name);
  if (!column) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const filled = rows.filter((row) => row[column.name] !== null).map((row) => [row, ...sortKey(column, row)]);
  filled.sort(([, a, aText], [, b, bText]) => sign * (a - b || collator.compare(aText, bText)));
  return [...filled.map(([row]) => row), ...rows.filter((row) => row[column.name] === null)];
}
