// Pointing at the map.

function stateAt(event) {
  const map = byId("map");
  const { box, limits } = data.map.frames[Number(map.currentSrc !== map.src)];
  const image = map.getBoundingClientRect();
  const shares = [(event.clientX - image.left) / image.width, (event.clientY - image.top) / image.height];
  const within = shares.map((share, side) => (share - box[side]) / (box[side + 2] - box[side]));
  if (within.some((share) => share < 0 || share > 1)) return null;
  const [x, y] = within.map((share, side) => limits[side] + share * (limits[side + 2] - limits[side]));
  // However small a state is drawn, a few pixels around it can be hit.
  const pixel = (limits[2] - limits[0]) / ((box[2] - box[0]) * image.width);
  let [nearest, least] = [null, Math.max(data.map.reach, 4 * pixel)];
  data.map.places.forEach(([across, down], state) => {
    const distance = Math.hypot(data.map.byRow ? 0 : across - x, down - y);
    if (distance < least) [nearest, least] = [state, distance];
  });
  return nearest;
}

function startMap() {
  const [map, tip] = [byId("map"), byId("tip")];
  const nameOf = (state) => data.texts[data.map.states[state]];
  const hideTip = () => {
    tip.hidden = true;
  };
  map.addEventListener("pointermove", (event) => {
    const state = event.pointerType === "touch" ? null : stateAt(event);
    tip.hidden = state === null;
    map.classList.toggle("pointing", state !== null);
    if (state === null) return;
    const values = data.texts[data.map.values[state]];
    tip.textContent = `${nameOf(state)}${values ? ` (${values})` : ""}: ε = ${decimal(data.map.errors[state])}`;
    const left = Math.min(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth - 4);
    Object.assign(tip.style, { left: `${Math.max(0, left)}px`, top: `${event.clientY + 14}px` });
  });
  map.addEventListener("pointerleave", hideTip);
  for (const event of ["scroll", "blur", "resize"]) addEventListener(event, hideTip);
  map.addEventListener("click", (event) => {
    const state = stateAt(event);
    if (state === null) return;
    chooseState(nameOf(state));
    hideTip();
  });
  // The page has moved by the second click of a double one, which would hit whatever is there now.
  let lastTarget = null;
  addEventListener("click", (event) => {
    if (event.detail === 1) lastTarget = event.target;
    else if (event.detail > 1 && (lastTarget === map || lastTarget?.dataset.state)) {
      event.preventDefault();
      event.stopPropagation();
    }
  }, true);
}
