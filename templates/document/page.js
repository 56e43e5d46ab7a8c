// What every page has. This script comes first, and the others use what it declares.
"use strict";

// The fields, rules and messages. A model without rules has none.
const logic = JSON.parse(document.getElementById("logic")?.textContent ?? "null");

function message(key, values = {}) {
  return logic.messages[key].replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

// Without capitals or accents, so that "tu choi" is "Từ chối".
function folded(text) {
  return text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replaceAll("đ", "d");
}

// Some browsers ignore the footer that the style sheet asks for, but print the title on each sheet.
const plainTitle = document.title;
addEventListener("beforeprint", () => {
  document.title = `${document.querySelector("footer").textContent} · ${plainTitle}`;
});
addEventListener("afterprint", () => {
  document.title = plainTitle;
});

// On a phone a tree slides sideways. Start at its root, which is the first box.
for (const frame of document.querySelectorAll(".slides")) {
  const root = frame.querySelector("rect[rx]")?.getBBox();
  if (root) frame.scrollLeft = root.x + root.width / 2 - frame.clientWidth / 2;
}
