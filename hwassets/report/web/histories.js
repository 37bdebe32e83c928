// Draws histories, with one place on the x axis for each run, and lists their points.

const FIRST_RUNS = 5;
const MARKED_LABEL_CHANGES = 7;
const shortCommit = (commit = "") => (/^[0-9a-f]{13,}$/.test(commit) ? commit.slice(0, 7) : commit);

/** The labels that differ from the run before, apart from the commit. */
function labelChanges(before, run) {
  const keys = before ? Object.keys({ ...before.labels, ...run.labels }) : [];
  return keys
    .filter((key) => key !== "commit" && key !== "branch" && before.labels[key] !== run.labels[key])
    .map((key) => `${key} ${before.labels[key] ?? "(none)"} → ${run.labels[key] ?? "(none)"}`);
}

/** One series is drawn in its unit. Several are drawn against their own first runs. */
function historyChart(histories) {
  const everyRun = histories.flatMap((one) => one.points.map((point) => point.run));
  const runs = [...new Map(everyRun.sort((a, b) => a.at.localeCompare(b.at)).map((run) => [run.moment, run])).values()];
  const places = new Map(runs.map((run, place) => [run.moment, place]));
  const isRelative = histories.length > 1;
  const marks = [
    ...runs
      .map((run, place) => ({ place, text: labelChanges(runs[place - 1], run).join(", "), isLabel: true }))
      .filter((mark) => mark.text)
      .slice(-MARKED_LABEL_CHANGES),
    ...new Map(
      histories.flatMap((one) =>
        one.marks.map((mark) => [mark.id, { ...mark, place: places.get(one.points[mark.place].run.moment) }]),
      ),
    ).values(),
  ];
  const step = Math.ceil(runs.length / (innerWidth > 640 ? 8 : 3));
  const tickvals = runs.map((_, place) => place).filter((place) => place % step === step >> 1);
  const tick = ({ at, labels }) => `${at.slice(0, 10)}<br>${escaped(clipped(shortCommit(labels.commit), 12))}`;
  const ticks = { tickvals, ticktext: tickvals.map((place) => tick(runs[place])), tickangle: 0 };
  const [{ metric, unit }] = histories;
  const title = isRelative ? `${metric} against the first ${FIRST_RUNS} runs` : `${metric}${unit ? ` (${unit})` : ""}`;
  const layout = {
    height: 290,
    hovermode: "closest",
    xaxis: { ...ticks, zeroline: false, range: [-0.5, runs.length - 0.5] },
    yaxis: { title: { text: escaped(title) }, ticksuffix: isRelative ? "%" : "" },
    shapes: marks.map(markLine),
    annotations: marks.map(markText),
  };
  const traces = histories.flatMap((one, place) => historyTraces(one, places, isRelative, colour(place)));
  const names = histories.map((one) => link(address("history", { id: one.id }), shortText(one.subject)));
  return [chart(traces, layout, (id) => (location.hash = address("source", { id }))), legend(names)];
}

const markColour = (mark) => pageColour(mark.fails ? "error" : "faint");

/** The line stands between the last run before a change and the first with it. */
function markLine(mark) {
  const line = { color: markColour(mark), width: mark.isLabel ? 1 : 1.5, dash: mark.isLabel ? "dot" : "dash" };
  return { type: "line", x0: mark.place - 0.5, x1: mark.place - 0.5, y0: 0, y1: 1, yref: "paper", line };
}

function markText(mark) {
  const text = escaped(clipped(mark.text, 28));
  const common = { x: mark.place - 0.5, y: 1, yref: "paper", showarrow: false, font: { color: markColour(mark) } };
  return mark.isLabel
    ? { ...common, text, textangle: -90, xanchor: "right", yanchor: "top" }
    : { ...common, text: `<b>${text}</b>`, yanchor: "bottom" };
}

/** Returns the line, and crosses at its lowest value for the results that failed. */
function historyTraces({ points, subject, unit }, places, isRelative, color) {
  const first = points.map((point) => point.value).filter((value) => value > 0).slice(0, FIRST_RUNS).sort((a, b) => a - b);
  const level = (first[(first.length - 1) >> 1] + first[first.length >> 1]) / 2;
  const scaled = (key) => points.map(({ [key]: value }) => (isRelative && value !== null ? 100 * (value / level - 1) : value));
  const y = scaled("value");
  const hovertext = points.map(({ run, value, failure }, place) =>
    hoverText([
      failure ? `failed: ${failure}` : `${shownValue(value)} ${unit}`,
      shortText(subject),
      `${run.at.slice(0, 16)} UTC, ${run.name}`,
      run.labels.commit && `commit ${run.labels.commit}`,
      ...labelChanges(points[place - 1]?.run, run),
    ]),
  );
  const x = points.map((point) => places.get(point.run.moment));
  const common = { x, hovertext, hoverinfo: "text", customdata: points.map((point) => point.source) };
  const lowest = Math.min(...y.filter(Number.isFinite));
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
    failure: failure ?? null,
    commit: run.labels.commit ?? null,
    labels: labelChanges(points[place - 1]?.run, run).join(", ") || null,
    run: [run.source, report.sources.get(run.source)?.what].includes(run.name) ? null : run.name,
    origin,
    source,
  }));
  const headings = { time: "time (UTC)", value: unit || "value", labels: "labels that changed" };
  const columns = Object.keys(rows[0]).map((name) => ({
    name,
    heading: headings[name] ?? name,
    kind: name === "value" ? "figure" : "text",
  }));
  return listing({ name: id, columns }, rows.reverse(), ["origin"]);
}
