// Decides on rows: one at a time, in the table, in bulk and in the audit.
// A row's `data-here` is an address that shows it. One that is shown alone also has `data-next`.

import { call, showTrouble } from "./api.js";
import { listenToKeys } from "./keys.js";

const { dataset, column } = document.getElementById("toolbar").dataset;
const [undoButton, said, by] = ["undo", "said", "by"].map((id) => document.getElementById(id));
const DONE = { keep: "Kept", relabel: "Relabelled", drop: "Dropped" };

const changes = []; // What can be undone, oldest first.
const visited = []; // Addresses of the rows that were shown alone.
let queue = Promise.resolve();

/** Requests go in the order of their keys, so an undo never overtakes its decision. */
function inTurn(element, work) {
  if (element?.ariaBusy === "true") return;
  if (element) element.ariaBusy = "true";
  queue = queue
    .then(work)
    .catch((error) => error && showTrouble(error.message)) // htmx rejects with nothing.
    .finally(() => element && (element.ariaBusy = "false"));
}

/** Replaces the element with this id, and the counts, by those at the address. */
async function show(address, id = "rows") {
  if (!document.getElementById(id)) return; // The filter has changed, and hides that row now.
  const selectOOB = id === "rows" ? undefined : "#counts";
  await htmx.ajax("GET", address, { source: `#${id}`, target: `#${id}`, select: `#${id}`, selectOOB });
  // A screen reader then reads the new row, and a short window shows its top.
  const alone = document.querySelector("article[data-row]");
  alone?.focus({ preventScroll: true });
  if (alone?.getBoundingClientRect().top < 0) alone.scrollIntoView();
}

const tableRows = () => [...document.querySelectorAll("li[data-row]")];
const currentRow = () => document.querySelector("article[data-row], li.current");

function makeCurrent(row, { focus = true } = {}) {
  if (!row) return;
  document.querySelector("li.current")?.classList.remove("current");
  row.classList.add("current");
  if (!focus) return;
  row.focus({ preventScroll: true });
  row.scrollIntoView({ block: "nearest" });
}

function walk(step) {
  const rows = tableRows();
  makeCurrent(rows[rows.indexOf(currentRow()) + step]);
  return rows.length > 0;
}

async function refresh({ here, id }) {
  const wasCurrent = id && currentRow()?.id === id;
  await show(here, id || "rows");
  if (wasCurrent) makeCurrent(document.getElementById(id));
}

async function moveOn(row) {
  visited.push(row.dataset.here);
  await show(row.dataset.next);
}

function tell(words) {
  said.textContent = words;
  undoButton.disabled = !changes.length;
}

function decide(row, action, label) {
  if (row.ariaBusy === "true") return;
  const { row: number, here, next } = row.dataset;
  inTurn(row, async () => {
    const body = { action, label, column, by: by.value.trim() || undefined };
    const decision = await call("PUT", `/v1/datasets/${dataset}/decisions/${number}`, body);
    const words = `${DONE[action]} row ${number}${label === undefined ? "" : ` as \u2068${decision.label}\u2069`}`;
    changes.push({ change: decision.change_id, words, here, id: row.id, seen: visited.length });
    tell(`${words}.`);
    await (next ? moveOn(row) : refresh({ here, id: row.id }));
  });
  if (!next) {
    makeCurrent(row);
    walk(1);
  }
}

function decideAll(button) {
  const { action, confirm: question } = button.dataset;
  if (question && !confirm(question)) return;
  const bulk = button.closest("[data-bulk]");
  const { here } = document.getElementById("rows").dataset;
  inTurn(bulk, async () => {
    const { id, rows } = await call("POST", bulk.dataset.bulk, { action, by: by.value.trim() || undefined });
    const words = `${DONE[action]} ${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
    if (rows) changes.push({ change: id, words, seen: visited.length });
    tell(`${words}.`);
    await show(here);
  });
}

function withdraw(row) {
  inTurn(row, async () => {
    await call("DELETE", `/v1/datasets/${dataset}/decisions/${row.dataset.row}?${new URLSearchParams({ column })}`);
    tell(`Row ${row.dataset.row} is undecided again.`);
    await refresh({ here: row.dataset.here, id: row.id });
  });
}

function undo() {
  // Whatever is decided now would be decided on a row that is about to go.
  inTurn(document.querySelector("article[data-row]:not([aria-busy=true])"), async () => {
    if (!changes.length) return;
    const { change, words, here, id, seen } = changes.at(-1);
    await call("DELETE", `/v1/datasets/${dataset}/changes/${change}`);
    changes.pop();
    visited.splice(seen);
    tell(`Undone: ${words}.`);
    await refresh({ here: here ?? document.getElementById("rows").dataset.here, id });
    if (id) makeCurrent(document.getElementById(id));
  });
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-row]");
  const { action, label, move, withdraw: clears } = target.closest("button")?.dataset ?? {};
  if (action && row) decide(row, action, label);
  else if (action) decideAll(target.closest("button"));
  else if (clears !== undefined) withdraw(row);
  else if (move === "on") inTurn(row, () => moveOn(row));
  else if (move === "back" && visited.length) inTurn(row, () => show(visited.pop()));
  else if (row?.matches("li")) makeCurrent(row, { focus: false });
});

document.addEventListener("submit", (event) => {
  if (!event.target.matches(".other")) return;
  event.preventDefault();
  decide(event.target.closest("[data-row]"), "relabel", event.target.elements[0].value);
});

function startAtTop() {
  if (!currentRow()) makeCurrent(tableRows()[0], { focus: false });
}

if (undoButton) {
  undoButton.addEventListener("click", undo);
  by.value = localStorage.getItem("by") ?? "";
  by.addEventListener("input", () => localStorage.setItem("by", by.value));
}
document.addEventListener("htmx:afterSettle", startAtTop);
startAtTop();
listenToKeys(currentRow, walk);
