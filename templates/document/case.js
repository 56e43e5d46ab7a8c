// "Try a case". The answer is always worked out afresh from what the fields hold.

// A field may have the name of one of the form's own properties, so the form itself is never used.
const controls = [...document.querySelectorAll("#case input, #case select")];
const answer = document.querySelector("#case output");
const UNSEEN = Symbol("a category that the rules do not name");
const workings = logic.derived.map(() => document.createElement("p"));

function readControl(control, field) {
  if (control.options) {
    if (control.selectedIndex < 1) return { value: null };
    const choice = field.choices[control.selectedIndex - 1];
    return { value: choice ? choice[0] : UNSEEN };
  }
  const text = control.value.trim();
  if (text === "") return { value: null };
  if (field.blanks.includes(text.toLowerCase())) return { value: null, shown: message("not_given") };
  return field.kind === "date" ? readDate(text) : readNumber(text, field);
}

function showReading(control, { shown, problem }) {
  control.setAttribute("aria-invalid", Boolean(problem));
  const understood = shown ? message("read_as", { value: shown }) : "";
  document.getElementById(`${control.id}-read`).textContent = problem ?? understood;
}

// A blank is NaN here, so that it passes through the arithmetic.
function workOut(formula, values) {
  if ("number" in formula) return formula.number;
  if ("field" in formula) {
    const value = values[formula.field];
    return value === null || formula.special.includes(value) ? NaN : value;
  }
  const [left, right] = formula.sides.map((side) => workOut(side, values));
  if (formula.sign === "/") return right === 0 ? NaN : left / right;
  return { "+": left + right, "-": left - right, "*": left * right }[formula.sign];
}

// Each is shown in full, since a rounded one could seem to be across a cut-off.
function derivedValues(values) {
  return logic.derived.map(({ definition, formula }, at) => {
    const value = workOut(formula, values);
    const isBlank = Number.isNaN(value);
    workings[at].textContent = `${definition}: ${isBlank ? message("not_given") : writeNumber(value)}`;
    return isBlank ? null : value;
  });
}

// A value starts `inside` or outside, and changes side at each cut below it or if it is listed.
function meets(test, value) {
  if (value === null) return test.missing;
  if (test.levels) return test.inside !== test.levels.includes(value);
  return test.inside !== (test.cuts.filter((cut) => value > cut).length % 2 === 1);
}

function showRule({ id, then }) {
  const link = document.createElement("a");
  link.href = `#rule-${id}`;
  link.textContent = `${id} · ${then}`;
  answer.replaceChildren(link);
  for (const place of ["row", "rule", "leaf"]) {
    const part = document.getElementById(`${place}-${id}`);
    (part?.closest("tr") ?? part)?.classList.add("applies");
  }
}

// An empty form is a case too, but it is answered only when that is asked for.
function tryCase({ evenIfEmpty = false } = {}) {
  const readings = controls.map((control, at) => readControl(control, logic.fields[at]));
  controls.forEach((control, at) => showReading(control, readings[at]));
  for (const old of document.querySelectorAll(".applies")) old.classList.remove("applies");
  answer.textContent = "";
  workings.forEach((line, at) => (line.textContent = logic.derived[at].definition));
  const faulty = logic.fields.filter((_, at) => readings[at].problem);
  if (faulty.length) {
    answer.textContent = message("no_answer", { fields: faulty.map((field) => field.label).join(", ") });
  } else if (evenIfEmpty || readings.some(({ value, shown }) => value !== null || shown)) {
    const given = readings.map(({ value }) => value);
    const values = [...given, ...derivedValues(given)];
    const holds = (tests) => tests.every((test) => meets(test, values[test.field]));
    showRule(logic.rules.find((rule) => rule.any.some(holds)));
  }
}

answer.before(...workings);
logic.fields.forEach((field, at) => {
  if (field.kind === "date") controls[at].placeholder = logic.dates.example;
  controls[at].addEventListener("input", () => tryCase());
});
addEventListener("submit", (event) => {
  event.preventDefault();
  tryCase({ evenIfEmpty: true });
});
// The browser changes the fields itself after Clear and after Back, and only once these have fired.
for (const name of ["reset", "pageshow"]) addEventListener(name, () => setTimeout(tryCase));
document.getElementById("tools").hidden = false;
