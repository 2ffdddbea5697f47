// The pass rate at a δ that the reader types.

// As on the command line: 0.1, 1/10 or 10%. Each is the float nearest to the number, as the stored ones are.
function readDelta(typed) {
  const text = typed.replace(/\s/g, "").replace(",", ".");
  const [, over, under] = text.match(/^(\d+)\/(\d+)$/) ?? [];
  if (over) return over / under;
  return /^[\d.]/.test(text) ? Number(text.replace(/%$/, "e-2")) : NaN;
}

// Rounded down, so that 100% means all.
const percent = (count, total) => `${Math.floor((1000 * count) / total) / 10}%`;

function describeRate({ name, total, rates }, delta) {
  const [, sure, possible] = rates.findLast(([start]) => start <= delta);
  const more = possible > sure ? `, and up to ${counted(possible - sure)} more once their controls are asked` : "";
  return `${name}: ${counted(sure)} of ${counted(total)} (${percent(sure, total)})${more}`;
}

function startRates(reading) {
  const [input, output] = [reading.querySelector("input"), reading.querySelector("output")];
  const show = () => {
    const delta = readDelta(input.value);
    const lines = () => data.rates[reading.dataset.rates].map((curve) => describeRate(curve, delta));
    output.textContent = delta >= 0 && delta < 0.5 ? lines().join("\n") : "δ is a number from 0 to below ½, such as 0.1";
  };
  input.addEventListener("input", show);
  addEventListener("pageshow", show);
  show();
}
