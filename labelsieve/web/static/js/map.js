// Selects a region of the map: a drag gives its corners, and a tap or a click its centre.

const LEAST_DRAG = 8; // Pixels. A finger that taps also moves a little.
const AROUND_A_TAP = 0.07;
let map, frame, selection, width, height, pressed, selected;

function place({ clientX, clientY }) {
  const box = frame.getBoundingClientRect();
  return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
}

const isDrag = (event) => Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) >= LEAST_DRAG;

function regionUpTo(event) {
  const [[x0, y0], [x1, y1]] = [place(pressed), place(event)];
  const [dx, dy] = isDrag(event) ? [0, 0] : [AROUND_A_TAP, (AROUND_A_TAP * width) / height];
  const corners = [Math.min(x0, x1) - dx, Math.min(y0, y1) - dy, Math.max(x0, x1) + dx, Math.max(y0, y1) + dy];
  return corners.map((at) => Math.min(Math.max(at, 0), 1));
}

function draw([x0, y0, x1, y1] = [0, 0, 0, 0]) {
  const box = { x: x0 * width, y: y0 * height, width: (x1 - x0) * width, height: (y1 - y0) * height };
  for (const [name, value] of Object.entries(box)) selection.setAttribute(name, value);
}

function select(region) {
  draw((selected = region));
  const address = `${map.dataset.rowsIn}?region=${region.map((at) => at.toFixed(4))}`;
  // A failure is shown by page.js.
  htmx.ajax("GET", address, { source: "#region", target: "#region", swap: "innerHTML" }).catch(() => {});
  history.replaceState({ region }, ""); // Back from the review then finds it as it was left.
}

function listen() {
  [frame, selection] = [".frame", ".selection"].map((name) => map.querySelector(name));
  [width, height] = [frame.width, frame.height].map((length) => length.baseVal.value);
  map.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary) return;
    pressed = event;
    map.setPointerCapture(event.pointerId);
  });
  map.addEventListener("pointermove", (event) => pressed && isDrag(event) && draw(regionUpTo(event)));
  map.addEventListener("pointerup", (event) => {
    if (pressed) select(regionUpTo(event));
    pressed = undefined;
  });
  // The finger was scrolling the page.
  map.addEventListener("pointercancel", () => {
    pressed = undefined;
    draw(selected);
  });
  if (history.state?.region) select(history.state.region);
}

// The map arrives after the page.
function onceDrawn() {
  if (map) return;
  map = document.querySelector("[data-rows-in]");
  if (map) listen();
}

document.addEventListener("htmx:afterSwap", onceDrawn);
onceDrawn();
document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  const awaited = target.querySelector(":scope > .awaited");
  if (awaited && !detail.successful) awaited.textContent = "The map could not be fetched. Load the page again.";
});
