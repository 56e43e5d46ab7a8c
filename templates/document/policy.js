"use strict";
const { fields, rules } = JSON.parse(document.getElementById("logic").textContent);
const form = document.getElementById("case");
const filter = document.getElementById("filter");
// A field may have the name of one of the form's own properties, so none of those is used.
const controls = [...document.querySelectorAll("#case label > *")];
const answer = document.querySelector("#case output");
const invalid = Element.prototype.getAttribute.call(form, "data-invalid");
const table = document.querySelector("table.rules");
const rows = [...table.tBodies[0].rows];
const UNSEEN = Symbol();

function valueOf(control, index) {
  const { kind, choices } = fields[index];
  if (kind === "text" || kind === "boolean") {
    return control.selectedIndex ? (choices[control.selectedIndex - 1] ?? [UNSEEN])[0] : null;
  }
  if (control.value === "") return null;
  return kind === "date" ? control.valueAsNumber * 1000 : Number(control.value);
}

// A value starts `inside` or outside, and changes side at each cut below it or if it is listed.
function meets(test, value) {
  if (value === null) return test.missing;
  const flips = test.cuts ? test.cuts.filter((cut) => value > cut).length : +test.levels.includes(value);
  return test.inside !== (flips % 2 === 1);
}

function tryCase() {
  const values = controls.map(valueOf);
  const holds = (rule) => rule.any.some((all) => all.every((test) => meets(test, values[test.field])));
  const index = controls.some((control) => control.validity.badInput) ? -1 : rules.findIndex(holds);
  for (const old of document.querySelectorAll(".applies")) old.classList.remove("applies");
  answer.textContent = invalid;
  if (index < 0) return;
  const { id, then } = rules[index];
  const link = Object.assign(document.createElement("a"), { href: `#rule-${id}`, textContent: `${id} · ${then}` });
  answer.replaceChildren(link);
  for (const part of [rows[index], document.getElementById(`rule-${id}`)]) part?.classList.add("applies");
}

function sortBy(heading) {
  const column = heading.cellIndex;
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const figure = (text) => Number.parseFloat(text.replace(new RegExp(`[^-0-9e${filter.dataset.decimal}]`, "g"), "").replace(",", "."));
  const compare = (a, b) => {
    const [x, y] = [a, b].map((row) => row.cells[column].textContent);
    if (!column) return rows.indexOf(a) - rows.indexOf(b);
    const areFigures = column > 1 && [x, y].every((text) => /^[-\d–]/.test(text));
    return areFigures ? (figure(x) || 0) - (figure(y) || 0) : x.localeCompare(y);
  };
  for (const other of table.tHead.rows[0].cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  table.tBodies[0].append(...rows.toSorted((a, b) => sign * compare(a, b)));
}

for (const part of [form, filter]) Element.prototype.removeAttribute.call(part, "hidden");
for (const control of controls) control.addEventListener("input", tryCase);
document.addEventListener("submit", (event) => event.preventDefault());
filter.addEventListener("input", () => {
  for (const row of rows) row.hidden = !row.textContent.toLowerCase().includes(filter.value.toLowerCase());
});
for (const heading of table.tHead.rows[0].cells) {
  heading.tabIndex = 0;
  heading.addEventListener("click", () => sortBy(heading));
  heading.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(heading));
}
// The order can matter, so a print always has it.
addEventListener("beforeprint", () => table.tBodies[0].append(...rows));
tryCase();
