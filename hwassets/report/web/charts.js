// Draws with Plotly, in the page's colours. A legend is a line of text below the chart, never a marker on it.

const COLOURS = ["#2f7ed8", "#e8821e", "#2fa45a", "#a569d6", "#17a8b8", "#d65f9f", "#9a8f2a", "#7f8c9f"];
const MOST_CHARTS = 12;
const colour = (place) => COLOURS[place % COLOURS.length];
const pageColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Plotly reads tags in its texts. */
const escaped = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const hoverText = (lines) =>
  lines
    .filter(Boolean)
    .map((line) => escaped(clipped(line, 60)))
    .join("<br>");

/** Returns a chart's element at once, and draws when it is on the page and has a width. */
function chart(traces, layout, onClick) {
  const holder = element("div", { class: "chart", style: `height: ${layout.height}px` });
  const axis = {
    gridcolor: pageColour("rule"),
    zerolinecolor: pageColour("faint"),
    automargin: true,
    exponentformat: "none",
  };
  const whole = {
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
    font: { color: pageColour("text"), family: "system-ui, sans-serif", size: 12 },
    hoverlabel: { bgcolor: pageColour("page"), font: { color: pageColour("text") }, align: "left" },
    margin: { l: 8, r: 12, t: 22, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: matchMedia("(hover: none)").matches ? false : "zoom", // a finger must be able to scroll the page
  };
  const observer = new ResizeObserver(async () => {
    if (!holder.clientWidth) return;
    observer.disconnect();
    await Plotly.newPlot(holder, traces, whole, { displayModeBar: false, responsive: true });
    if (onClick) holder.on("plotly_click", ({ points }) => onClick(points[0].customdata));
  });
  observer.observe(holder);
  return holder;
}

function legend(labels) {
  const entry = (label, place) => element("span", {}, element("b", { style: `background: ${colour(place)}` }), label);
  return element("div", { class: "legend" }, labels.map(entry));
}

function errorBars(values, lows, highs) {
  const array = values.map((value, place) => (highs[place] ?? value) - value);
  const arrayminus = values.map((value, place) => value - (lows[place] ?? value));
  return { array, arrayminus, visible: array.some(Boolean), thickness: 1, width: 2 };
}

/** Draws a table's rows as its domain declared; plugins.Chart explains the fields. */
function declaredCharts(declared, table, rows) {
  const column = (name) => table.columns.find((one) => one.name === name);
  if (!column(declared.x) || !column(declared.y)) return null;
  const said = (name, value) => (typeof value === "number" ? `${column(name).heading} ${value}` : shownValue(value));
  const named = (names) => (row) =>
    names
      .map((name) => said(name, row[name]))
      .filter(Boolean)
      .join(" / ");
  const draw = column(declared.x).kind === "text" ? barChart : lineChart;
  const placed = rows.filter((row) => row[declared.x] != null && row[declared.y] != null);
  const groups = [...groupBy(placed, named(declared.split))].filter(([, own]) => own.length > 1);
  const figures = groups.slice(0, MOST_CHARTS).map(([title, own]) => {
    const origins = [...new Set(own.map((row) => row.origin))].filter(Boolean).map(originTag);
    const lines = groupBy(own, named(declared.lines));
    const drawn = draw(declared, own, lines, column(declared.x).heading, column(declared.y).heading);
    return element("figure", {}, element("figcaption", {}, title, " ", origins), drawn);
  });
  const more =
    groups.length > figures.length && note(`${figures.length} of ${groups.length} charts; the table has all rows.`);
  return [element("div", { class: "charts" }, figures), more];
}

/** Leaves out the parts that long labels all start with, since their ends may be cut. */
function withoutCommonStart(labels) {
  const split = labels.map((label) => label.split(/(?<=[·_ ])/));
  const common = split[0].findIndex((part, place) => split.some((parts) => parts[place] !== part));
  const isShort = labels.every((label) => label.length <= 36);
  return isShort || common < 1 ? labels : split.map((parts) => `…${parts.slice(common).join("")}`);
}

function barChart({ x, y }, rows, _lines, _xHeading, yHeading) {
  const places = rows.map((_, place) => place);
  const names = rows.map((row) => shortText(shownValue(row[x])));
  const trace = {
    type: "bar",
    orientation: "h",
    x: rows.map((row) => row[y]),
    y: places,
    text: rows.map((row) => escaped(shownValue(row[y]))),
    hovertext: names.map((name) => hoverText([name])),
    hoverinfo: "text",
    marker: { color: colour(0) },
  };
  const ticktext = withoutCommonStart(names).map((name) => `${escaped(clipped(name, 36))} `);
  const yaxis = { tickvals: places, ticktext, autorange: "reversed", showgrid: false, zeroline: false };
  return chart([trace], { height: 76 + 24 * rows.length, xaxis: { title: { text: escaped(yHeading) } }, yaxis });
}

function lineChart({ x, y, error_bars: ends, names }, _rows, lines, xHeading, yHeading) {
  const pointName = (row) => names.map((name) => shownValue(row[name])).join(" ");
  const traces = [...lines].map(([name, own], place) => {
    const values = (column) => own.map((row) => row[column]);
    return {
      x: values(x),
      y: values(y),
      error_y: ends && errorBars(values(y), ...ends.map(values)),
      hovertext: own.map((row) => hoverText([pointName(row), name, `${xHeading} ${row[x]}`, `${yHeading} ${row[y]}`].filter(Boolean))),
      hoverinfo: "text",
      // The first rows matter most, and names on all points would cover each other.
      mode: names.length ? (place ? "markers" : "markers+text") : "lines+markers",
      text: own.map((row) => escaped(shownValue(row[names.at(-1)]))),
      textposition: own.map((_, index) => (index % 2 ? "bottom center" : "top center")),
      textfont: { size: 10 },
      cliponaxis: false,
      marker: { color: colour(place) },
      line: { color: colour(place), width: 1.5 },
    };
  });
  const xaxis = { title: { text: escaped(xHeading) }, rangemode: names.length ? "tozero" : "normal" };
  const yaxis = { title: { text: escaped(yHeading) }, rangemode: names.length ? "normal" : "tozero" };
  return [
    chart(traces, { height: 280, xaxis, yaxis }),
    legend([...lines.keys()]),
  ];
}
