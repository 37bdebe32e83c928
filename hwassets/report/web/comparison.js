// The runs that the report holds, and any two commits, runs or devices side by side, as in compare/pairs.sql.

const RUNS_TEXT =
  "The runs on the main branches, the newest first. Each can be compared with the last that measured the same.";

/** A side is written as for `hwassets compare`: KIND=NAME. Only the report has `time`, for a run with no other name. */
const SIDES = {
  device: (run) => run.device,
  commit: (run) => run.labels.commit,
  run: (run) => run.name,
  time: (run) => run.start,
};

/** Resolves to the block of runs. The files of one run get the time of its first. */
async function allRuns() {
  const runs = await block("runs");
  for (const own of groupBy(runs, momentOf).values()) {
    const [start] = own.map((run) => run.at.slice(0, 19)).sort();
    for (const run of own) run.start = start;
  }
  return runs;
}

const momentOf = (run) => `${run.device} ${run.moment}`;
const newestFirst = async () => (await allRuns()).toSorted((a, b) => b.at.localeCompare(a.at));

/** Returns the side for each run: by what no other run of its device has, since a side means its latest values. */
function sidesOf(runs) {
  const nameOf = (kind) => (run) => `${run.device}\n${SIDES[kind](run)}`;
  const kinds = ["commit", "run", "time"].map((kind) => [kind, groupBy(runs, nameOf(kind))]);
  const sides = runs.map((run) => {
    const [kind] = kinds.find(([kind, named]) => SIDES[kind](run) && named.get(nameOf(kind)(run)).length === 1) ?? [];
    return [momentOf(run), kind && `${kind}=${SIDES[kind](run)}`];
  });
  return new Map(sides);
}

/** Resolves to each run's configs, and to the latest run before it that has one of its series. */
async function measuredIn(runs) {
  const moments = runs.map(momentOf);
  const found = new Map(moments.map((moment) => [moment, { configs: new Set(), before: null }]));
  for (const one of await storedHistories()) {
    one.runs.forEach((run, place) => {
      const [own, before] = [found.get(moments[run]), runs[one.runs[place - 1]]];
      own.configs.add(one.config);
      if (before && (!own.before || before.at > own.before.at)) own.before = before;
    });
  }
  return found;
}

/** Resolves to a table and its rows. The files of one run share a row. */
async function runsTable() {
  const runs = [...groupBy(await newestFirst(), momentOf).values()];
  const [sides, measured] = [sidesOf(runs.map(([run]) => run)), await measuredIn(await allRuns())];
  const rows = runs.map(([run, ...others]) => {
    const { configs, before } = measured.get(momentOf(run));
    const [a, b] = [before, run].map((one) => one && sides.get(momentOf(one)));
    return {
      time: run.start,
      device: run.device,
      config: [...configs].sort(),
      commit: run.labels.commit ?? null,
      message: run.subject,
      run: ownName(run),
      labels: labelChanges(before, run).join(", ") || null,
      file: others.length ? null : (report.sources.get(run.source)?.what ?? null),
      compare: a && b ? { a, b } : null,
      source: others.length ? null : run.source,
    };
  });
  const headings = { time: "time (UTC)", labels: "labels that changed" };
  // A search finds a run by its file, which the link to its source shows.
  const shown = Object.keys(rows[0] ?? {}).filter((name) => name !== "file");
  return [{ name: "runs", columns: shown.map((name) => textColumn(name, headings[name])) }, rows];
}

/** Returns the sides that the text fits: its own, or the commits that it is a shorter or longer hash of. */
function sidesCalled(text, choices) {
  const exact = choices.find((side) => side === text || side.slice(side.indexOf("=") + 1) === text);
  const hash = text.match(/^(?:commit=)?([0-9a-f]{4,})$/)?.[1];
  const isAlike = (side) =>
    side.startsWith(`commit=${hash}`) || (side.length > 12 && `commit=${hash}`.startsWith(side));
  return exact ? [exact] : hash ? choices.filter(isAlike) : [];
}

/** Returns nothing if the command cannot name both sides. It takes a run that has only its file's name as a source. */
function commandFor(sides, runs) {
  const named = sides.map((side) => {
    const run = runs.find((one) => side === `run=${one.name}` && report.sources.get(one.source)?.what === one.name);
    return run ? `source=${run.source}` : side;
  });
  return !sides.some((side) => side.startsWith("time=")) && code(`hwassets compare ${named.map(quoted).join(" ")}`);
}

/** Returns each series' latest point on the side, by device. */
function latestOn(side, histories, runs) {
  const [, kind, name] = side.match(/^(\w+)=(.*)$/s);
  const isOnSide = runs.map((run) => SIDES[kind](run) === name);
  const latest = histories.flatMap((one) => {
    const place = one.runs.findLastIndex((run) => isOnSide[run]);
    return place < 0 ? [] : [{ ...one, ...pointOf(one, runs[one.runs[place]], place) }];
  });
  // Of results that differ only in their origin, the later stands.
  latest.sort((a, b) => a.run.at.localeCompare(b.run.at));
  return [...new Map(latest.map((one) => [`${one.device}\n${figureKey(one)}`, one])).values()];
}

const figureKey = ({ domain, config, subject, metric, unit }) =>
  JSON.stringify([domain, config, subject, metric, unit]);

/** Sides that share a device are compared device by device. Returns the pairs, and how many results have none. */
function pairUp(sideA, sideB) {
  const devices = new Set(sideA.map((one) => one.device));
  const byDevice = sideB.some((one) => devices.has(one.device));
  const keyOf = (one) => (byDevice ? one.device : "") + figureKey(one);
  const others = groupBy(sideB, keyOf);
  const pairs = sideA.flatMap((a) => (others.get(keyOf(a)) ?? []).map((b) => [a, b]));
  return [pairs.map(([a, b]) => pairRow(a, b)), sideA.length + sideB.length - new Set(pairs.flat()).size];
}

function pairRow(a, b) {
  const isValid = a.value !== null && b.value !== null;
  const ratio = a.value === b.value ? 1 : a.better === "lower" ? b.value / a.value : a.value / b.value;
  const jump = a.jump === null || b.jump === null ? NaN : Math.sqrt((a.jump ** 2 + b.jump ** 2) / 2);
  const logNoise = report.noise.noise_in_jumps * jump + a.rounding + b.rounding + report.noise.least_noise;
  const both = (key) => [...new Set([a[key], b[key]])].filter(Boolean);
  const beyond = ratio > 1 ? "worse" : "better";
  const verdict = Number.isNaN(logNoise)
    ? "noise unknown"
    : Math.abs(Math.log(ratio)) > logNoise
      ? beyond
      : "within noise";
  return {
    ...{ subject: a.subject, a: a.value, b: b.value, unit: a.unit },
    worse_by: isValid ? ratio - 1 : null,
    verdict: isValid
      ? verdict
      : `failed in ${[a.value === null && "A", b.value === null && "B"].filter(Boolean).join(" and ")}`,
    noise_percent: Number.isNaN(logNoise) ? null : Number((100 * Math.expm1(logNoise)).toPrecision(2)),
    device: both("device").join(" and "),
    ...{ config: a.config, metric: a.metric },
    origin: both("origin").join(" and "),
    caveat: [...both("failure"), ...both("caveat")].join("; ") || null,
    history: both("id").join(","),
  };
}

const PAIR_COLUMNS = [
  textColumn("subject"),
  { name: "a", heading: "A", kind: "figure" },
  { name: "b", heading: "B", kind: "figure" },
  { name: "worse_by", heading: "B against A", kind: "change" },
  textColumn("verdict"),
  { name: "noise_percent", heading: "noise", kind: "figure", unit: "%" },
  ...["device", "config", "metric", "origin", "caveat", "history"].map((name) => textColumn(name)),
];

/** A line for each metric, since different ones have no common mean. */
function summaries(pairs) {
  return [...groupBy(pairs, (pair) => pair.metric)].map(([metric, own]) => {
    const logs = own.map((pair) => (pair.worse_by === null ? NaN : Math.log1p(pair.worse_by))).filter(Number.isFinite);
    const mean =
      logs.length > 0 && changeText(Math.expm1(logs.reduce((a, b) => a + b) / logs.length), isTime(own[0].unit));
    const counts = [...groupBy(own, (pair) => pair.verdict)].map(
      ([verdict, its]) => `${counted(its.length)} ${verdict}`,
    );
    const whole = mean ? `B is ${mean}, by the geometric mean. ` : "";
    return element("p", {}, element("b", {}, `${metric}: `), whole, `The pairs: ${counts.join(", ")}.`);
  });
}

function sidesForm(a, b, choices) {
  const field = (name, value) =>
    element(
      "label",
      {},
      `${name.toUpperCase()} `,
      element("input", { name, value, list: "sides", required: "required" }),
    );
  const submit = (event) => {
    event.preventDefault();
    location.hash = address("compare", Object.fromEntries(new FormData(event.target)));
  };
  const options = element(
    "datalist",
    { id: "sides" },
    choices.map((side) => new Option("", side)),
  );
  const swap = link(address("compare", { a: b, b: a }), "Swap");
  return element(
    "form",
    { class: "controls sides", submit },
    field("a", a),
    field("b", b),
    options,
    element("button", {}, "Compare"),
    swap,
  );
}

async function compareView(state) {
  const [runs, newest, stored, [, listed]] = await Promise.all([
    allRuns(),
    newestFirst(),
    storedHistories(),
    runsTable(),
  ]);
  const named = ([kind, nameOf]) => [...new Set(newest.map(nameOf))].filter(Boolean).map((name) => `${kind}=${name}`);
  const choices = Object.entries(SIDES).flatMap(named);
  const offered = choices.filter((side) => !side.startsWith("time="));
  const usual = listed.find((row) => row.compare)?.compare ?? { a: choices[0] ?? "", b: choices[1] ?? "" };
  const typed = [state.a ?? usual.a, state.b ?? usual.b].map((text) => text.trim());
  const start = [
    heading("Compare"),
    note("Any two devices, commits or runs, by each side's latest values."),
    sidesForm(...typed, offered),
  ];
  const command = `hwassets compare ${typed.map(quoted).join(" ")}`;
  const fitting = typed.map((text) => sidesCalled(text, choices));
  const unclear = fitting.findIndex((sides) => sides.length !== 1);
  if (unclear >= 0) {
    const fault = fitting[unclear].length ? "fits several commits" : "is no device, commit or run in this file";
    return [
      start,
      element("p", { class: "status" }, `“${typed[unclear]}” ${fault}.`),
      note("For a branch or another label: ", code(command)),
    ];
  }
  const histories = stored.filter((one) => one.better); // the best of a shape only repeats one of its kernels
  const [pairs, nUnpaired] = pairUp(...fitting.map(([side]) => latestOn(side, histories, runs)));
  const urgency = ({ verdict, worse_by }) => [
    /noise/.test(verdict) ? 0 : 1,
    worse_by === null ? Infinity : Math.abs(Math.log1p(worse_by)),
  ];
  pairs.sort((a, b) => urgency(b)[0] - urgency(a)[0] || urgency(b)[1] - urgency(a)[1]);
  return [
    start,
    pairs.length ? summaries(pairs) : element("p", { class: "status" }, "They have no subject and metric in common."),
    nUnpaired > 0 && note(`Results that only one side has: ${counted(nUnpaired)}.`),
    !report.hasAllHistories &&
      element("p", { class: "status" }, "This file lacks some series or runs, so pairs may be missing."),
    pairs.length > 0 && listing({ name: "pairs", columns: PAIR_COLUMNS }, pairs),
    note("Noise comes from a series' recent jumps from run to run. ", commandFor(fitting.flat(), runs)),
  ];
}
