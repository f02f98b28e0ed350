// Decides on rows: one at a time, in the table, in bulk and in the audit.
// A row's `data-here` is an address that shows it, and `data-seen` names the decision shown on it.
// One that is shown alone also has `data-next`.

import { call, exchange, showTrouble, write } from "./api.js";
import { listenToKeys } from "./keys.js";

const { job, dataset, column } = document.getElementById("toolbar").dataset;
const [undoButton, said, by] = ["undo", "said", "by"].map((id) => document.getElementById(id));
const DONE = { keep: "Kept", relabel: "Relabelled", drop: "Dropped" };
const IN_TABLE = /\/(table|issues|twins|test-rows)$/.test(location.pathname);
const CHANGES = `changes ${document.body.dataset.viewer} ${job}`;
const MOST_CHANGES = 500;

// What can be undone, oldest first. It lasts as long as the tab, whichever of the job's pages it shows.
const changes = JSON.parse(sessionStorage.getItem(CHANGES) ?? "[]");
const visited = []; // Addresses of the rows that were shown alone, under the filter `visitedUnder`.
let visitedUnder;
let queue = Promise.resolve();

const tableRows = () => [...document.querySelectorAll("li[data-row]")];
const rowAlone = () => document.querySelector("article[data-row]");
const currentRow = () => rowAlone() ?? document.querySelector("li.current");
const filterAddress = () => document.getElementById("rows").dataset.here;

// A row that is shown alone is not there yet when a key is typed ahead, so nobody has read it.
const keys = listenToKeys(currentRow, walk, (name) => IN_TABLE || name === "u" || name === "l");

/** Requests go in the order of their keys, so an undo never overtakes its decision. */
function inTurn(element, work) {
  if (element?.ariaBusy === "true") return;
  if (element) element.ariaBusy = "true";
  keys.pause();
  queue = queue.then(async () => {
    let succeeded = false;
    try {
      await work();
      succeeded = true;
    } catch (error) {
      if (error) showTrouble(error.message); // htmx rejects with nothing.
    }
    if (element) element.ariaBusy = "false";
    keys.resume(succeeded);
  });
}

/** Replaces the element with this id, and all that counts rows, by those at the address. */
async function show(address, id = "rows") {
  if (!document.getElementById(id)) return; // The filter has changed, and hides that row now.
  const selectOOB = id === "rows" || !document.getElementById("news") ? undefined : "#counts,#news";
  await htmx.ajax("GET", address, { source: `#${id}`, target: `#${id}`, select: `#${id}`, selectOOB });
  // A screen reader then reads the new row, and a short window shows its top.
  const alone = rowAlone();
  alone?.focus({ preventScroll: true });
  if (alone?.getBoundingClientRect().top < 0) alone.scrollIntoView();
}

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

async function refresh({ id, dataset: { here } }) {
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
  undoButton.title = changes.length ? `Undo: ${changes.at(-1).words}` : "";
  sessionStorage.setItem(CHANGES, JSON.stringify(changes.slice(-MOST_CHANGES)));
}

function note(change, words, row) {
  changes.push({ change, words, row: row?.dataset.row, here: row?.dataset.here, filter: filterAddress() });
}

/** The warning stays on the row until the row is saved. After a clash, the row is shown anew. */
async function saving(row, request, force) {
  row.querySelector(".unsaved")?.remove();
  try {
    return await request();
  } catch (error) {
    error.message = error.message.replace(" (`beyond_scale`)", ""); // Here it is a button.
    if (error.code === "decision_changed") await refresh(row);
    const shown = document.querySelector(`[data-row="${row.dataset.row}"]`);
    const notice = Object.assign(document.createElement("p"), { className: "notice bad unsaved" });
    write(notice, `Not saved. ${error.message}`);
    if (error.code === "score_beyond_scale") {
      const button = Object.assign(document.createElement("button"), { textContent: "Save it anyway" });
      button.addEventListener("click", force);
      notice.append(button);
    }
    shown?.append(notice);
    notice.scrollIntoView({ block: "nearest" });
    // The label is about to be typed again, and its letters must not be taken for shortcuts.
    const field = shown?.querySelector(".other input:valid");
    field?.focus();
    field?.select();
    throw error;
  }
}

function decide(row, action, label, beyond_scale) {
  const { row: number, next } = row.dataset;
  inTurn(row, async () => {
    const body = { action, label, column, beyond_scale, expected: row.dataset.seen, by: by.value.trim() || undefined };
    const put = () => call("PUT", `/v1/datasets/${dataset}/decisions/${number}`, body);
    const decision = await saving(row, put, () => decide(row, action, label, true));
    row.dataset.seen = decision.change_id;
    const words = `${DONE[action]} row ${number}`;
    note(decision.change_id, words, row);
    const as = label === undefined ? "" : ` as \u2068${[decision.label].flat().join(", ") || "no class"}\u2069`;
    const instead = decision.replaced ? `, in place of the decision by \u2068${decision.replaced.by}\u2069` : "";
    tell(`${words}${as}${instead}.`);
    if (next) return moveOn(row);
    if (row.isConnected) {
      makeCurrent(row);
      walk(1);
    }
    await refresh(row);
  });
}

function decideAll(button) {
  const { action, confirm: question } = button.dataset;
  if (question && !confirm(question)) return;
  const bulk = button.closest("[data-bulk]");
  inTurn(bulk, async () => {
    const { id, rows, left } = await call("POST", bulk.dataset.bulk, { action, by: by.value.trim() || undefined });
    const words = `${DONE[action]} ${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
    if (rows) note(id, words);
    tell([`${words}.`, ...left.map((each) => `${each.rows.toLocaleString("en")} passed over. ${each.message}`)].join(" "));
    await show(filterAddress());
  });
}

function merge(button) {
  const { merge: merged, into } = button.dataset;
  inTurn(button.closest(".twins"), async () => {
    const body = { merged, into, column, by: by.value.trim() || undefined };
    const { change_id } = await call("POST", `/v1/datasets/${dataset}/merges`, body);
    const words = `Merged \u2068${merged}\u2069 into \u2068${into}\u2069`;
    note(change_id, words);
    tell(`${words}.`);
    await show(filterAddress());
  });
}

/** Undoes one change, whoever made it and whenever. */
function takeBack(button) {
  const { undo: change } = button.dataset;
  inTurn(button, async () => {
    await call("DELETE", `/v1/datasets/${dataset}/changes/${change}`);
    changes.splice(0, Infinity, ...changes.filter((each) => each.change !== change));
    tell("Undone.");
    await show(filterAddress());
  });
}

function withdraw(row) {
  const { row: number } = row.dataset;
  inTurn(row, async () => {
    const query = new URLSearchParams({ column, expected: row.dataset.seen });
    const { headers } = await saving(row, () => exchange("DELETE", `/v1/datasets/${dataset}/decisions/${number}?${query}`));
    row.dataset.seen = "none";
    if (headers.has("Change-Id")) note(headers.get("Change-Id"), `Cleared row ${number}`, row);
    tell(`Row ${number} is undecided again.`);
    await refresh(row);
  });
}

/** Shows the row of a change that was undone, under the filter that is set now. */
async function showAgain({ row, here, filter }) {
  const listed = document.getElementById(`row-${row}`);
  if (listed) {
    makeCurrent(listed);
    return refresh(listed);
  }
  if (row === undefined || IN_TABLE) return show(filterAddress());
  if (visited.at(-1) === here) visited.pop();
  const address = new URL(filterAddress(), location);
  address.searchParams.set("row", row);
  return show(filter === filterAddress() ? here : address.pathname + address.search);
}

function undo() {
  // Whatever is decided now would be decided on a row that is about to go.
  inTurn(document.querySelector("article[data-row]:not([aria-busy=true])"), async () => {
    if (!changes.length) return;
    await call("DELETE", `/v1/datasets/${dataset}/changes/${changes.at(-1).change}`);
    const undone = changes.pop();
    tell(`Undone: ${undone.words}.`);
    await showAgain(undone);
  });
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest("[data-row]");
  const button = target.closest("button");
  const { action, label, move, into, undo: change, withdraw: clears } = button?.dataset ?? {};
  if (action && row) decide(row, action, label && JSON.parse(label));
  else if (action) decideAll(button);
  else if (into !== undefined) merge(button);
  else if (change) takeBack(button);
  else if (clears !== undefined) withdraw(row);
  else if (move === "on") inTurn(row, () => moveOn(row));
  else if (move === "back") inTurn(row, () => show(visited.pop() ?? row.dataset.back));
  else if (row?.matches("li")) makeCurrent(row, { focus: false });
});

/** Ticks or unticks the one class that the typed letters can mean. */
function toggle(field, boxes) {
  const letters = field.value.trim().toLowerCase();
  const fits = [(name) => name === letters, (name) => name.startsWith(letters), (name) => name.includes(letters)];
  const meant = fits.map((fit) => boxes.filter((box) => fit(box.value.toLowerCase()))).find((each) => each.length) ?? [];
  if (meant.length !== 1) {
    field.select();
    return tell(`${meant.length ? "Several classes fit" : "No class fits"} “${field.value}”. Nothing is saved yet.`);
  }
  meant[0].click();
  field.value = "";
  tell(`${meant[0].checked ? "Added" : "Removed"} \u2068${meant[0].value}\u2069. Enter saves the row.`);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches(".other, [data-set]")) return;
  event.preventDefault();
  const row = form.closest("[data-row]");
  if (form.matches(".other")) return decide(row, "relabel", form.elements[0].value);
  const boxes = [...form.querySelectorAll("[name=class]")];
  const typed = form.querySelector("[data-toggle]");
  if (typed?.value.trim()) return toggle(typed, boxes);
  // A row that has no label cannot keep it: ticking nothing then gives it no class.
  const asGiven = row.querySelector("[data-action=keep]") && boxes.every((box) => box.checked === box.hasAttribute("data-given"));
  if (asGiven) decide(row, "keep");
  else decide(row, "relabel", boxes.filter((box) => box.checked).map((box) => box.value));
});

// Only Save keeps the ticks, so once one has changed no other button may look like the way on.
document.addEventListener("change", ({ target }) => {
  const form = target.closest("[data-set]");
  if (!form || target.type !== "checkbox") return;
  form.closest("[data-row]").querySelector(".primary")?.classList.remove("primary");
  form.querySelector("button").classList.add("primary");
});

function onNewRows() {
  if (!currentRow()) makeCurrent(tableRows()[0], { focus: false });
  if (visitedUnder !== filterAddress()) visited.length = 0;
  visitedUnder = filterAddress();
  const back = document.querySelector("[data-move=back]");
  if (back) back.disabled = !visited.length && !rowAlone().dataset.back;
}

if (undoButton) {
  undoButton.addEventListener("click", undo);
  by.value = localStorage.getItem("by") ?? "";
  by.addEventListener("input", () => localStorage.setItem("by", by.value));
  tell("");
  // Another reviewer may then be given the row at once. If this is lost, the hold runs out.
  addEventListener("pagehide", () => {
    const row = rowAlone()?.dataset.row;
    if (row) fetch(`/jobs/${job}/review?row=${row}`, { method: "DELETE", keepalive: true }).catch(() => {});
  });
}
document.addEventListener("htmx:afterSettle", onNewRows);
onNewRows();
