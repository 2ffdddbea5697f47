// The table of entries. All that it shows follows from `view`, which the browser's history keeps.

const PAGE_SIZE = 15;
const NO_FILTERS = { state: "", action: "", next: "", filter: "", verdict: "", uncertain: false };
const collator = new Intl.Collator("en", { numeric: true });

const view = { ...NO_FILTERS, key: null, direction: 1, page: 0, picked: null };
let selected = [];

const valueOf = (entry, key) => entry[key] ?? entry.finding[key];
const settingOf = (control) => (control.type === "checkbox" ? "checked" : "value");

function compare(first, second) {
  const [one, two] = [valueOf(first, view.key), valueOf(second, view.key)];
  // Blanks come last in either direction.
  if (one === null || two === null) return (one === null) - (two === null);
  return view.direction * (typeof one === "string" ? collator.compare(one, two) : one - two);
}

// A whole name, or values of variables such as "x=1, y=2".
function exactly(typed) {
  const text = typed.normalize();
  if (!text.trim()) return () => true;
  const terms = text.trim().replace(/\s*=\s*/g, "=").split(/\s*,\s*|\s+/).filter(Boolean);
  const hasValues = (values) => terms.length > 0 && terms.every((term) => term.includes("=") && values.split(", ").includes(term));
  // A text box cannot hold a line break.
  return (name, values = "") => [text, text.trim()].includes(name.normalize().replace(/[\r\n]/g, "")) || hasValues(values);
}

// Each word must be in one of the names. A number must not be part of a longer one.
function containing(typed) {
  const words = typed.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  const has = (names, word) => (/^\d+$/.test(word) ? names.split(/\D+/).includes(word) : names.includes(word));
  return ({ state, action, next }) => words.every((word) => has(`${state} ${action} ${next}`.normalize().toLowerCase(), word));
}

function selectRows() {
  const [isState, isAction, isNext] = [view.state, view.action, view.next].map(exactly);
  const hasWords = containing(view.filter);
  selected = entries.slice(0, data.audited).filter((entry) => {
    const { verdict, log, p } = entry.finding;
    if ((view.verdict && verdict !== view.verdict) || (view.uncertain && !log && (p === 0 || p === 1))) return false;
    return isState(entry.state, entry.stateValues) && isAction(entry.action) && isNext(entry.next, entry.nextValues) && hasWords(entry);
  });
  if (view.key) selected.sort(compare);
}

function showControls() {
  for (const id in NO_FILTERS) {
    const setting = settingOf(byId(id));
    // Writing to a box while someone types in it would move their cursor.
    if (byId(id)[setting] !== view[id]) byId(id)[setting] = view[id];
  }
  for (const heading of byId("table").tHead.rows[0].cells) {
    heading.ariaSort = heading.dataset.key !== view.key ? null : view.direction > 0 ? "ascending" : "descending";
  }
}

function showPage() {
  view.page = Math.max(0, Math.min(view.page, Math.ceil(selected.length / PAGE_SIZE) - 1));
  const first = view.page * PAGE_SIZE;
  const shown = selected.slice(first, first + PAGE_SIZE);
  byId("table").tBodies[0].replaceChildren(...shown.map(tableRow));
  const span = `${counted(first + 1)}–${counted(first + shown.length)} of ${counted(selected.length)}`;
  byId("count").textContent = shown.length ? span : "no entry matches";
  byId("earlier").disabled = view.page === 0;
  byId("later").disabled = first + PAGE_SIZE >= selected.length;
}

function showPicked() {
  const entry = entries[view.picked];
  for (const row of byId("table").tBodies[0].rows) row.ariaCurrent = Number(row.dataset.index) === view.picked ? "true" : null;
  // The page would move under the pointer if it grew shorter while scrolled to its end.
  byId("slot").style.minHeight = `${byId("slot").offsetHeight}px`;
  if (entry) showEntry(byId("picked"), entry, { withHeading: true });
  else byId("picked").replaceChildren(invitation);
  offerPicked();
}

// Where the picked entry is out of sight below the table, a link leads to it.
function offerPicked() {
  const [card, table] = [byId("picked"), byId("table")].map((part) => part.getBoundingClientRect());
  byId("onward").hidden = !entries[view.picked] || card.top < innerHeight - 60 || table.top > innerHeight;
}

function nameCell(name, values) {
  const cell = element("td", name.length > 60 ? `${name.slice(0, 59)}…` : name);
  // A number says nothing to a reader.
  if (values && /^\d+(_end)?$/.test(name)) cell.append(" ", element("small", `(${values})`));
  return cell;
}

function tableRow(entry) {
  const row = Object.assign(element("tr"), { tabIndex: 0 });
  const verdict = element("td");
  verdict.append(badge(entry.finding.verdict));
  row.append(nameCell(entry.state, entry.stateValues), nameCell(entry.action), nameCell(entry.next, entry.nextValues), verdict);
  for (const heading of [...byId("table").tHead.rows[0].cells].slice(4)) {
    row.appendChild(element("td", decimal(entry.finding[heading.dataset.key]))).dataset.name = heading.textContent;
  }
  row.dataset.index = entry.index;
  row.addEventListener("click", () => {
    view.picked = entry.index;
    showPicked();
    remember();
  });
  row.addEventListener("keydown", (event) => {
    const pick = () => row.click();
    const step = (other) => () => other?.focus();
    const act = { Enter: pick, " ": pick, ArrowDown: step(row.nextSibling), ArrowUp: step(row.previousSibling) }[event.key];
    if (!act) return;
    event.preventDefault();
    act();
  });
  return row;
}

const remember = () => history.replaceState(view, "");

function change(settings) {
  Object.assign(view, settings);
  selectRows();
  if (!selected.includes(entries[view.picked])) view.picked = null;
  showControls();
  showPage();
  showPicked();
  remember();
}

// It is a step in the history, so that Back returns to the filters and the place before it.
function chooseState(name) {
  history.pushState(view, "");
  change({ ...NO_FILTERS, state: name.replace(/[\r\n]/g, ""), page: 0 });
  byId("entries").scrollIntoView();
}

let invitation;

function startTable() {
  invitation = byId("picked").firstElementChild;
  for (const id in NO_FILTERS) byId(id).addEventListener("input", () => change({ [id]: byId(id)[settingOf(byId(id))], page: 0 }));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => change({ ...NO_FILTERS, page: 0 }));
  byId("earlier").addEventListener("click", () => change({ page: view.page - 1 }));
  byId("later").addEventListener("click", () => change({ page: view.page + 1 }));
  // The link can appear under the second click of a double one.
  byId("onward").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  for (const heading of byId("table").tHead.rows[0].cells) {
    const { key } = heading.dataset;
    heading.addEventListener("click", () => change({ key, direction: view.key === key ? -view.direction : 1, page: 0 }));
  }
  for (const link of document.querySelectorAll("[data-state]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      chooseState(data.texts[link.dataset.state]);
      byId("state").focus({ preventScroll: true });
    });
  }
  addEventListener("scroll", offerPicked);
  addEventListener("resize", () => {
    byId("slot").style.minHeight = "";
    offerPicked();
  });
  // A link within the page makes an entry in the history that has no view yet.
  for (const event of ["pageshow", "popstate"]) addEventListener(event, () => change(history.state));
  change(history.state);
}
