// A table that can be searched, filtered and sorted. Its state is in the URL, under keys that start with its name.

const PAGE_ROWS = 50;
const FEW_ROWS = 10;
const MOST_CHOICES = 30;
const LINK_COLUMNS = ["source", "baseline_source", "history"];
const UNIT_COLUMNS = ["value", "latest", "before", "after"];
const collator = new Intl.Collator("en", { numeric: true });

function cellContent(name, value) {
  if (value === null || value === undefined) return "";
  if (name === "source" || name === "baseline_source") return sourceLink(value);
  if (name === "history") return link(address("history", { id: value }), "history");
  if (name === "change_id") return link(address("change", { id: value }), value);
  if (name === "origin") return originTag(value);
  if (isTopic(name)) return link(address("topic", { column: name, value }), String(value));
  return shortName(shownValue(value));
}

const isTopic = (name) => report.topics.some((topic) => topic.column === name);

function cell({ name, heading, kind }, row) {
  const mark = kind === "text" ? "" : unreal(row.origin) || unreal(name);
  const isLong = kind === "text" && !LINK_COLUMNS.includes(name) && shortText(shownValue(row[name])).length > 44;
  const classes = [kind, mark, isLong ? "long" : "", name === "out_of_date" ? "outdated" : ""].join(" ");
  const label = ["history", "origin"].includes(name) ? "" : heading;
  const hasUnit = UNIT_COLUMNS.includes(name) && row.unit && row[name] !== null;
  const content = hasUnit ? withUnit(row[name], row.unit) : cellContent(name, row[name]);
  return element("td", { class: classes, "data-heading": label }, content);
}

/** Splits the columns into those that have one value in all rows, which are said once, and the others. */
function arrange(columns, rows) {
  const place = ({ name }) => (name === "out_of_date" ? 0 : isTopic(name) ? 1 : LINK_COLUMNS.includes(name) ? 3 : 2);
  const saysUnits = columns.some(({ name }) => UNIT_COLUMNS.includes(name));
  const filled = columns.filter(
    ({ name }) => !(saysUnits && name === "unit") && rows.some((row) => row[name] !== null),
  );
  const isConstant = ({ name, kind }) =>
    rows.length > 1 &&
    kind !== "figure" &&
    !UNIT_COLUMNS.includes(name) &&
    rows.every((row) => row[name] === rows[0][name]);
  const sorted = filled.toSorted((a, b) => place(a) - place(b));
  return [sorted.filter(isConstant), sorted.filter((column) => !isConstant(column))];
}

/** The rows that have every word of the text, in a full name or a short one. */
function matching(rows, text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return rows;
  return rows.filter((row) => {
    const own = Object.entries(row).filter(([name, value]) => value !== null && !LINK_COLUMNS.includes(name));
    const whole = own.map(([, value]) => value).join(" ");
    const searched = `${whole} ${shortText(whole)}`.toLowerCase();
    return words.every((word) => searched.includes(word));
  });
}

/** `order` is a column's name, after a minus sign for the largest first. Empty cells come last either way. */
function sorted(rows, order, columns) {
  const column = columns.find(({ name }) => order.replace(/^-/, "") === name);
  if (!column) return rows;
  const number = (value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : Number(value));
  const compare = column.kind === "text" ? collator.compare : (a, b) => number(a) - number(b);
  const sign = order.startsWith("-") ? -1 : 1;
  return rows.toSorted(({ [column.name]: a }, { [column.name]: b }) =>
    a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b),
  );
}

/** Shows these rows of a table. `hidden` names the columns that the page has said already. */
function listing(table, rows, hidden = []) {
  const [constant, columns] = arrange(
    table.columns.filter(({ name }) => !hidden.includes(name)),
    rows,
  );
  const state = (key) => currentState().get(`${table.name}.${key}`) ?? "";
  const body = element("div", { class: "scroll", tabindex: "0" });
  const foot = note();
  let limit = PAGE_ROWS;

  function change(key, value) {
    remember(`${table.name}.${key}`, value);
    limit = PAGE_ROWS;
    draw();
  }

  function heading({ name, heading, kind }) {
    const direction = { [name]: "ascending", [`-${name}`]: "descending" }[state("sort")];
    const next = direction === "descending" || (!direction && kind === "text") ? name : `-${name}`;
    const button = element("button", { click: () => change("sort", next) }, heading);
    return element("th", { class: kind, "aria-sort": direction }, name === "history" ? "" : button);
  }

  function draw() {
    const filters = columns.map(({ name }) => [name, state(`is.${name}`)]).filter(([, wanted]) => wanted);
    const passing = rows.filter((row) => filters.every(([name, wanted]) => shownValue(row[name]) === wanted));
    const chosen = sorted(matching(passing, state("q")), state("sort"), columns);
    const lines = chosen.slice(0, limit).map((row) =>
      element(
        "tr",
        {},
        columns.map((column) => cell(column, row)),
      ),
    );
    const head = element("thead", {}, element("tr", {}, columns.map(heading)));
    body.replaceChildren(element("table", {}, head, element("tbody", {}, lines)));
    const showMore = () => {
      limit *= 4;
      draw();
    };
    const count = lines.length < rows.length ? `${counted(lines.length)} of ${counted(chosen.length)} rows. ` : "";
    foot.replaceChildren(count, chosen.length > limit ? element("button", { click: showMore }, "Show more") : "");
  }

  draw();
  const said = facts(constant.map(({ name, heading }) => [heading, cell({ name, kind: "text" }, rows[0]).firstChild]));
  const tools = rows.length > FEW_ROWS && controls(table, columns, rows, state, change);
  return element("div", { class: "listing", "data-table": table.name }, said, tools, body, foot);
}

function controls(table, columns, rows, state, change) {
  function menu(key, label, choices, kind = "") {
    const options = [["", label], ...choices].map(([value, text]) => new Option(text, value));
    const attributes = { class: kind, "aria-label": label, change: (event) => change(key, event.target.value) };
    return Object.assign(element("select", attributes, options), { value: state(key) });
  }
  const filters = columns
    .filter(({ name, kind }) => kind === "text" && !LINK_COLUMNS.includes(name))
    .map((column) => [column, new Set(rows.map((row) => shownValue(row[column.name])).filter(Boolean))])
    .filter(([, values]) => values.size > 1 && values.size <= Math.min(MOST_CHOICES, rows.length / 2))
    .map(([{ name, heading }, values]) => {
      const choices = [...values].sort(collator.compare).map((value) => [value, shortText(value)]);
      return menu(`is.${name}`, `any ${heading}`, choices);
    });
  const orders = columns
    .filter(({ name }) => !LINK_COLUMNS.includes(name))
    .flatMap(({ name, heading }) => [
      [name, `${heading} ▲`],
      [`-${name}`, `${heading} ▼`],
    ]);
  const search = element("input", {
    type: "search",
    placeholder: "Filter the rows",
    "aria-label": `Filter ${table.name}`,
    value: state("q"),
    input: (event) => change("q", event.target.value),
  });
  return element("div", { class: "controls" }, search, menu("sort", "sort by", orders, "order"), filters);
}

/** Says which command gives the table's rows, and whether the report lacks some. */
function commandNote(table, parameter = "") {
  const cut =
    table.count < table.total &&
    `This file has the first ${counted(table.count)} of its ${counted(table.total)} rows. `;
  return note(cut, code(table.command + parameter));
}
