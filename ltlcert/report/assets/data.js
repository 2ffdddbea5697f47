"use strict";

// The page's data, unpacked. Names reach the page only through textContent, so none is ever read as markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const numberAt = (index) => (index === null ? null : { value: data.numbers[index][0], text: data.numbers[index][1] });

const findings = data.findings.map((values) => {
  const packed = Object.fromEntries(data.columns.map((name, column) => [name, values[column]]));
  const exact = { estimate: numberAt(packed.estimate), bound: numberAt(packed.bound), deltaStar: numberAt(packed.deltaStar) };
  const { log, anchor } = packed;
  return {
    ...packed,
    reason: data.texts[packed.reason],
    anchor: anchor.map(numberAt),
    interval: packed.interval?.map(numberAt),
    exact,
    p: log ? (log[1] ? log[0] / log[1] : null) : numberAt(anchor[0]).value,
    estimate: exact.estimate?.value ?? null,
    bound: exact.bound?.value ?? null,
    deltaStar: exact.deltaStar?.value ?? null,
    runs: data.texts[packed.runs],
    other: data.texts[packed.other],
    axis: data.axes[packed.axis],
    members: data.members[packed.members],
  };
});

const entries = data.entries.map(([state, action, next, finding, stateValues, nextValues, ...controls], index) => ({
  index,
  state: data.texts[state],
  action: data.texts[action],
  next: data.texts[next],
  finding: findings[finding],
  stateValues: data.texts[stateValues],
  nextValues: data.texts[nextValues],
  controls,
}));

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const badge = (verdict) => element("span", verdict, `verdict ${verdict}`);
const counted = (count) => count.toLocaleString("en");

function decimal(value) {
  if (value === null) return "–";
  const rounded = Number(value.toPrecision(4));
  return rounded === 1 && value < 1 ? `1 - ${decimal(1 - value)}` : String(rounded);
}
