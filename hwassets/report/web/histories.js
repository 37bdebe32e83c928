// Draws histories, with one place on the x axis for each run, and lists their points.

const LEVEL_RUNS = 5;
const RUNS_BEFORE_A_CHANGE = 40;
const WIDE_RANGE = 8;
const MARKED_LABEL_CHANGES = 7;
const shortCommit = (commit = "") => (/^[0-9a-f]{13,}$/.test(commit) ? commit.slice(0, 7) : commit);

/** The labels that differ from the run before, apart from the commit. */
function labelChanges(before, run) {
  const keys = before ? Object.keys({ ...before.labels, ...run.labels }) : [];
  return keys
    .filter((key) => key !== "commit" && key !== "branch" && before.labels[key] !== run.labels[key])
    .map((key) => `${key} ${before.labels[key] ?? "(none)"} → ${run.labels[key] ?? "(none)"}`);
}

/** Returns the histories from some runs before a change, with only that change marked. */
function around(histories, changeId) {
  return histories.map((one) => {
    const own = one.marks.filter((mark) => mark.id === changeId);
    const start = Math.max(0, (own[0]?.place ?? one.points.length) - RUNS_BEFORE_A_CHANGE);
    return {
      ...one,
      points: one.points.slice(start),
      marks: own.map((mark) => ({ ...mark, place: mark.place - start })),
    };
  });
}

/** The median of the first runs, or for a change that of the last runs before it. */
function levelOf({ points, marks }, changeId) {
  const valid = points
    .slice(0, changeId && marks[0]?.place)
    .map((point) => point.value)
    .filter((value) => value > 0);
  const runs = (changeId ? valid.slice(-LEVEL_RUNS) : valid.slice(0, LEVEL_RUNS)).sort((a, b) => a - b);
  return (runs[(runs.length - 1) >> 1] + runs[runs.length >> 1]) / 2;
}

/** Returns the y axis, and what each series' values are multiplied by. Several are set against their own levels. */
function yAxis(histories, changeId) {
  const [{ metric, unit }] = histories;
  const [factor, scaled] = scaleOf(levelOf(histories[0], changeId), unit);
  const isRelative = histories.length > 1 && histories.every((one) => levelOf(one, changeId) > 0);
  const factors = histories.map((one) => (isRelative ? 1 / levelOf(one, changeId) : factor));
  const values = histories.flatMap((one, place) =>
    one.points.map(({ value }) => (value === null ? NaN : value * factors[place])),
  );
  const [lowest, highest] = [Math.min, Math.max].map((end) => end(...values.filter(Number.isFinite)));
  const name = metric.replace(`_${unit}`.toLowerCase(), "");
  const relative = `${name}, against ${changeId ? "before" : "the first runs"}`;
  const text = escaped(isRelative ? relative : name + (scaled && scaled !== name ? ` (${scaled})` : ""));
  const scale =
    lowest > 0 && highest > WIDE_RANGE * lowest ? { type: "log", dtick: "D2", minorloglabels: "complete" } : {};
  return [{ title: { text }, ticksuffix: isRelative ? "×" : "", ...scale }, factors, lowest];
}

/** With the id of a change, it draws the runs around that. */
function historyChart(whole, changeId) {
  const histories = changeId ? around(whole, changeId) : whole;
  const everyRun = histories.flatMap((one) => one.points.map((point) => point.run));
  const runs = [...new Map(everyRun.sort((a, b) => a.at.localeCompare(b.at)).map((run) => [run.moment, run])).values()];
  const places = new Map(runs.map((run, place) => [run.moment, place]));
  const placed = (one) =>
    one.marks.map((mark) => [mark.id, { ...mark, place: places.get(one.points[mark.place].run.moment) }]);
  const changes = [...new Map(histories.flatMap(placed)).values()].sort(
    (a, b) => b.fails - a.fails || b.place - a.place,
  );
  const labels = runs
    .map((run, place) => ({ place, text: labelChanges(runs[place - 1], run).join(", "), isLabel: true }))
    .filter((mark) => mark.text)
    .slice(-MARKED_LABEL_CHANGES);
  const runsFor = (pixels) => (pixels * runs.length) / (Math.min(innerWidth, 1200) - 110);
  const step = Math.ceil(runsFor(110));
  const tickvals = runs.map((_, place) => place).filter((place) => place % step === step >> 1);
  const tick = ({ at, labels }) => `${at.slice(0, 10)}<br>${escaped(clipped(shortCommit(labels.commit), 12))}`;
  const ticks = { tickvals, ticktext: tickvals.map((place) => tick(runs[place])), tickangle: 0 };
  const [yaxis, factors, lowest] = yAxis(histories, changeId);
  const named = [...spaced(labels, runsFor(16)), ...spaced(changes, runsFor(230))];
  const layout = {
    height: 290,
    hovermode: "closest",
    xaxis: { ...ticks, zeroline: false, range: [-0.5, runs.length - 0.5] },
    yaxis,
    shapes: [...labels, ...changes].map(markLine),
    annotations: named.map((mark) => markText(mark, mark.place / runs.length)),
  };
  const traces = histories.flatMap((one, place) => historyTraces(one, places, factors[place], lowest, colour(place)));
  const names = histories.map((one) => link(address("history", { id: one.id }), shortText(one.subject)));
  return [chart(traces, layout, (id) => (location.hash = address("source", { id }))), legend(names)];
}

/** Keeps each mark that is so many runs from all that were kept before it. */
function spaced(marks, gap) {
  const kept = [];
  for (const mark of marks) if (kept.every((other) => Math.abs(other.place - mark.place) >= gap)) kept.push(mark);
  return kept;
}

const markColour = (mark) => pageColour(mark.fails ? "error" : "faint");

/** The line stands between the last run before a change and the first with it. */
function markLine(mark) {
  const line = { color: markColour(mark), width: mark.fails ? 1.5 : 0.7, dash: mark.isLabel ? "dot" : "dash" };
  return { type: "line", x0: mark.place - 0.5, x1: mark.place - 0.5, y0: 0, y1: 1, yref: "paper", line };
}

/** `share` is how far along the axis it stands. */
function markText(mark, share) {
  const text = escaped(clipped(mark.text, 28));
  const common = { x: mark.place - 0.5, y: 1, yref: "paper", showarrow: false, font: { color: markColour(mark) } };
  const xanchor = share > 0.8 ? "right" : share < 0.2 ? "left" : "center";
  return mark.isLabel
    ? { ...common, text, textangle: -90, xanchor: "right", yanchor: "top" }
    : { ...common, text: `<b>${text}</b>`, xanchor, yanchor: "bottom" };
}

/** Returns the line, and crosses at the chart's lowest value for the results that failed. */
function historyTraces({ points, marks, subject, unit }, places, factor, lowest, color) {
  const scaled = (key) => points.map(({ [key]: value }) => (value === null ? null : value * factor));
  const y = scaled("value");
  const hovertext = points.map(({ run, value, failure }, place) =>
    hoverText([
      failure ? `failed: ${failure}` : withUnit(value, unit),
      shortText(subject),
      `${run.at.slice(0, 16)} UTC, ${run.name}`,
      run.labels.commit && `commit ${run.labels.commit}`,
      ...labelChanges(points[place - 1]?.run, run),
      ...marks.filter((mark) => mark.place === place).map((mark) => `a change at ${mark.text}`),
    ]),
  );
  const x = points.map((point) => places.get(point.run.moment));
  const common = { x, hovertext, hoverinfo: "text", customdata: points.map((point) => point.source) };
  const crosses = points.map((point) => (point.value === null ? (Number.isFinite(lowest) ? lowest : 0) : null));
  return [
    {
      ...common,
      y,
      error_y: errorBars(y, scaled("low"), scaled("high")),
      mode: "lines+markers",
      line: { color, width: 1.5 },
      marker: { size: points.length > 60 ? 3 : 6 },
    },
    { ...common, y: crosses, mode: "markers", marker: { color: pageColour("error"), symbol: "x", size: 9 } },
  ];
}

/** The points, newest first, each with a link to its source. */
function pointListing({ id, points, unit, origin }) {
  const rows = points.map(({ run, value, failure, source }, place) => ({
    time: run.at.slice(0, 16),
    value,
    unit,
    failure: failure ?? null,
    commit: run.labels.commit ?? null,
    labels: labelChanges(points[place - 1]?.run, run).join(", ") || null,
    run: [run.source, report.sources.get(run.source)?.what].includes(run.name) ? null : run.name,
    origin,
    source,
  }));
  const headings = { time: "time (UTC)", labels: "labels that changed" };
  const columns = Object.keys(rows[0]).map((name) => ({
    name,
    heading: headings[name] ?? name,
    kind: name === "value" ? "figure" : "text",
  }));
  return listing({ name: id, columns }, rows.reverse(), ["origin"]);
}
