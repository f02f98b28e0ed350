// Offers the columns of the test set that is chosen.

const form = document.getElementById("ask");

function offerColumns() {
  const columns = JSON.parse(form.dataset.columns)[form.elements.test_dataset_id.value];
  const last = JSON.parse(form.dataset.last);
  const isLast = last.test_dataset_id === form.elements.test_dataset_id.value;
  const chosen = isLast ? [last.test_label, ...(last.test_text ?? [])] : [];
  const fields = form.querySelector("fieldset");
  fields.disabled = !columns;
  [...fields.elements].forEach((select, index) => {
    const options = (columns ?? []).map((name) => new Option(name, name, false, name === chosen[index]));
    select.replaceChildren(select.options[0], ...options);
  });
}

form?.elements.test_dataset_id.addEventListener("change", offerColumns);
if (form) addEventListener("pageshow", offerColumns);
