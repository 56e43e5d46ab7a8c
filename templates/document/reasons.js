// The reasons for a case, under its rule. A page has this only if they were given words or codes.
const showRuleAlone = showRule;

showRule = (rule) => {
  showRuleAlone(rule);
  const given = controls.map((control, at) => readControl(control, logic.fields[at]).value);
  const values = [...given, ...derivedValues(given)];
  const holds = ({ when }) => when.every((test) => meets(test, values[test.field]));
  const list = document.createElement("ol");
  list.style.cssText = "margin: .3rem 0 0; font-size: 15px; font-weight: normal";
  for (const reason of rule.variants.find(holds).reasons) {
    list.appendChild(document.createElement("li")).textContent = reason;
  }
  if (list.children.length) answer.append(list);
};
