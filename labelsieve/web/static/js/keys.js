// One key per control: typing a `data-key` presses that button, or moves to that field.

const TYPED_IN = "input:not([type=checkbox])";
const DECIDING = ".other input, [data-toggle]";

/** On a keyboard with no Latin letters, a key counts as the letter in its place. */
function nameOf({ key, code }) {
  if (/^[a-z0-9/]$|^Arrow|^Enter$/i.test(key)) return key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase();
}

/** Escape hands the keys back to the rows, and so does Enter in a field that decides nothing. */
function leaveOn(event) {
  const entered = event.key === "Enter" && !event.isComposing && !event.target.matches(`${DECIDING}, select`);
  if (!entered && event.key !== "Escape") return;
  event.preventDefault();
  event.target.blur();
}

/** Does to a field what a key would have done, had it not been kept waiting. */
function typeInto(field, { key }) {
  if (key === "Enter" && field.matches(DECIDING)) return field.form.requestSubmit();
  if (key === "Enter" || key === "Escape") return field.blur();
  if (key === "Backspace") field.value = field.value.slice(0, -1);
  else if (key.length === 1) field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * `currentRow` gives the row whose controls answer, `walk` takes a step of 1 or -1 rows, and
 * `mayWait` says whether a key still means the same once the cursor has moved on.
 *
 * Keys that are typed between `pause` and `resume` wait, since what they mean depends on whether
 * the request in between succeeds.
 */
export function listenToKeys(currentRow, walk, mayWait) {
  let waiting = [];
  let pauses = 0;

  /** Gives whether the key did anything. */
  function press(event) {
    const name = nameOf(event);
    const step = { arrowdown: 1, arrowup: -1 }[name];
    if (step && walk(step)) return true;
    const control = [...document.querySelectorAll(`[data-key="${name}"]`)].find((each) =>
      [null, currentRow()].includes(each.closest("[data-row]")),
    );
    // Enter belongs to the link or the button that has the focus.
    if (name === "enter" && document.activeElement.matches("a, button, summary")) return false;
    // A key that is held down must not decide on rows that nobody has read.
    if (!control || event.repeat) return Boolean(control);
    if (control.matches(TYPED_IN)) control.focus();
    else control.click();
    return true;
  }

  function resume(succeeded) {
    pauses -= 1;
    // After a failure the keys were meant for the next row. In a field they can do no harm.
    if (!succeeded && !document.activeElement.matches(DECIDING)) waiting = [];
    while (!pauses && waiting.length) {
      const event = waiting.shift();
      if (document.activeElement.matches(TYPED_IN)) typeInto(document.activeElement, event);
      else if (mayWait(nameOf(event))) press(event);
    }
  }

  // A list that was used with the mouse would otherwise take the next A for "All rows".
  document.addEventListener("change", ({ target }) => {
    if (target.matches("select") && "pointedAt" in target.dataset) target.blur();
  });
  document.addEventListener("pointerdown", ({ target }) => {
    if (target.matches("select")) target.dataset.pointedAt = "";
  });
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.key) return;
    if (event.target.matches(`${TYPED_IN}:not(${DECIDING}), select`)) return leaveOn(event);
    if (pauses && /^(.|Enter|Escape|Backspace|Arrow\w+)$/.test(event.key)) {
      event.preventDefault();
      if (!event.repeat) waiting.push(event);
    } else if (event.target.matches(TYPED_IN)) leaveOn(event);
    else if (press(event)) event.preventDefault();
  });
  return { pause: () => (pauses += 1), resume };
}
