// What every page does: send its forms, and say so when a part of it cannot be fetched.

import { showTrouble, UNREACHABLE } from "./api.js";
import { send } from "./forms.js";

// The name in "Deciding as" is one person's. It goes when they sign out, or another key signs in.
if (localStorage.getItem("viewer") !== document.body.dataset.viewer) {
  localStorage.removeItem("by");
  localStorage.setItem("viewer", document.body.dataset.viewer);
}

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.api) return;
  event.preventDefault();
  send(event.target);
});

// The Back button brings a page back as it was left: in the middle of sending.
addEventListener("pageshow", (event) => event.persisted && location.reload());

document.addEventListener("htmx:sendError", () => showTrouble(UNREACHABLE));

let reloading = false;

document.addEventListener("htmx:beforeSwap", (event) => {
  const { xhr, target } = event.detail;
  const fetched = new DOMParser().parseFromString(xhr.responseText, "text/html");
  if (xhr.status >= 400) {
    showTrouble(fetched.getElementById("problem")?.textContent ?? UNREACHABLE);
    return;
  }
  showTrouble("");
  const finished = "unfinished" in target.dataset && !fetched.querySelector("[data-unfinished]");
  if (finished || new URL(xhr.responseURL).pathname === "/sign-in") {
    event.preventDefault();
    if (!reloading) location.reload(); // A second call would start a slow load all over again.
    reloading = true;
  }
});
