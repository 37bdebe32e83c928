// The report's views. Each is given the URL's parameters, and resolves to its content.

const PREVIEW_ROWS = 5;
const tablesNamed = (names) => names.map((name) => report.tables.get(name)).filter(Boolean);
const titleOf = ({ name }) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
const hasColumn = (table, name) => table.columns.some((column) => column.name === name);

function titled(table, ...content) {
  const error = table.error && element("p", { class: "status error" }, `This query cannot run: ${table.error}`);
  const [, first, rest] = table.description.match(/^(.*?)(?:\.(?: (.*))?)?$/);
  return [element("h3", {}, first || table.name), rest && note(rest), error, content];
}

const wholeTable = async (table) => titled(table, listing(table, await rowsOf(table)), commandNote(table));

function overview() {
  const sections = report.sections.map(async ({ title, queries }) => {
    const [table] = tablesNamed(queries);
    const page = address("section", { title });
    return [
      heading(link(page, title)),
      note(table.error ?? table.description),
      listing(table, await rowsOf(table), { preview: PREVIEW_ROWS }),
      table.count < table.total && commandNote(table),
      note(link(page, `All of ${title}`)),
    ];
  });
  return Promise.all(sections);
}

async function sectionView({ title }) {
  const section = report.sections.find((one) => one.title === title);
  if (!section) return absent(`the section ${title}`);
  const figures = (await block("plots"))
    .filter((plot) => plot.section === title)
    .map(({ png, caption, source, outOfDate }) => {
      const remark = outOfDate && element("b", { class: "outdated" }, ` Out of date: ${outOfDate}`);
      const picture = element("img", { alt: caption, src: `data:image/png;base64,${png}` });
      const saving = button("Save it", () => save(`${caption}.png`, picture.src));
      const below = element("figcaption", {}, `${caption}; `, sourceLink(source), ". ", saving, remark);
      return element("figure", {}, picture, below);
    });
  const tables = await Promise.all(tablesNamed(section.queries).map(wholeTable));
  const more =
    figures.length >= report.mostPlots && note("These are the newest plots. For all, run ", code("hwassets up"));
  return [heading(title), tables, element("div", { class: "charts" }, figures), more];
}

async function tableView({ name }) {
  const table = report.tables.get(name);
  if (!table) return absent(`the table ${name}`);
  return [heading(titleOf(table)), note(table.description), listing(table, await rowsOf(table)), commandNote(table)];
}

/** The topic's own tables first, then any other that has its column. */
function tablesAbout({ queries, column }) {
  return [...new Set([...tablesNamed(queries), ...report.tables.values()])].filter((table) => hasColumn(table, column));
}

/** A table of the values that have a page, with the devices of each. */
async function topicIndex(topic) {
  const all = (await Promise.all(tablesAbout(topic).map(rowsOf))).flat().filter((row) => row[topic.column] !== null);
  const rows = [...groupBy(all, (row) => row[topic.column])].map(([value, own]) => ({
    [topic.column]: value,
    device: [...new Set(own.map((row) => row.device ?? row.target))].filter(Boolean).sort(collator.compare),
  }));
  const columns = [textColumn(topic.column), textColumn("device")];
  return [{ name: topic.column, columns }, sorted(rows, topic.column, columns)];
}

async function topicView({ column, value }) {
  const topic = report.topics.find((one) => one.column === column);
  if (!topic) return absent(`pages for each ${column}`);
  const tables = tablesAbout(topic);
  if (value === undefined) {
    const cut = tables.slice(0, 1).filter((table) => table.count < table.total);
    return [heading(topic.title), listing(...(await topicIndex(topic))), cut.map((table) => commandNote(table))];
  }
  const parameter = (table) => (table.parameters.includes(column) ? ` -p ${quoted(`${column}=${value}`)}` : "");
  const parts = tables.map(async (table) => {
    const rows = (await rowsOf(table)).filter((row) => String(row[column]) === value);
    if (!rows.length) return table.count < table.total && titled(table, commandNote(table, parameter(table)));
    const charts =
      Object.hasOwn(topic.charts, table.name) && declaredCharts(topic.charts[table.name], table, rows, value);
    return titled(table, charts, listing(table, rows, { hidden: [column] }), commandNote(table, parameter(table)));
  });
  const content = (await Promise.all(parts)).filter(Boolean);
  return content.length ? [heading(value), content] : absent(`the ${column} ${value}`);
}

async function historyView({ id = "" }) {
  const histories = await historiesOf(id);
  if (!histories.length) return absent("that history", "hwassets plot history SUBJECT");
  return histories.map((one) => {
    const about = ["device", "config", "metric"].map((name) => [name, one[name]]);
    const full = shortText(one.subject) !== one.subject && note(one.subject);
    const changes = [...groupBy(one.marks, (mark) => mark.id)].map(([id, marks], place) => [
      place ? "; " : "Its changes: ",
      link(address("change", { id }), marks.map((mark) => mark.text).join(", ")),
    ]);
    const options = ["device", "config"].map((name) => `--${name}=${quoted(one[name])}`).join(" ");
    const subject = `${one.subject.startsWith("-") ? "-- " : ""}${quoted(one.subject)}`;
    const command = `hwassets plot history ${options} -p ${quoted(`metric=${one.metric}`)} ${subject}`;
    const cut = one.isCut
      ? `These are its latest ${counted(one.points.length)} runs. For all of them: `
      : "For a paper: ";
    return [
      heading(shortText(one.subject)),
      full,
      facts([...about, ["origin", originTag(one.origin)]]),
      historyChart([one]),
      note("Drag to zoom, and click a point for its source. A bar is the range of its repeats, or of its rounding."),
      changes.length > 0 && note(changes),
      pointListing(one),
      note(cut, code(command)),
    ];
  });
}

/** What `hwassets why` says of a change. */
function explanation(id) {
  if (!Object.hasOwn(report.why, id)) return note("For what differs across it, run ", code(`hwassets why ${id}`));
  const { differences, remarks, lacking } = report.why[id];
  const withCode = (sentence) => sentence.split("`").map((part, place) => (place % 2 ? code(part) : part));
  const item = (content) => element("li", {}, content);
  const gaps = [
    element("summary", {}, "What there is no data for"),
    element("ul", {}, lacking.map(withCode).map(item)),
  ];
  return element(
    "div",
    { class: "why" },
    differences.length > 0 && element("ul", {}, differences.map(item)),
    remarks.length > 0 && note(remarks.join(" ")),
    lacking.length > 0 && element("details", { class: "note" }, gaps),
  );
}

async function changeView({ id }) {
  const [changes, changed] = tablesNamed(["changes", "changed series"]);
  // If only some of its series were fixed, it has a row for each state.
  const [change, ...others] = changes ? (await rowsOf(changes)).filter((row) => row.change_id === id) : [];
  if (!change) return absent(`the change ${id}`, "hwassets changes");
  const rows = (await rowsOf(changed)).filter((row) => row.change_id === id);
  const histories = await historiesOf(change.history);
  return [
    heading(change.change),
    facts([
      ["state", change.state],
      ["since", change.since],
      ["id", id],
    ]),
    others.map((other) => note(`Also, ${other.state}: ${other.change}`)),
    histories.length ? historyChart(histories, { id, text: change.change }) : null,
    explanation(id),
    listing(changed, rows, { hidden: others.length ? ["change_id"] : ["change_id", "state"] }),
    changed.count < changed.total && commandNote(changed),
    note("For a paper: ", code(`hwassets plot history ${id}`)),
  ];
}

async function runsView() {
  return [heading("Runs"), note(RUNS_TEXT), listing(...(await runsTable()))];
}

async function searchView({ q = "" }) {
  const indexes = report.topics.map(async (topic) => [
    ...(await topicIndex(topic)),
    topic.title,
    { view: "topic", column: topic.column },
  ]);
  const runs = runsTable().then((table) => [...table, "Runs", { view: "runs" }]);
  const tables = [...report.tables.values()].map(async (table) => [
    table,
    await rowsOf(table),
    titleOf(table),
    { view: "table", name: table.name },
  ]);
  const searched = await Promise.all([...indexes, runs, ...tables]);
  const found = searched.flatMap(([table, all, title, { view, ...place }]) => {
    const rows = matching(all, q);
    const whole = link(address(view, { ...place, [`${table.name}.q`]: q }), title);
    return rows.length ? [[element("h3", {}, whole), listing(table, rows, { preview: PREVIEW_ROWS })]] : [];
  });
  const cut = document.getElementById("left-out") && note("It leaves out what its footer says.");
  return found.length ? [heading(`Found for “${q}”`), found] : [heading(`Nothing in this file has “${q}”`), cut];
}
