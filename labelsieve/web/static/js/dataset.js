// The preview: marks and saves the chosen columns and options, and reads the file again.

import { call } from "./api.js";
import { submitting, valuesOf } from "./forms.js";

const start = document.getElementById("start");
const reread = document.getElementById("reread");
const { dataset } = reread.dataset;
let saving = Promise.resolve();

function follow() {
  const { mapping = {}, method } = valuesOf(start);
  for (const options of start.querySelectorAll("[data-method]")) {
    options.disabled = options.dataset.method !== method.name;
  }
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
  follow();
  // One at a time, so that the last stands. A value that is refused is explained on starting.
  const save = () => call("PUT", `/v1/datasets/${dataset}/choices`, valuesOf(start));
  saving = saving.then(save).catch(() => {});
});
// A browser cannot point at a wrong value while it is folded away.
start.addEventListener("invalid", (event) => (event.target.closest("details").open = true), true);
addEventListener("pageshow", follow);

reread.addEventListener("submit", (event) => {
  event.preventDefault();
  submitting(reread, async () => {
    await saving; // The new reading starts from the saved columns and options.
    const { id } = await call("POST", `/v1/datasets/${dataset}/reread?replace=true`, valuesOf(reread));
    location.replace(`/datasets/${id}?read_from=${dataset}`);
  });
});
