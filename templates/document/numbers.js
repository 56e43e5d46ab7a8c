// Numbers in the page's own marks. Reading gives { value, shown }, or else { problem }.

function writeNumber(number) {
  const [whole, fraction] = String(number).split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, whole.includes("e") ? "" : logic.marks.thousands);
  return fraction ? grouped + logic.marks.decimal + fraction : grouped;
}

// The digits times a power of ten, or NaN. A thousands mark must stand where one belongs, so
// that another language's 73,5 is never taken for 735.
function parseDigits(text, power = 0) {
  const [mantissa, exponent = "0", ...moreExponents] = text.split("e");
  const [grouped, fraction = "", ...moreFractions] = mantissa.split(logic.marks.decimal);
  const whole = grouped.replaceAll(logic.marks.thousands || " ", " ");
  const isNumber =
    moreExponents.length + moreFractions.length === 0 &&
    /^(\d*|[1-9]\d{0,2}(\s\d{3})+)$/.test(whole) &&
    /^\d*$/.test(fraction) &&
    /^[-+]?\d+$/.test(exponent);
  // The power goes into the text, since dividing by 100 would round a second time.
  return isNumber ? Number(`${whole.replace(/\s/g, "")}.${fraction}e${Number(exponent) + power}`) : NaN;
}

// Without the column's unit or currency, which may stand on either side.
function withoutSymbol(text, field) {
  for (const symbol of field.symbols.map((each) => each.toLowerCase())) {
    if (text.startsWith(symbol)) return text.slice(symbol.length).trim();
    if (text.endsWith(symbol)) return text.slice(0, -symbol.length).trim();
  }
  return text;
}

function parseNumber(typed, field) {
  let text = typed.toLowerCase().replaceAll("−", "-");
  if (field.brackets) text = text.replace(/^\((.*)\)$/, "-$1");
  const power = field.percent === "fraction" && text.endsWith("%") ? -2 : 0;
  if (field.percent) text = text.replace(/\s*%$/, "");
  // The sign may stand before a currency or after it.
  const [, outerSign, dressed] = text.match(/^([-+]?)\s*(.*)$/s);
  const [, innerSign, digits] = withoutSymbol(dressed, field).match(/^([-+]?)(.*)$/s);
  if (outerSign && innerSign) return NaN;
  const size = parseDigits(digits, power);
  return outerSign + innerSign === "-" ? -size : size;
}

function readNumber(text, field) {
  const named = field.names.find(([, name]) => folded(name) === folded(text));
  const value = named ? Number(named[0]) : parseNumber(text, field);
  if (!Number.isFinite(value)) {
    if (text.includes("%") && !field.percent && field.unit !== "%") return { problem: message("no_percent") };
    return { problem: message("bad_number", { example: writeNumber(1234.5) }) };
  }
  if (field.percent !== "fraction") return { value, shown: `${writeNumber(value)} ${field.unit}`.trim() };
  if (Math.abs(value) > 1 && !text.endsWith("%") && !field.passes_one) {
    return { problem: message("which_percent", { example: writeNumber(0.12) }) };
  }
  return { value, shown: `${writeNumber(value)} (${writeNumber(Number((100 * value).toPrecision(15)))}%)` };
}
