// Unpacks the blocks that parts.py wrote, each when it is first needed.
"use strict";

const unpacked = new Map();

/** Resolves to a block's value, or to null if the report has no such block. */
function block(name) {
  if (!unpacked.has(name)) {
    const holder = [...document.querySelectorAll("script[data-block]")].find((one) => one.dataset.block === name);
    unpacked.set(name, holder ? unpack(holder.textContent) : Promise.resolve(null));
  }
  return unpacked.get(name);
}

function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** What every view needs. The router fills it before it shows the first. */
const report = { tables: new Map(), sections: [], topics: [], names: new Map(), sources: new Map() };

async function openReport() {
  const [index, names, sources] = await Promise.all(["index", "names", "sources"].map(block));
  Object.assign(report, index, {
    tables: new Map(Object.entries(index.tables)),
    names: new Map(names),
    longName: new RegExp(index.longName, "g"),
    sources: new Map(Object.entries(sources)),
  });
}

async function rowsOf(table) {
  if (!table.rows) {
    const columns = Object.entries(await block(`table ${table.name}`));
    const row = (_, place) => Object.fromEntries(columns.map(([name, values]) => [name, values[place]]));
    table.rows = Array.from({ length: table.count }, row);
  }
  return table.rows;
}

/** Resolves to those of the histories that the report has. The ids are joined by commas. */
async function historiesOf(ids) {
  const found = await Promise.all(
    ids.split(",").map(async (id) => /^[0-9a-f]+$/.test(id) && (await block(`histories ${id[0]}`))[id] && id),
  );
  const histories = await Promise.all(found.filter(Boolean).map(historyOf));
  return histories.filter((one) => one.points.length);
}

async function historyOf(id) {
  const [runs, { [id]: one }] = await Promise.all([block("runs"), block(`histories ${id[0]}`)]);
  return { ...one, id, points: one.runs.map((run, place) => pointOf(one, runs[run], place)) };
}

/** Resolves to every history as it is stored, with a list for each property of its points. */
async function storedHistories() {
  const blocks = await Promise.all([..."0123456789abcdef"].map((digit) => block(`histories ${digit}`)));
  return blocks.flatMap(Object.entries).map(([id, one]) => ({ ...one, id }));
}

function pointOf(history, run, place) {
  const line = history.lines[place];
  const value = history.values[place];
  const [low, high] = history.ranges[place] ?? [value, value];
  return {
    run,
    value,
    low,
    high,
    rounding: history.roundings[place],
    failure: history.failures[place] ?? null,
    caveat: history.caveats[place] ?? null,
    source: run.source + (line ? `:${line}` : ""),
  };
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
