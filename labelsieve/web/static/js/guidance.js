// The form's part for a second opinion: a field for each class, and what asking the judge takes.

import { call, write } from "./api.js";
import { inPageWords } from "./forms.js";

const fold = document.getElementById("opinion");
const descriptions = document.getElementById("descriptions");
const budget = fold.querySelector("[name='judge.budget']");
const cost = fold.querySelector("[data-tokens-per-row]");
const button = document.querySelector("#start .primary");
const PLAIN = button.textContent;
const figure = (value) => value.toLocaleString("en");
// By name. What was typed for a class outlasts a slip in choosing the label column.
const fields = new Map([...descriptions.elements].map((input) => [input.name, input.parentElement]));

function fieldFor(className) {
  const name = `class_descriptions{${className}}`;
  if (!fields.has(name)) {
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const field = make("label", { className: "field" });
    field.append(make("bdi", { textContent: className }), make("input", { name, dir: "auto" }));
    fields.set(name, field);
  }
  return fields.get(name);
}

function showCost() {
  if (!budget) return;
  const rows = budget.validity.valid ? Number(budget.value) : 0;
  const each = Number(cost.dataset.tokensPerRow);
  const many = `${figure(rows)} ${rows === 1 ? "row" : "rows"}`;
  cost.classList.toggle("warn", rows > 0);
  cost.querySelector("#sent").textContent = rows ? `The texts of up to ${many} go` : "No row is sent unless you give a number. Texts would go";
  cost.querySelector("#tokens").textContent = rows ? `${figure(Number((rows * each).toPrecision(2)))} tokens` : `${figure(each)} tokens a row`;
  // The number may be folded out of sight by the time the job is started.
  button.textContent = rows ? `${PLAIN}, and send up to ${many} to the judge` : PLAIN;
}

/** Follows the choices that were last saved. */
export async function guide(dataset) {
  if (!fold.open && ![...descriptions.elements].some((input) => input.value)) return;
  const noClasses = document.getElementById("no-classes");
  try {
    const { classes, note, tokens_per_row } = await call("GET", `/datasets/${dataset}/guidance`);
    const list = descriptions.querySelector(".fields");
    const wanted = classes.map(fieldFor);
    // Putting the same fields in again would take the cursor out of the one that is being typed in.
    const same = wanted.length === list.children.length && wanted.every((field, at) => field === list.children[at]);
    if (!same) list.replaceChildren(...wanted);
    descriptions.hidden = !classes.length;
    write(noClasses, inPageWords(note));
    if (cost && tokens_per_row) cost.dataset.tokensPerRow = tokens_per_row;
    showCost();
  } catch (error) {
    write(noClasses, `The classes could not be fetched. ${error.message}`);
  }
}

budget?.addEventListener("input", showCost);
addEventListener("pageshow", showCost);
