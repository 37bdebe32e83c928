// Saves rows as CSV, and any file.

function save(name, url) {
  element("a", { href: url, download: name.replace(/[^\w.-]+/g, "_") }).click();
}

/** Figures keep all their digits and their column's unit, and names their full length. */
function saveRows(name, rows) {
  const names = Object.keys(rows[0] ?? {}).filter((column) => !["history", "compare"].includes(column));
  const lines = [names, ...rows.map((row) => names.map((column) => row[column]))];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
  const marked = `\ufeff${text}`; // Excel reads UTF-8 only after this mark
  save(`${name}.csv`, URL.createObjectURL(new Blob([marked], { type: "text/csv" })));
}

/** A spreadsheet would run a formula, and take 1.10, 3/4 or a commit such as 1234e56 for a number or a date. */
function csvCell(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? value : shownValue(value);
  const isFormula = /^\s*[=+\-@]|^[\t\r\n]/.test(text);
  const isLikeANumber = /^\d[\d.,:/+\-e %]*$/i.test(text) && !/^\d{4}-\d\d-\d\d/.test(text);
  const kept = isFormula || isLikeANumber ? `'${text}` : text;
  return /[",;\t\r\n]/.test(kept) ? `"${kept.replaceAll('"', '""')}"` : kept;
}
