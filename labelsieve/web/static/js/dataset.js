// The preview: marks the chosen columns, shows one method's options, and reads the file again.

import { call } from "./api.js";
import { submitting, valuesOf } from "./forms.js";

const start = document.getElementById("start");
const reread = document.getElementById("reread");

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
});
// A browser cannot point at a wrong value while it is folded away.
start.addEventListener("invalid", (event) => (event.target.closest("details").open = true), true);
addEventListener("pageshow", follow);

reread.addEventListener("submit", (event) => {
  event.preventDefault();
  submitting(reread, async () => {
    const { dataset } = reread.dataset;
    const reading = valuesOf(reread);
    const { id } = await call("POST", `/v1/datasets/${dataset}/reread`, reading);
    if (await isUntouched(dataset)) await call("DELETE", `/v1/datasets/${dataset}`);
    location.replace(`/datasets/${id}?${new URLSearchParams(reading)}`);
  });
});

/** Asked only now, because a colleague may have started on the dataset since the page loaded. */
async function isUntouched(dataset) {
  const jobs = await call("GET", `/v1/jobs?dataset_id=${dataset}&limit=1`);
  return !jobs.data.length;
}
