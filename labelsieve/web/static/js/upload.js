// Uploads a file that is chosen, or dropped anywhere on the page.

import { answerOf, UNREACHABLE, write } from "./api.js";
import { inPageWords } from "./forms.js";

const form = document.getElementById("upload");
const sending = document.getElementById("sending");
const refused = document.getElementById("refused");
const bar = sending.querySelector("progress");
let file, request;

function show(panel, message = "") {
  form.querySelector(".drop-zone").hidden = panel === sending;
  sending.hidden = panel !== sending;
  refused.hidden = panel !== refused;
  if (panel) write(panel.querySelector("p"), message);
}

function choose(files) {
  if (!files.length) return;
  request?.abort();
  if (files.length > 1) return show(refused, "Drop one file at a time.");
  [file] = files;
  form.reset(); // Corrections to the last file's reading do not hold for this one.
  upload();
}

function upload() {
  if (!file) return;
  // A server that stops an upload half way looks to a browser like one that is down.
  const most = Number(form.dataset.mostBytes);
  if (file.size > most) {
    return show(refused, `${file.name} is over ${most.toLocaleString("en")} bytes, the most that this server takes. Gzip it, or split it.`);
  }
  const body = new FormData(form);
  body.set("file", file);
  request = new XMLHttpRequest(); // fetch cannot tell how far an upload has come.
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => {
    bar.removeAttribute("value");
    show(sending, `Reading ${file.name}…`);
  };
  request.onabort = () => show(null);
  request.onerror = () => show(refused, UNREACHABLE);
  request.onload = () => {
    try {
      const { id } = answerOf(request.status, request.responseText);
      location.assign(`/datasets/${id}`);
    } catch (error) {
      show(refused, `${file.name} was not uploaded. ${inPageWords(error.message)}`);
    }
  };
  show(sending, `Uploading ${file.name}…`);
  request.open("POST", "/v1/datasets");
  request.send(body);
}

form.elements.file.addEventListener("change", (event) => choose([...event.target.files]));
sending.querySelector("button").addEventListener("click", () => request.abort());
form.addEventListener("submit", (event) => {
  event.preventDefault();
  upload();
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.toggle("dragging", type === "dragover");
    if (type === "drop") choose([...event.dataTransfer.files]);
  });
}
