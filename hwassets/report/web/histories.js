// Draws histories, with one place on the x axis for each run, and lists their points.

const LEVEL_RUNS = 5;
const RUNS_BEFORE_A_CHANGE = 40;
const WIDE_RANGE = 8;
const MARKED_LABEL_CHANGES = 7;
const MARK_ORDER = ["error", "good", "faint"];

/** The labels that differ from the run before, apart from those that every run changes. */
function labelChanges(before, run) {
  const keys = before ? Object.keys({ ...before.labels, ...run.labels }) : [];
  return keys
    .filter((key) => !report.runLabels.includes(key) && before.labels[key] !== run.labels[key])
    .map((key) => `${key} ${before.labels[key] ?? "(none)"} → ${run.labels[key] ?? "(none)"}`);
}

/** A run's name, unless that only repeats its commit or its source. */
const ownName = ({ name, source, labels }) =>
  [source, labels.commit, report.sources.get(source)?.what].includes(name) ? null : name;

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

/** With a change, it draws the runs around that. */
function historyChart(whole, change) {
  const histories = change ? around(whole, change.id) : whole;
  const everyRun = histories.flatMap((one) => one.points.map((point) => point.run));
  const runs = [...new Map(everyRun.sort((a, b) => a.at.localeCompare(b.at)).map((run) => [run.moment, run])).values()];
  const places = new Map(runs.map((run, place) => [run.moment, place]));
  const placed = (one) =>
    one.marks.map((mark) => [mark.id + mark.colour, { ...mark, place: places.get(one.points[mark.place].run.moment) }]);
  const changes = [...new Map(histories.flatMap(placed)).values()].sort(
    (a, b) => MARK_ORDER.indexOf(a.colour) - MARK_ORDER.indexOf(b.colour) || b.place - a.place,
  );
  const labels = runs
    .map((run, place) => ({
      place,
      text: labelChanges(runs[place - 1], run).join(", "),
      colour: "faint",
      isLabel: true,
    }))
    .filter((mark) => mark.text);
  const [yaxis, factors, lowest] = yAxis(histories, change?.id);
  const [first] = histories;
  return chart({
    name: change?.id ?? first.id,
    title: change?.text ?? `${shortText(first.subject)} on ${first.device} (${first.origin})`,
    traces: histories.flatMap((one, place) => historyTraces(one, places, factors[place], lowest, colour(place))),
    layout: { height: 290, hovermode: "closest", xaxis: { zeroline: false, tickangle: 0 }, yaxis },
    layoutFor: (range, isYZoomed) => ({
      ...runAxis(runs, changes, labels, range ?? [-0.5, runs.length - 0.5]),
      yaxis: isYZoomed ? { dtick: null } : {},
    }),
    points: histories.flatMap(pointRows),
    labels: change ? histories.map((one) => link(address("history", { id: one.id }), shortText(one.subject))) : [],
    onClick: (href) => (location.hash = href),
  });
}

/** The ticks and the marks that fit the runs in this range. */
function runAxis(runs, changes, labels, range) {
  const [start, end] = range;
  const runsFor = (pixels) => (pixels * (end - start)) / (Math.min(innerWidth, 1700) - 110);
  const isShown = (place) => start <= place && place <= end;
  const step = Math.ceil(runsFor(110));
  const tickvals = [...runs.keys()].filter(isShown).filter((_, count) => count % step === step >> 1);
  const tick = ({ at, labels }) => `${at.slice(0, 10)}<br>${escaped(clipped(shortCommit(labels.commit), 12))}`;
  const shownChanges = changes.filter((mark) => isShown(mark.place - 0.5));
  const shownLabels = labels.filter((mark) => isShown(mark.place - 0.5)).slice(-MARKED_LABEL_CHANGES);
  const named = [...spaced(shownLabels, runsFor(16)), ...spaced(shownChanges, runsFor(150))];
  return {
    xaxis: { range, tickvals, ticktext: tickvals.map((place) => tick(runs[place])) },
    shapes: [...shownLabels, ...shownChanges].map(markLine),
    annotations: named.map((mark) => markText(mark, (mark.place - start) / (end - start))),
  };
}

/** Keeps each mark that is so many runs from all that were kept before it. */
function spaced(marks, gap) {
  const kept = [];
  for (const mark of marks) if (kept.every((other) => Math.abs(other.place - mark.place) >= gap)) kept.push(mark);
  return kept;
}

/** The line stands between the last run before a change and the first with it. */
function markLine(mark) {
  const line = {
    color: pageColour(mark.colour),
    width: mark.colour === "faint" ? 0.7 : 1.5,
    dash: mark.isLabel ? "dot" : "dash",
  };
  return { type: "line", x0: mark.place - 0.5, x1: mark.place - 0.5, y0: 0, y1: 1, yref: "paper", line };
}

/** `share` is how far along the axis it stands. */
function markText(mark, share) {
  const text = escaped(clipped(mark.text, 28));
  const common = {
    x: mark.place - 0.5,
    y: 1,
    yref: "paper",
    showarrow: false,
    font: { color: pageColour(mark.colour) },
  };
  const xanchor = share > 0.8 ? "right" : share < 0.2 ? "left" : "center";
  return mark.isLabel
    ? { ...common, text, textangle: -90, xanchor: "right", yanchor: "top" }
    : { ...common, text: `<b>${text}</b>`, xanchor, yanchor: "bottom" };
}

/** Returns the line, and crosses at the chart's lowest value for the results that failed. */
function historyTraces({ points, marks, subject, unit }, places, factor, lowest, color) {
  const scaled = (key) => points.map(({ [key]: value }) => (value === null ? null : value * factor));
  const y = scaled("value");
  const hovertext = points.map(({ run, value, failure, caveat }, place) =>
    hoverText([
      failure ? `failed: ${failure}` : withUnit(value, unit),
      caveat,
      shortText(subject),
      `${run.at.slice(0, 16)} UTC, ${run.name}`,
      run.labels.commit && `commit ${run.labels.commit}`,
      ...labelChanges(points[place - 1]?.run, run),
      ...marks.filter((mark) => mark.place === place).map(markSentence),
    ]),
  );
  const x = points.map((point) => places.get(point.run.moment));
  const customdata = points.map((point) => sourceAddress(point.source, point.value, subject));
  const common = { x, hovertext, hoverinfo: "text", customdata };
  const crosses = points.map((point) => (point.value === null ? (Number.isFinite(lowest) ? lowest : 0) : null));
  return [
    {
      ...common,
      name: escaped(shortText(subject)),
      y,
      error_y: errorBars(y, scaled("low"), scaled("high")),
      mode: "lines+markers",
      line: { color, width: 1.5 },
      marker: { size: points.length > 60 ? 3 : 6 },
    },
    { ...common, y: crosses, mode: "markers", marker: { color: pageColour("error"), symbol: "x", size: 9 } },
  ];
}

const markSentence = ({ text, colour }) => (colour === "good" ? `a change is ${text}` : `a change at ${text}`);

function pointRows({ points, device, config, subject, metric, unit, origin }) {
  return points.map(({ run, value, low, high, failure, caveat, source }, place) => ({
    time: run.at.slice(0, 19),
    ...{ device, config, subject, metric, value, low, high, unit, failure, caveat },
    commit: run.labels.commit ?? null,
    labels: labelChanges(points[place - 1]?.run, run).join(", ") || null,
    run: ownName(run),
    origin,
    source,
  }));
}

/** The points, newest first, each with a link to its source. */
function pointListing(one) {
  const columns = [
    textColumn("time", "time (UTC)"),
    { name: "value", heading: "value", kind: "figure" },
    ...["failure", "caveat", "commit"].map((name) => textColumn(name)),
    textColumn("labels", "labels that changed"),
    ...["run", "source"].map((name) => textColumn(name)),
  ];
  return listing({ name: one.id, columns }, pointRows(one).reverse());
}
