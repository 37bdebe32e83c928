// Draws a table's rows as its domain declared. plugins.Chart explains the fields.

const MOST_CHARTS = 12;

function declaredCharts(declared, table, rows, subject) {
  const column = (name) => table.columns.find((one) => one.name === name);
  const [x, y] = [declared.x, declared.y].map(column);
  if (!x || !y) return null;
  const said = (name, value) => (typeof value === "number" ? `${column(name).heading} ${value}` : shownValue(value));
  const named = (names) => (row) =>
    names
      .map((name) => said(name, row[name]))
      .filter(Boolean)
      .join(" / ");
  const draw = x.kind === "text" ? barChart : lineChart;
  const placed = rows.filter((row) => row[x.name] != null && row[y.name] != null);
  const groups = [...groupBy(placed, named(declared.split))].filter(([, own]) => own.length > 1);
  const figures = groups.slice(0, MOST_CHARTS).map(([caption, own], place) => {
    const origins = [...new Set(own.map((row) => row.origin))].filter(Boolean);
    const about = { name: `${table.name}-${place + 1}`, title: `${subject}: ${caption} (${origins.join(", ")})` };
    const drawn = draw(declared, own, groupBy(own, named(declared.lines)), scaledAxis(x, own), scaledAxis(y, own));
    const title = element("figcaption", {}, caption, " ", origins.map(originTag));
    return element("figure", {}, title, chart({ ...about, points: own, ...drawn }));
  });
  const more =
    groups.length > figures.length && note(`${figures.length} of ${groups.length} charts; the table has all rows.`);
  return [element("div", { class: "charts" }, figures), more];
}

/** A column as an axis, in the unit that suits its largest value. */
function scaledAxis(column, rows) {
  const [factor, unit] = scaleOf(Math.max(...rows.map((row) => Number(row[column.name]))), column.unit ?? "");
  return {
    title: { text: escaped(column.heading + (unit ? ` (${unit})` : "")) },
    values: (own, name = column.name) => own.map((row) => (row[name] === null ? null : row[name] * factor)),
    text: (row) => cellText(column, row),
    said: (row) => `${column.heading} ${cellText(column, row)}`,
  };
}

/** Leaves out the parts that long labels all start with, since their ends may be cut. */
function withoutCommonStart(labels) {
  const split = labels.map((label) => label.split(/(?<=[·_ ])/));
  const common = split[0].findIndex((part, place) => split.some((parts) => parts[place] !== part));
  const isShort = labels.every((label) => label.length <= 36);
  return isShort || common < 1 ? labels : split.map((parts) => `…${parts.slice(common).join("")}`);
}

function barChart(_declared, rows, _lines, x, y) {
  const places = rows.map((_, place) => place);
  const names = rows.map((row) => shortText(x.text(row)));
  const trace = {
    type: "bar",
    orientation: "h",
    x: y.values(rows),
    y: places,
    text: rows.map((row) => escaped(y.text(row))),
    hovertext: names.map((name) => hoverText([name])),
    hoverinfo: "text",
    marker: { color: colour(0) },
  };
  const ticktext = withoutCommonStart(names).map((name) => `${escaped(clipped(name, 36))} `);
  const yaxis = { tickvals: places, ticktext, autorange: "reversed", showgrid: false, zeroline: false };
  const layout = { height: 76 + 24 * rows.length, xaxis: { title: y.title }, yaxis: { ...yaxis, fixedrange: true } };
  return { traces: [trace], layout };
}

function lineChart({ error_bars: ends, names }, _rows, lines, x, y) {
  const pointName = (row) => names.map((name) => shownValue(row[name])).join(" ");
  const traces = [...lines].map(([name, own], place) => ({
    name: escaped(name),
    x: x.values(own),
    y: y.values(own),
    error_y: ends && errorBars(y.values(own), ...ends.map((end) => y.values(own, end))),
    hovertext: own.map((row) => hoverText([pointName(row), name, x.said(row), y.said(row)])),
    hoverinfo: "text",
    // The first rows matter most, and names on all points would cover each other.
    mode: names.length ? (place ? "markers" : "markers+text") : "lines+markers",
    text: own.map((row) => escaped(shownValue(row[names.at(-1)]))),
    textposition: own.map((_, index) => (index % 2 ? "bottom center" : "top center")),
    textfont: { size: 10 },
    cliponaxis: false,
    marker: { color: colour(place) },
    line: { color: colour(place), width: 1.5 },
  }));
  const xaxis = { title: x.title, rangemode: names.length ? "tozero" : "normal" };
  const yaxis = { title: y.title, rangemode: names.length ? "normal" : "tozero" };
  return { traces, layout: { height: 280, xaxis, yaxis }, labels: [...lines.keys()] };
}
