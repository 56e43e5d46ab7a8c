// Dates in the page's own order or with the year first, and with a time or without.

const DATE = /^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ T]+(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d{1,6}))?)?)?$/;

// The value is in microseconds since 1970, as the rules have it.
function readDate(text) {
  const refusal = { problem: message("bad_date", { example: logic.dates.example }) };
  const parts = text.match(DATE);
  if (!parts) return refusal;
  const order = parts[1].length === 4 ? "Ymd" : logic.dates.order;
  const [year, month, day] = [..."Ymd"].map((letter) => parts[1 + order.indexOf(letter)]);
  const [hour = "0", minute = "00", second = "00", fraction = ""] = parts.slice(4);
  const two = (digits) => digits.padStart(2, "0");
  const standard = `${year}-${two(month)}-${two(day)}T${two(hour)}:${minute}:${second}`;
  const moment = new Date(`${standard}Z`);
  // JavaScript would turn 31 February into a day of March.
  if (!moment.toJSON()?.startsWith(standard)) return refusal;
  // The month is shown by name, so that a swap with the day is seen.
  const date = message("date", { day: Number(day), month: message("months").split(",")[month - 1], year });
  const time = text.includes(":") ? text.split(/[ T]+/)[1] : "";
  return { value: moment.getTime() * 1000 + Number(fraction.padEnd(6, "0")), shown: `${date} ${time}`.trim() };
}
