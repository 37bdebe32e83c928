// A table that can be searched, filtered, sorted and saved. Its state is in the URL, under keys with its name.

const PAGE_ROWS = 50;
const FEW_ROWS = 10;
const MOST_CHOICES = 30;

/** Returns the columns that have one value in all rows, which are said once, then the others, and then the links. */
function arrange(columns, rows) {
  const place = ({ name }) => (name === "out_of_date" ? 0 : isTopic(name) ? 1 : 2);
  const usesUnits = columns.some(({ name, kind }) => ROW_UNIT_COLUMNS.includes(name) || kind === "change");
  const filled = columns.filter(
    ({ name }) => !(usesUnits && name === "unit") && rows.some((row) => row[name] !== null),
  );
  const links = LINK_COLUMNS.flatMap((name) => filled.filter((column) => column.name === name));
  const others = filled.filter((column) => !links.includes(column)).toSorted((a, b) => place(a) - place(b));
  const isConstant = ({ name, kind }) =>
    rows.length > 1 &&
    ["text", "count"].includes(kind) &&
    !ROW_UNIT_COLUMNS.includes(name) &&
    rows.every((row) => String(row[name]) === String(rows[0][name]));
  return [others.filter(isConstant), others.filter((column) => !isConstant(column)), links];
}

/** A cell may hold a list, as of the devices that have a shape. A filter then asks for one of those. */
const choicesIn = (value) => [value].flat().map(shownValue);

/**
 * Shows these rows of a table. `hidden` names the columns that the page has said already.
 * A `preview` shows so many rows, and has no filters. It still sorts and saves them all.
 */
function listing(table, rows, { hidden = [], preview = 0 } = {}) {
  const [constant, columns, links] = arrange(
    table.columns.filter(({ name }) => !hidden.includes(name)),
    rows,
  );
  const state = (key) => stateOf(`${table.name}.${key}`);
  const [body, count] = [element("tbody", {}), element("span", {})];
  const limit = () => Number(state("rows")) || preview || PAGE_ROWS;
  const more = button("Show more", () => change("rows", 4 * limit()));
  const headings = columns.map((column) => {
    const sort = () => {
      const [rising, falling] = [column.name, `-${column.name}`];
      const [first, second] = column.kind === "text" ? [rising, falling] : [falling, rising];
      change("sort", state("sort") === first ? second : first);
    };
    return element("th", { class: column.kind }, button(column.heading, sort));
  });

  function change(key, value) {
    remember(`${table.name}.${key}`, value);
    draw();
  }

  function chosenRows() {
    const filters = columns.map(({ name }) => [name, state(`is.${name}`)]).filter(([, wanted]) => wanted);
    const passing = rows.filter((row) => filters.every(([name, wanted]) => choicesIn(row[name]).includes(wanted)));
    return sorted(matching(passing, state("q")), state("sort"), columns);
  }

  /** It keeps the headings, one of which may have the keyboard's focus. */
  function draw() {
    const chosen = chosenRows();
    const shown = chosen.slice(0, limit());
    body.replaceChildren(...shown.map((row) => tableRow(row, columns, links)));
    columns.forEach(({ name }, place) => {
      const direction = name === state("sort") ? "ascending" : `-${name}` === state("sort") ? "descending" : "none";
      headings[place].setAttribute("aria-sort", direction);
    });
    const filtered = chosen.length < rows.length ? ` that pass the filters, of ${counted(rows.length)}` : "";
    const first = shown.length < chosen.length ? `The first ${counted(shown.length)} of ` : "";
    count.textContent = `${first}${counted(chosen.length)} ${chosen.length === 1 ? "row" : "rows"}${filtered}.`;
    more.hidden = !first;
  }

  draw();
  const head = element("thead", {}, element("tr", {}, headings, links.length > 0 && element("th", { class: "links" })));
  return element(
    "div",
    { class: "listing", "data-table": table.name },
    facts(constant.map((column) => [column.heading, cellContent(column, rows[0])])),
    !preview && (rows.length > FEW_ROWS || state("q")) && controls(table, columns, rows, state, change),
    element("div", { class: "scroll" }, element("table", {}, head, body)),
    element(
      "p",
      { class: "note tools" },
      count,
      more,
      button("Rows as CSV", () => saveRows(table.name, chosenRows())),
    ),
  );
}

function tableRow(row, columns, links) {
  const figureColumn = columns.find(
    (column) => ["figure", "count"].includes(column.kind) && unitOf(column, row) != null,
  );
  const linked =
    links.length > 0 &&
    element(
      "td",
      { class: "links" },
      links.map((one) => cellContent(one, row, figureColumn)),
    );
  return element(
    "tr",
    {},
    columns.map((column) => cell(column, row)),
    linked,
  );
}

function controls(table, columns, rows, state, change) {
  function menu(key, label, choices, kind = "") {
    const options = [["", label], ...choices].map(([value, text]) => new Option(text, value));
    const attributes = { class: kind, "aria-label": label, change: (event) => change(key, event.target.value) };
    return Object.assign(element("select", attributes, options), { value: state(key) });
  }
  const isWorthAMenu = ({ name }, values) =>
    values.size > 1 && (name === "device" || values.size <= Math.min(MOST_CHOICES, rows.length / 2));
  const filters = columns
    .filter(({ kind }) => kind === "text")
    .map((column) => [column, new Set(rows.flatMap((row) => choicesIn(row[column.name])).filter(Boolean))])
    .filter(([column, values]) => isWorthAMenu(column, values))
    .map(([{ name, heading }, values]) => {
      const choices = [...values].sort(collator.compare).map((value) => [value, shortText(value)]);
      return menu(`is.${name}`, `any ${heading}`, choices);
    });
  const orders = columns.flatMap(({ name, heading }) => [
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
