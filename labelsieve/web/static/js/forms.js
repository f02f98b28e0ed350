// Sends forms to the API as JSON.

import { call, write } from "./api.js";

const PHRASES = JSON.parse(document.querySelector("[name=field-phrases]").content);

/** Calls the API's options as the page's fields are called. */
export const inPageWords = (message) =>
  PHRASES.reduce((text, [phrase, shown]) => text.replaceAll(phrase, shown), message);

/**
 * `a.b` names a key inside `a`, `a[]` an item of a list, and `a{any text}` a key that a user made.
 * Empty fields are left out.
 */
export function valuesOf(form) {
  const values = {};
  for (const [name, value] of new FormData(form)) {
    if (value === "") continue;
    const [, dotted, isList, own] = /^([^[{]*)(\[\])?(?:\{(.*)\})?$/s.exec(name);
    const path = dotted.split(".");
    const key = own ?? path.pop();
    const owner = path.reduce((outer, part) => (outer[part] ??= Object.create(null)), values);
    owner[key] = isList ? [...(owner[key] ?? []), value] : value;
  }
  return values;
}

/** Runs `work` once however often the form is sent, and shows its error under the form. */
export async function submitting(form, work) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  form.querySelector(":scope > [role=alert]")?.remove();
  try {
    await work();
  } catch (error) {
    form.ariaBusy = "false";
    const notice = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
    write(notice, inPageWords(error.message));
    form.append(notice);
    notice.scrollIntoView({ block: "nearest" });
  }
}

/**
 * Carries out a form's `data-api`, such as "POST /v1/jobs", where {name} is that field's value.
 * First it asks `data-confirm`, or the question that `data-confirm-from` gives. Afterwards it goes
 * to `data-then`, where {id} is the answer's id, or else loads the page again.
 */
export function send(form) {
  const { api, body, then, confirm: fixed, confirmFrom } = form.dataset;
  submitting(form, async () => {
    const question = confirmFrom ? await questionAt(confirmFrom) : fixed;
    if (question && !confirm(question)) {
      form.ariaBusy = "false";
      return;
    }
    const values = body ? JSON.parse(body) : valuesOf(form);
    const [method, path] = api.split(" ");
    const filled = path.replace(/\{(\w+)\}/g, (_, name) => {
      const value = values[name];
      delete values[name];
      return value;
    });
    const answer = await call(method, filled, values);
    if (then) location.assign(then.replace("{id}", answer?.id));
    else location.reload();
  });
}

async function questionAt(path) {
  const question = await call("GET", path);
  // Once a sign-in has ended, the answer is the page that asks for a key.
  if (typeof question !== "string") throw new Error("You are signed out. Load the page again.");
  return question;
}
