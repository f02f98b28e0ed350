// Asks before a download that changes rows on the word of a model that cannot be relied on.

const form = document.getElementById("download");
const risks = [...form.querySelectorAll("[data-risk]")];

function follow() {
  for (const risk of risks) risk.hidden = risk.dataset.risk !== form.elements.strategy.value;
}

function ask(event, risk) {
  if (risk && !confirm(`${risk.textContent} Download it all the same?`)) event.preventDefault();
}

form.addEventListener("change", () => {
  follow();
  // A list of the rows that are left out must be that of the download beside it.
  if (location.pathname.endsWith("/dropped")) location.replace(`?${new URLSearchParams(new FormData(form))}`);
});
addEventListener("pageshow", follow);
form.addEventListener("submit", (event) => {
  if (!event.submitter?.matches(".listing")) ask(event, risks.find((risk) => !risk.hidden));
});
// A plain link to the file takes the job's own strategy.
for (const link of document.querySelectorAll("a[href$='/export']")) {
  link.addEventListener("click", (event) => ask(event, risks.find((risk) => "own" in risk.dataset)));
}
