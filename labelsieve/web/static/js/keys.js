// One key per control: typing a `data-key` presses that button, or moves to that field.

/** On a keyboard with no Latin letters, a key counts as the letter in its place. */
function nameOf({ key, code }) {
  if (/^[a-z0-9/]$|^Arrow/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase();
}

/** `currentRow` gives the row whose controls answer, and `walk` takes a step of 1 or -1 rows. */
export function listenToKeys(currentRow, walk) {
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, select")) {
      if (event.key === "Escape") {
        event.preventDefault();
        event.target.blur();
      }
      return;
    }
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
