// One entry in full, in words.

const MOST_RUNS = 12;
const range = ([low, high]) => `from ${low.text} to ${high.text}`;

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
  const parts = runs.slice(0, MOST_RUNS).map(({ letter, first, length }) => {
    const probes = length === 1 ? `${first}` : `${first}–${first + length - 1}`;
    return `${probes}: ${meaning(letter, entry)}`;
  });
  return parts.join("; ") + (runs.length > parts.length ? `; and ${counted(runs.length - parts.length)} more runs` : "");
}

// Samples come as counts with their total, and a distribution as probabilities.
function describeShares([audited, other, total], entry) {
  const rest = (total ?? 1) - audited - other;
  const amounts = [[audited, "a"], [other, "b"], [rest > 1e-3 ? rest : 0, "x"]].filter(([amount]) => amount);
  const text = (amount, name) => (total ? `${counted(amount)} × ${name}` : `${name} ${decimal(amount)}`);
  return amounts.map(([amount, letter]) => text(amount, meaning(letter, entry))).join(", ");
}

function describeControls(entry) {
  const facts = [];
  for (let at = 0; at < entry.controls.length; at += 2) {
    const [against, right, trials, r, p, answer, shares] = data.controls[entry.controls[at]];
    const probe = `probe ${r} of ${trials} on the successor ${data.texts[entry.controls[at + 1]]}, whose p is ${numberAt(p).text}`;
    const said = shares ? describeShares(shares, entry) : meaning(answer, entry);
    const text = `${probe}. The right answer is ${meaning(right, entry)}, and it answered ${said}.`;
    facts.push([`control against “always ${meaning(against, entry)}”`, answer === "-" ? "none was asked" : text]);
  }
  return facts;
}

// A line for each probe, where the letters alone do not say it all.
function describeProbes(entry, runs) {
  const { members } = entry.finding;
  const [shares, thirds] = [new Map(entry.finding.shares), new Map(entry.finding.thirds)];
  if (!members) return [...shares].map(([r, amounts]) => [`probe ${r}`, describeShares(amounts, entry)]);
  const letters = runs.map(({ letter, length }) => letter.repeat(length)).join("");
  return members.map(([name, spans], r) => {
    const said = shares.has(r) ? describeShares(shares.get(r), entry) : (thirds.get(r) ?? meaning(letters[r], entry));
    const where = spans.map(([low, high]) => `from ${decimal(low)} to ${decimal(high)}`).join(" and ");
    return [name, `${said}, which suits ${where ? `p ${where}` : "no p"}`];
  });
}

function factList(facts) {
  const list = element("dl");
  for (const [name, text] of facts) if (text) list.append(element("dt", name), element("dd", text));
  return list;
}

function showEntry(holder, entry, { withHeading }) {
  const { finding } = entry;
  const { estimate, bound, deltaStar } = finding.exact;
  const runs = answerRuns(finding);
  const [hits, visits, needed] = finding.log ?? [];
  const logged = () => `${range(finding.anchor)}, after ${counted(hits)} of ${counted(visits)} logged visits`;
  const samples = finding.shares.reduce((sum, [, [, , total]]) => sum + (total ?? 0), 0);
  const facts = factList([
    [`state ${entry.state}`, entry.stateValues],
    [`state ${entry.next}`, entry.next !== entry.state && entry.nextValues],
    ["reason", finding.reason],
    ["true p", finding.log ? logged() : finding.anchor[0].text],
    ["answers by probe", runs.length && describeAnswers(entry, runs)],
    ["samples", samples && counted(samples)],
    ...describeControls(entry),
    ["they allow", finding.interval && range(finding.interval)],
    ["estimate ◆", estimate && estimate.text + (bound ? `, off by at most ${bound.text}` : "")],
    ["least δ to certify", deltaStar && deltaStar.text],
    ["to decide", needed && `about ${counted(needed)} more visits`],
  ]);
  const heading = element("h3");
  heading.append(badge(finding.verdict), " ", element("code", `(${entry.state}, ${entry.action}, ${entry.next})`));
  const [probes, details] = [describeProbes(entry, runs), element("details")];
  details.append(element("summary", "Each answer"), factList(probes));
  const drawing = element("div");
  holder.replaceChildren(withHeading ? heading : "", drawing, facts, probes.length ? details : "");
  fitDrawing(holder, drawing, () => drawEntry(entry, runs, drawing.clientWidth));
}

// A drawing is made for the width that it has, so that its text keeps its size.
const redrawers = new Map();
addEventListener("resize", () => redrawers.forEach((redraw) => redraw()));

function fitDrawing(holder, drawing, draw) {
  redrawers.set(holder, () => drawing.replaceChildren(...draw()));
  redrawers.get(holder)();
}
