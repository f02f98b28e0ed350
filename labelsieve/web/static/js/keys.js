// One key per control: typing a `data-key` presses that button, or moves to that field.

/** On a keyboard with no Latin letters, a key counts as the letter in its place. */
function nameOf({ key, code }) {
  if (/^[a-z0-9/]$|^Arrow/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase();
}

/** Escape hands the keys back to the rows, and so does Enter in a field that decides nothing. */
function leaveOn(event) {
  const entered = event.key === "Enter" && !event.isComposing && event.target.matches(":not(.other) > input");
  if (!entered && event.key !== "Escape") return;
  event.preventDefault();
  event.target.blur();
}

/** `currentRow` gives the row whose controls answer, and `walk` takes a step of 1 or -1 rows. */
export function listenToKeys(currentRow, walk) {
  // A list that was used with the mouse would otherwise take the next A for "All rows".
  document.addEventListener("change", ({ target }) => {
    if (target.matches("select") && "pointedAt" in target.dataset) target.blur();
  });
  document.addEventListener("pointerdown", ({ target }) => {
    if (target.matches("select")) target.dataset.pointedAt = "";
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) return leaveOn(event);
    const name = nameOf(event);
    const step = { arrowdown: 1, arrowup: -1 }[name];
    if (step && walk(step)) return event.preventDefault();
    const control = [...document.querySelectorAll(`[data-key="${name}"]`)].find((each) =>
      [null, currentRow()].includes(each.closest("[data-row]")),
    );
    if (!control) return;
    event.preventDefault();
    // A key that is held down must not decide on rows that nobody has read.
    if (event.repeat) return;
    if (control.matches("input")) control.focus();
    else control.click();
  });
}
