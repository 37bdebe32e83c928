// Finds rows by the words that a user types.

const SHAPE = /(?<![\w.])(\d+)\s*[x×*, ]\s*(\d+)\s*[x×*, ]\s*(\d+)(?![\w.])/;
const namedSize = (letter) => new RegExp(`(?<![a-z_])-*"?${letter}"?\\s*[=: ]\\s*(\\d+),?`);

/** Returns M, N and K if the text has a shape, in any of the ways that logs print one, and the rest of the text. */
function shapeIn(typed) {
  const text = /\d\s*[x×]\s*\d/.test(typed) ? typed.replace(/(?<=\d),(?=\d{3})/g, "") : typed;
  const named = [..."mnk"].map((letter) => text.match(namedSize(letter)));
  if (named.every(Boolean)) {
    const rest = named.reduce((left, [whole]) => left.replace(whole, " "), text).replace(/[{}()]/g, " ");
    return [named.map(([, size]) => size), rest];
  }
  const [whole, ...sizes] = text.match(SHAPE) ?? [];
  return whole ? [sizes, text.replace(whole, " ").replace(/[()[\]]/g, " ")] : [null, text];
}

/** The rows that have every word of the text, in a full name or a short one. */
function matching(rows, typed) {
  const split = (text) => text.split(/\s+/).filter(Boolean);
  const words = split(typed.toLowerCase());
  if (!words.length) return rows;
  const [sizes, rest] = shapeIn(typed.toLowerCase());
  const [m, n, k] = sizes ?? [];
  // Libraries with column-major matrices print M and N the other way round.
  const shape = sizes && new RegExp(`(?<![\\dx])(${m}x${n}|${n}x${m})x${k}(?![\\dx])`);
  return rows.filter((row) => {
    const own = Object.entries(row).filter(([name, value]) => value !== null && !LINK_COLUMNS.includes(name));
    const whole = own.map(([, value]) => value).join(" ");
    const searched = `${whole} ${shortText(whole)}`.toLowerCase();
    const has = (word) => searched.includes(word) || startsWithCommit(word, searched);
    return words.every(has) || (shape && shape.test(searched) && split(rest).every(has));
  });
}

/** A whole hash finds the rows that have only its start. */
function startsWithCommit(word, searched) {
  return /^[0-9a-f]{8,}$/.test(word) && searched.match(/\b[0-9a-f]{7,}\b/g)?.some((commit) => word.startsWith(commit));
}
