// Sends forms to the API as JSON.

import { call, write } from "./api.js";

/** `a.b` names a key inside `a`, and `a[]` an item of a list. Empty fields are left out. */
export function valuesOf(form) {
  const values = {};
  for (const [name, value] of new FormData(form)) {
    if (value === "") continue;
    const path = name.replace("[]", "").split(".");
    const key = path.pop();
    const owner = path.reduce((outer, part) => (outer[part] ??= {}), values);
    owner[key] = name.endsWith("[]") ? [...(owner[key] ?? []), value] : value;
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
    write(notice, error.message);
    form.append(notice);
    notice.scrollIntoView({ block: "nearest" });
  }
}

/**
 * Carries out a form's `data-api`, such as "POST /v1/jobs". Afterwards it goes to `data-then`,
 * where {id} is the answer's id, or else loads the page again.
 */
export function send(form) {
  const { api, body, then, confirm: question } = form.dataset;
  if (question && !confirm(question)) return;
  submitting(form, async () => {
    const [method, path] = api.split(" ");
    const answer = await call(method, path, body ? JSON.parse(body) : valuesOf(form));
    if (then) location.assign(then.replace("{id}", answer?.id));
    else location.reload();
  });
}
