// Filtering and sorting the decision table.

const table = document.querySelector("table.rules");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const filter = document.getElementById("filter");
// The first listed rule that fits wins, so those never move. Of the others, just one fits any case.
const listedRows = rows.slice(0, logic.listed);
const freeRows = rows.slice(logic.listed);
let sorting = null; // { column, sign }, or null for the document's own order

function textOf(cell) {
  return [...cell.childNodes].map((node) => node.textContent).join(" ");
}

function ungrouped(text) {
  return text.replace(/(\d)[.,'’\u00a0\u202f](?=\d{3}(?!\d))/g, "$1");
}

const searchTexts = rows.map((row) => {
  const text = folded([...row.cells].map(textOf).join(" "));
  return `${text} ${ungrouped(text)}`;
});

function applyFilter() {
  const terms = folded(filter.value).split(/[\s"“”]+/);
  rows.forEach((row, at) => {
    row.hidden = !terms.every((term) => searchTexts[at].includes(term) || searchTexts[at].includes(ungrouped(term)));
  });
  showStatus();
}

function showStatus() {
  const shown = rows.filter((row) => !row.hidden).length;
  const sentences = [message(shown ? "shown" : "none_shown", { shown: writeNumber(shown), all: writeNumber(rows.length) })];
  if (shown && listedRows.some((row) => row.hidden)) sentences.push(message("hidden_first"));
  if (sorting && listedRows.length) sentences.push(message("listed_stay"));
  document.getElementById("shown").textContent = sentences.join(" ");
}

// The number that a cell starts with, after any sign such as ≈ or a currency, or else NaN.
function figureOf(text) {
  const parts = text.match(/^[≈<>\s]*([-−]?)\p{Sc}?([-−]?)(\d(?:[\d.,'’]|\s(?=\d{3}))*(?:e[-+]?\d+)?)/u);
  if (!parts) return NaN;
  return parts[1] || parts[2] ? -parseDigits(parts[3]) : parseDigits(parts[3]);
}

// Figures go by size, and a cell without one goes last either way.
function sortedRows({ column, sign }) {
  if (column === 0) return sign > 0 ? freeRows : [...freeRows].reverse();
  const cells = freeRows.map((row) => {
    const text = textOf(row.cells[column]);
    return { row, text, figure: figureOf(text) };
  });
  const figures = cells.filter((cell) => !Number.isNaN(cell.figure));
  const others = cells.filter((cell) => Number.isNaN(cell.figure));
  figures.sort((a, b) => sign * (a.figure - b.figure));
  others.sort((a, b) => sign * a.text.localeCompare(b.text, undefined, { numeric: true }));
  return [...figures, ...others].map((cell) => cell.row);
}

function arrange(order) {
  for (const heading of headings) heading.removeAttribute("aria-sort");
  if (order) headings[order.column].setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
  table.tBodies[0].append(...(order ? sortedRows(order) : freeRows));
}

// Up, then down, and then back to the document's order.
function sortBy(column) {
  if (sorting?.column !== column) sorting = { column, sign: 1 };
  else sorting = sorting.sign > 0 ? { column, sign: -1 } : null;
  arrange(sorting);
  showStatus();
}

for (const heading of freeRows.length > 1 ? headings : []) {
  const button = document.createElement("button");
  button.title = message("sort");
  button.append(...heading.childNodes);
  button.addEventListener("click", () => sortBy(heading.cellIndex));
  heading.append(button);
}
filter.addEventListener("input", applyFilter);
addEventListener("pageshow", () => setTimeout(applyFilter));
// A link must not lead to a row that the filter hides.
addEventListener("click", (event) => {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (address && document.getElementById(address.slice(1))?.closest("tr")?.hidden) {
    filter.value = "";
    applyFilter();
  }
});
// What is signed is the whole table, in its own order. The style sheet shows the hidden rows.
addEventListener("beforeprint", () => arrange(null));
addEventListener("afterprint", () => arrange(sorting));
