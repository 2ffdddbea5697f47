// One entry on the axis of p: its answers, the interval that they allow, and the truth.

const ANSWER_CLASSES = { a: "audited", b: "other", x: "third", "-": "unasked", "?": "unusable" };
const MOST_NAMED_MEMBERS = 30;
const answerClass = (letter) => ANSWER_CLASSES[letter] ?? "mixed";

class Drawing {
  constructor(width, left) {
    this.svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    Object.assign(this, { width, left, y: 0 });
  }

  x(p) {
    return this.left + (this.width - this.left - 8) * Math.min(1, p);
  }

  shape(tag, attributes, text = "") {
    const made = this.svg.appendChild(document.createElementNS(this.svg.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
  }

  label(x, y, text, anchor = "middle", className = "") {
    this.shape("text", { x, y, "text-anchor": anchor, class: className }, text);
  }

  bar(from, to, y, height, className) {
    const width = Math.max(2, this.x(to) - this.x(from));
    this.shape("rect", { x: (this.x(from) + this.x(to) - width) / 2, y, width, height, class: className });
  }

  // Begins a row of that height under its caption, and gives its top.
  row(caption, height) {
    this.label(0, this.y + 13, caption, "start", "caption");
    this.y += 19 + height + 4;
    return this.y - height - 4;
  }
}

// The p at a probe's number, which may lie between two.
function along(knots, r) {
  const after = knots.findIndex(([at]) => at >= r);
  const [[first, low], [last, high]] = [knots[after - 1], knots[after]];
  return low + ((high - low) * (r - first)) / (last - first);
}

// Answers whose thresholds were not stored are only listed in order, above the axis and its lines.
function drawProbes(drawing, { axis, shares }, runs) {
  const trials = runs.reduce((sum, run) => sum + run.length, 0);
  const edge = (r) => (axis ? along(axis, r - 0.5) : r / trials);
  const top = drawing.row(axis ? "answers, each where its best answer changes" : "answers in order, not by p", 22);
  for (const { letter, first, length } of runs) drawing.bar(edge(first), edge(first + length), top, 22, `answer ${answerClass(letter)}`);
  for (const [r, [audited, other, total]] of shares) {
    const [blue, orange] = [audited, other].map((amount) => (22 * amount) / (total ?? 1));
    drawing.bar(edge(r), edge(r + 1), top, 22, "answer third");
    drawing.bar(edge(r), edge(r + 1), top + 22 - blue - orange, orange, "answer other");
    drawing.bar(edge(r), edge(r + 1), top + 22 - blue, blue, "answer audited");
  }
  for (let r = 1; r < trials && 6 * trials <= drawing.width; r++) drawing.shape("path", { d: `M${drawing.x(edge(r))} ${top}v22`, class: "gap" });
  drawing.label(drawing.x(edge(0)), top + 36, "probe 0", "start");
  if (trials > 1) drawing.label(drawing.x(edge(trials)), top + 36, `probe ${trials - 1}`, "end");
  drawing.y += 16;
}

function drawMembers(drawing, { members }, runs) {
  const letters = runs.map(({ letter, length }) => letter.repeat(length)).join("");
  const step = members.length <= MOST_NAMED_MEMBERS ? 16 : 240 / members.length;
  const top = drawing.row("the p that each member's answer suits", step * members.length);
  members.forEach(([name, spans], r) => {
    const [y, height] = [top + step * r, step > 4 ? step - 2 : step];
    drawing.bar(0, 1, y, height, "lane");
    for (const [low, high] of spans) drawing.bar(low, high, y, height, `answer member ${answerClass(letters[r])}`);
    const isNamed = step === 16 || r === 0 || r === members.length - 1;
    if (isNamed) drawing.label(drawing.left - 6, y + step / 2 + 3, name.length > 11 ? `…${name.slice(-10)}` : name, "end");
  });
  return top;
}

function answerKey(entry, runs) {
  const { shares, members } = entry.finding;
  const letters = new Set(runs.map((run) => run.letter));
  if (shares.length && !members) {
    for (const letter of "~#") letters.delete(letter);
    letters.add("a").add("b");
    if (shares.some(([, [audited, other, total]]) => (total ?? 1) - audited - other > 1e-3)) letters.add("x");
  }
  const key = element("ul", "", "key");
  key.append(...[...letters].sort().map((letter) => element("li", meaning(letter, entry), answerClass(letter))));
  return key;
}

function drawEntry(entry, runs, width) {
  const { finding } = entry;
  const drawing = new Drawing(Math.max(240, width), finding.members ? 88 : 8);
  let plumbTop = null;
  if (finding.members) plumbTop = drawMembers(drawing, finding, runs);
  else if (runs.length) drawProbes(drawing, finding, runs);

  const allowed = drawing.row(finding.interval ? "they allow" : "they give no interval", 18);
  if (finding.interval) drawing.bar(finding.interval[0].value, finding.interval[1].value, allowed, 18, "allowed");
  if (finding.estimate !== null) drawing.shape("path", { d: `M${drawing.x(finding.estimate)} ${allowed + 3}l6 6l-6 6l-6 -6z`, class: "estimate" });
  const truth = drawing.row(finding.log ? "the log allows" : "true p", 12);
  const [least, most] = finding.anchor.map((end) => end.value);
  if (finding.log) drawing.bar(least, most, truth, 12, "logged");
  else drawing.shape("circle", { cx: drawing.x(least), cy: truth + 6, r: 5, class: "truth" });

  const y = drawing.y;
  for (const end of [least, most]) drawing.shape("path", { d: `M${drawing.x(end)} ${plumbTop ?? allowed}V${y}`, class: "plumb" });
  drawing.shape("path", { d: `M${drawing.x(0)} ${y}H${drawing.x(1)}`, class: "axis" });
  for (let tenth = 0; tenth <= 10; tenth++) {
    drawing.shape("path", { d: `M${drawing.x(tenth / 10)} ${y}v4` });
    if (width > 560 || tenth % 2 === 0) drawing.label(drawing.x(tenth / 10), y + 17, tenth / 10);
  }
  drawing.label(drawing.x(0.5), y + 34, "probability of the transition");
  drawing.svg.setAttribute("viewBox", `0 0 ${drawing.width} ${y + 38}`);
  drawing.svg.setAttribute("role", "img");
  drawing.svg.setAttribute("aria-label", "The answers, and the probabilities that they allow beside the true one");
  return [answerKey(entry, runs), drawing.svg];
}
