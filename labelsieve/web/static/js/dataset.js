// The preview: marks and saves the chosen columns and options, and reads the file again.

import { call } from "./api.js";
import { submitting, valuesOf } from "./forms.js";
import { guide } from "./guidance.js";

const start = document.getElementById("start");
const reread = document.getElementById("reread");
const { dataset } = reread.dataset;
const label = start.elements["mapping.label"];
let saving = Promise.resolve();

function follow() {
  const { mapping = {}, method } = valuesOf(start);
  for (const options of start.querySelectorAll("[data-method]")) {
    options.disabled = options.dataset.method !== method.name;
  }
  const texts = [...start.elements["mapping.text[]"]];
  const last = texts.findLastIndex((select) => select.value);
  texts.slice(1).forEach((select, before) => (select.closest(".further").hidden = before > Math.max(last, 0)));
  // Without a label the server would guess, perhaps the very crowd that has just been unticked.
  label.required = !mapping.votes;
  label.options[0].text = mapping.votes ? "None: the votes give it" : "Choose…";
  for (const heading of document.querySelectorAll("[data-column]")) {
    const roles = Object.entries(mapping).filter(
      ([role, columns]) => role !== "task" && [columns].flat().includes(heading.dataset.column),
    );
    heading.querySelector(".badge").textContent = roles.map(([role]) => role).join(", ");
  }
}

start.addEventListener("change", (event) => {
  // What was guessed about one column says nothing about another.
  if (event.target.name === "mapping.label") start.elements["mapping.task"].value = "";
  // The consensus must not be written over one of the ratings.
  const { votes = [] } = valuesOf(start).mapping ?? {};
  if (event.target.name === "mapping.votes[]" && votes.length > 1 && votes.includes(label.value)) label.value = "";
  follow();
  // One at a time, so that the last stands. A value that is refused is explained on starting.
  // The judge is not remembered: each job must ask for rows to be sent.
  const save = () => call("PUT", `/v1/datasets/${dataset}/choices`, { ...valuesOf(start), judge: undefined });
  saving = saving.then(save).catch(() => {}).then(() => guide(dataset));
});
document.getElementById("opinion").addEventListener("toggle", () => (saving = saving.then(() => guide(dataset))));
// A browser cannot point at a wrong value while it is folded away.
start.addEventListener("invalid", ({ target }) => target.closest("details")?.toggleAttribute("open", true), true);
addEventListener("pageshow", follow);

reread.addEventListener("submit", (event) => {
  event.preventDefault();
  submitting(reread, async () => {
    await saving; // The new reading starts from the saved columns and options.
    const { id } = await call("POST", `/v1/datasets/${dataset}/reread?replace=true`, valuesOf(reread));
    location.replace(`/datasets/${id}?read_from=${dataset}`);
  });
});
