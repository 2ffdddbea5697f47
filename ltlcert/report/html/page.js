"use strict";

// Names reach the page only through textContent, so none is ever read as markup.

const PAGE_SIZE = 15;
const COLOURS = { a: "#0072b2", b: "#e69f00", x: "#1c2128", "-": "#e4e7eb", "~": "#cc79a7", "#": "#cc79a7", "?": "#6e7781" };
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const findings = data.findings.map(unpackFinding);
const entries = data.entries.map(([state, action, next, finding, stateValues, nextValues]) => ({
  state: data.texts[state],
  action: data.texts[action],
  next: data.texts[next],
  finding: findings[finding],
  stateValues: data.texts[stateValues],
  nextValues: data.texts[nextValues],
}));

function unpackFinding([verdict, reason, anchor, interval, estimate, bound, deltaStar, error, runs, other, log, shares, samples]) {
  const number = (index) => (index === null ? null : { value: data.numbers[index][0], text: data.numbers[index][1] });
  const exact = { estimate: number(estimate), bound: number(bound), deltaStar: number(deltaStar) };
  return {
    verdict,
    reason: data.texts[reason],
    anchor: anchor.map(number),
    interval: interval && interval.map(number),
    exact,
    p: log ? (log[1] ? log[0] / log[1] : null) : number(anchor[0]).value,
    estimate: exact.estimate && exact.estimate.value,
    bound: exact.bound && exact.bound.value,
    deltaStar: exact.deltaStar && exact.deltaStar.value,
    error,
    runs: data.texts[runs],
    other: other === null ? null : data.texts[other],
    log,
    shares,
    samples,
  };
}

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const badge = (verdict) => element("span", verdict, `verdict ${verdict}`);
const withValues = (state, values) => (values ? `${state} (${values})` : state);
const counted = (count) => count.toLocaleString("en");
const range = ([low, high]) => `from ${low.text} to ${high.text}`;

function decimal(value) {
  if (value === null) return "–";
  const rounded = Number(value.toPrecision(4));
  return rounded === 1 && value < 1 ? `1 - ${decimal(1 - value)}` : String(rounded);
}

// One entry in full

function answerRuns(finding) {
  let first = 0;
  return [...finding.runs.matchAll(/(\D)(\d+)/g)].map(([, letter, length]) => {
    first += Number(length);
    return { letter, first: first - Number(length), length: Number(length) };
  });
}

function meaning(letter, { action, finding }) {
  const words = { a: action, b: finding.other ?? "the other action", x: "a third action", "-": "not asked" };
  return words[letter] ?? { "#": "samples", "?": "unusable" }[letter] ?? "a distribution";
}

function describeAnswers(entry, runs) {
  const parts = runs.slice(0, 12).map(({ letter, first, length }) => {
    const probes = length === 1 ? `${first}` : `${first}–${first + length - 1}`;
    return `${probes}: ${meaning(letter, entry)}`;
  });
  return parts.join("; ") + (runs.length > parts.length ? `; and ${counted(runs.length - parts.length)} more runs` : "");
}

function drawEntry(entry, runs) {
  const { finding } = entry;
  const [left, width] = [110, 770];
  const x = (p) => left + width * Math.min(1, p);
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 900 176");
  svg.setAttribute("role", "img");
  svg.setAttribute("aria-label", "The answers, and the probabilities that they allow beside the true one");
  const shape = (tag, attributes, text = "") => {
    const made = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
  };
  const label = (at, y, text, anchor = "middle") => shape("text", { x: at, y, "text-anchor": anchor }, text);
  const bar = (from, to, y, height, fill, name = "") => {
    const wide = Math.max(2, x(to) - x(from));
    shape("rect", { x: (x(from) + x(to) - wide) / 2, y, width: wide, height, fill, class: name });
  };

  // Probe r is centred on (r + 1) / (n + 1), the p at which the best answer to a built-in probe changes.
  const trials = runs.reduce((sum, run) => sum + run.length, 0);
  const edge = (r) => (r + 0.5) / (trials + 1);
  label(left - 12, 43, "answers", "end");
  for (const { letter, first, length } of runs) bar(edge(first), edge(first + length), 28, 22, COLOURS[letter] ?? "grey");
  for (const [r, share] of finding.shares) bar(edge(r), edge(r + 1), 50 - 22 * share, 22 * share, COLOURS.a);
  for (let r = 1; r < trials && trials <= 120; r++) shape("path", { d: `M${x(edge(r))} 28v22`, stroke: "white" });
  for (const r of new Set(trials ? [0, trials - 1] : [])) label(x(edge(r + 0.5)), 64, `probe ${r}`);
  const letters = new Set([...runs.map((run) => run.letter), ...(finding.shares.length ? ["a"] : [])]);
  [...letters].forEach((letter, place) => {
    shape("rect", { x: left + 154 * place, y: 5, width: 12, height: 12, fill: COLOURS[letter] ?? "grey" });
    const name = meaning(letter, entry);
    label(left + 154 * place + 17, 15, name.length > 18 ? `${name.slice(0, 17)}…` : name, "start");
  });

  label(left - 12, 93, "they allow", "end");
  if (finding.interval) bar(finding.interval[0].value, finding.interval[1].value, 79, 20, "#56b4e9", "allowed");
  else label(left, 93, finding.estimate === null ? "–" : "no interval", "start");
  if (finding.estimate !== null) shape("path", { d: `M${x(finding.estimate)} 83l6 6l-6 6l-6 -6z`, fill: "#1c2128" });
  label(left - 12, 122, finding.log ? "the log allows" : "true p", "end");
  const [least, most] = finding.anchor.map((end) => end.value);
  if (finding.log) bar(least, most, 110, 16, "#6e7781");
  else shape("circle", { cx: x(least), cy: 118, r: 5, fill: "#1c2128", class: "truth" });
  for (const end of [least, most]) shape("path", { d: `M${x(end)} 72V138`, stroke: "#1c2128" });

  shape("path", { d: `M${left} 138h${width}`, stroke: "#6e7781", class: "axis" });
  for (let tenth = 0; tenth <= 10; tenth++) {
    shape("path", { d: `M${x(tenth / 10)} 138v4`, stroke: "#6e7781" });
    label(x(tenth / 10), 156, tenth / 10);
  }
  label(x(0.5), 173, "probability of the transition");
  return svg;
}

function showEntry(holder, entry, { withHeading }) {
  const { finding } = entry;
  const { estimate, bound, deltaStar } = finding.exact;
  const runs = answerRuns(finding);
  const [hits, visits, needed] = finding.log ?? [];
  const logged = () => `${range(finding.anchor)}, after ${counted(hits)} of ${counted(visits)} logged visits`;
  const facts = [
    [`state ${entry.state}`, entry.stateValues],
    [`state ${entry.next}`, entry.next !== entry.state && entry.nextValues],
    ["reason", finding.reason],
    ["true p", finding.log ? logged() : finding.anchor[0].text],
    ["answers by probe", runs.length && describeAnswers(entry, runs)],
    ["samples", finding.samples && counted(finding.samples)],
    ["they allow", finding.interval && range(finding.interval)],
    ["estimate ◆", estimate && estimate.text + (bound ? `, off by at most ${bound.text}` : "")],
    ["least δ to certify", deltaStar && deltaStar.text],
    ["to decide", needed && `about ${counted(needed)} more visits`],
  ];
  const list = element("dl");
  for (const [name, text] of facts) if (text) list.append(element("dt", name), element("dd", text));
  const heading = element("h3");
  heading.append(badge(finding.verdict), " ", element("code", `(${entry.state}, ${entry.action}, ${entry.next})`));
  holder.replaceChildren(withHeading ? heading : "", drawEntry(entry, runs), list);
}

// The table

const view = { rows: [], page: 0, key: null, direction: 1, state: null, picked: null };
const collator = new Intl.Collator("en", { numeric: true });
const valueOf = (entry, key) => entry[key] ?? entry.finding[key];

function compare(first, second) {
  const [one, two] = [valueOf(first, view.key), valueOf(second, view.key)];
  // Blanks come last in either direction.
  if (one === null || two === null) return (one === null) - (two === null);
  return view.direction * (typeof one === "string" ? collator.compare(one, two) : one - two);
}

function selectRows() {
  const words = byId("filter").value.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  const [verdict, onlyUncertain] = [byId("verdict").value, byId("uncertain").checked];
  view.rows = entries.slice(0, data.audited).filter(({ state, action, next, finding }) => {
    if ((verdict && finding.verdict !== verdict) || (view.state !== null && state !== view.state)) return false;
    if (onlyUncertain && !finding.log && !finding.anchor[0].text.includes("/")) return false;
    const names = `${state} ${action} ${next}`.toLowerCase();
    return words.every((word) => names.includes(word));
  });
  if (view.key) view.rows.sort(compare);
  Object.assign(byId("chosen"), { hidden: view.state === null, textContent: `state ${view.state} ✕` });
  showPage(0);
}

function showPage(page) {
  view.page = page;
  const first = page * PAGE_SIZE;
  const shown = view.rows.slice(first, first + PAGE_SIZE);
  byId("table").tBodies[0].replaceChildren(...shown.map(tableRow));
  const span = `${counted(first + 1)}–${counted(first + shown.length)} of ${counted(view.rows.length)}`;
  byId("count").textContent = shown.length ? span : "no entry matches";
  byId("earlier").disabled = page === 0;
  byId("later").disabled = first + PAGE_SIZE >= view.rows.length;
}

function tableRow(entry) {
  const row = Object.assign(element("tr"), { tabIndex: 0 });
  const verdict = element("td");
  verdict.append(badge(entry.finding.verdict));
  const names = [withValues(entry.state, entry.stateValues), entry.action, withValues(entry.next, entry.nextValues)];
  row.append(
    ...names.map((name) => Object.assign(element("td", name), { title: name })),
    verdict,
    ...["p", "estimate", "error", "bound", "deltaStar"].map((key) => element("td", decimal(entry.finding[key]))),
  );
  if (entry === view.picked) row.ariaCurrent = "true";
  row.onclick = () => {
    view.picked = entry;
    for (const other of row.parentNode.children) other.ariaCurrent = other === row ? "true" : null;
    showEntry(byId("picked"), entry, { withHeading: true });
    byId("picked").scrollIntoView({ block: "nearest" });
  };
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

function chooseState(state) {
  view.state = state;
  selectRows();
}

function startTable() {
  for (const id of ["filter", "verdict", "uncertain"]) byId(id).oninput = selectRows;
  byId("earlier").onclick = () => showPage(view.page - 1);
  byId("later").onclick = () => showPage(view.page + 1);
  byId("chosen").onclick = () => chooseState(null);
  const headings = [...byId("table").tHead.rows[0].cells];
  for (const heading of headings) {
    heading.onclick = () => {
      view.direction = view.key === heading.dataset.key ? -view.direction : 1;
      view.key = heading.dataset.key;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = view.direction > 0 ? "ascending" : "descending";
      selectRows();
    };
  }
  selectRows();
}

// The map

function stateAt(event) {
  const box = byId("map").getBoundingClientRect();
  const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.width];
  let [nearest, least] = [null, data.map.reach];
  data.map.places.forEach(([across, down], state) => {
    const distance = Math.hypot(data.map.byRow ? 0 : across - x, down - y);
    if (distance < least) [nearest, least] = [state, distance];
  });
  return nearest;
}

function startMap() {
  const [map, tip] = [byId("map"), byId("tip")];
  const nameOf = (state) => data.texts[data.map.states[state]];
  map.onmousemove = (event) => {
    const state = stateAt(event);
    tip.hidden = state === null;
    map.classList.toggle("pointing", state !== null);
    if (state === null) return;
    tip.textContent = `${withValues(nameOf(state), data.texts[data.map.values[state]])}: ε = ${decimal(data.map.errors[state])}`;
    Object.assign(tip.style, { left: `${event.clientX + 14}px`, top: `${event.clientY + 14}px` });
  };
  map.onmouseleave = () => (tip.hidden = true);
  map.onclick = (event) => {
    const state = stateAt(event);
    if (state === null) return;
    chooseState(nameOf(state));
    tip.hidden = true;
    byId("entries").scrollIntoView();
  };
}

if (byId("table")) startTable();
if (data.map) startMap();
for (const holder of document.querySelectorAll("[data-entry]")) {
  showEntry(holder, entries[holder.dataset.entry], { withHeading: false });
}
