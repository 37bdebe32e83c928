// Draws with Plotly, in the page's colours. A legend is a line of text below the chart, never a marker on it.

const COLOURS = ["#2f7ed8", "#e8821e", "#2fa45a", "#a569d6", "#17a8b8", "#d65f9f", "#9a8f2a", "#7f8c9f"];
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

/**
 * Returns a chart with its legend and tools at once, and draws when it is on the page and has a width.
 *
 * `name` tells its zoom in the URL from that of other charts, and names its files. `points` are the rows of its CSV.
 * `layoutFor` is given the zoomed range of x, or null, and whether y is zoomed. It returns ticks and marks.
 */
function chart({ name, title, traces, layout, points, labels = [], onClick, layoutFor = () => ({}) }) {
  const holder = element("div", { class: "chart", style: `height: ${layout.height}px` });
  const zoom = (axis) => {
    const range = stateOf(`${name}.${axis}`).split("~").map(Number);
    return range.length === 2 && range.every(Number.isFinite) ? range : null;
  };
  const zoomedLayout = () => pageLayout(layout, layoutFor(zoom("x"), Boolean(zoom("y"))), zoom);
  const reset = button("Zoom out", () => zoomTo({ x: null, y: null }));

  function draw() {
    reset.hidden = !zoom("x") && !zoom("y");
    return Plotly.react(holder, traces, zoomedLayout(), {
      displayModeBar: false,
      responsive: true,
      doubleClick: false,
    });
  }

  function zoomTo(ranges) {
    for (const [axis, range] of Object.entries(ranges)) {
      remember(`${name}.${axis}`, range?.map((end) => Number(end.toPrecision(6))).join("~"));
    }
    draw();
  }

  function onRelayout(changed) {
    const ranges = ["x", "y"].map((axis) => [axis, [0, 1].map((end) => changed[`${axis}axis.range[${end}]`])]);
    const moved = ranges.filter(([, range]) => range.some(Number.isFinite));
    if (moved.length) zoomTo(Object.fromEntries(moved.map(([axis]) => [axis, holder.layout[`${axis}axis`].range])));
  }

  const observer = new ResizeObserver(async () => {
    if (!holder.clientWidth) return;
    observer.disconnect();
    await draw();
    holder.on("plotly_relayout", onRelayout);
    holder.on("plotly_doubleclick", () => reset.click());
    if (onClick) holder.on("plotly_click", ({ points: [point] }) => onClick(point.customdata));
  });
  observer.observe(holder);
  reset.hidden = true;
  const tools = [
    button("Points as CSV", () => saveRows(name, points)),
    button("Picture", () => savePicture(name, title, traces, zoomedLayout())),
    reset,
  ];
  return [holder, legend(labels), element("p", { class: "note tools" }, tools)];
}

function pageLayout(layout, forZoom, zoom) {
  const common = { gridcolor: pageColour("rule"), zerolinecolor: pageColour("faint"), automargin: true };
  const axis = (letter) => {
    const zoomed = zoom(letter) ? { range: zoom(letter), autorange: false } : {};
    return { ...common, exponentformat: "none", ...layout[`${letter}axis`], ...forZoom[`${letter}axis`], ...zoomed };
  };
  // Plotly writes into the layout that it is given.
  return structuredClone({
    ...layout,
    ...forZoom,
    xaxis: axis("x"),
    yaxis: axis("y"),
    font: { color: pageColour("text"), family: "system-ui, sans-serif", size: 12 },
    hoverlabel: { bgcolor: pageColour("page"), font: { color: pageColour("text") }, align: "left" },
    margin: { l: 8, r: 12, t: 22, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must be able to scroll the page
  });
}

/** A picture leaves the page, so it needs its own title, legend and background. */
async function savePicture(name, title, traces, layout) {
  const whole = {
    ...layout,
    title: { text: escaped(clipped(title, 150)), font: { size: 14 }, x: 0.01 },
    margin: { ...layout.margin, t: 70 },
    paper_bgcolor: pageColour("page"),
    showlegend: traces.filter((trace) => trace.name).length > 1,
  };
  const data = traces.map((trace) => ({ ...trace, showlegend: Boolean(trace.name) }));
  const size = { width: 1100, height: layout.height + 160, scale: 2 };
  save(`${name}.png`, await Plotly.toImage({ data, layout: whole }, { format: "png", ...size }));
}

function legend(labels) {
  const entry = (label, place) => element("span", {}, element("b", { style: `background: ${colour(place)}` }), label);
  return labels.length > 0 && element("div", { class: "legend" }, labels.map(entry));
}

function errorBars(values, lows, highs) {
  const array = values.map((value, place) => (highs[place] ?? value) - value);
  const arrayminus = values.map((value, place) => value - (lows[place] ?? value));
  return { array, arrayminus, visible: array.some(Boolean), thickness: 1, width: 2 };
}
