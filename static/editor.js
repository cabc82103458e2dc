// Adds conveniences to the forms that edit a config. They work without it.

const form = document.querySelector(".editor")?.closest("form") ?? document.getElementById("editor");
let hasUnsavedInput = form?.hasAttribute("data-unsaved");

// Shows only the inputs that count with the chosen value of this select.
function showInputsFor(select) {
  for (const input of form.querySelectorAll("[data-select]")) {
    if (input.dataset.select !== select.name) continue;
    const isUsed = input.dataset.for.split(" ").includes(select.value);
    input.classList.toggle("unused", !isUsed);
    if (!isUsed) forgetTyping(input.querySelector("input, select"));
  }
}

// What is hidden must not be sent as a change.
function forgetTyping(control) {
  if (control.options) {
    control.value = control.querySelector("[selected]").value;
  } else {
    control.value = control.defaultValue;
  }
}

// Adds up the children's guarantees while they are typed, if all of them are percentages.
function showTotal() {
  const output = form.querySelector(".total");
  if (!output) return;
  const rows = [...form.querySelectorAll(".child-queues tr:first-child:has(.inputs):not(:has([name=remove]:checked))")];
  const cells = rows.map((row) => row.querySelector(".inputs"));
  const arePercentages = cells.every((cell) => cell.querySelector("select")?.value === "percent");
  const sum = cells.reduce((total, cell) => total + Number(cell.querySelector("input").value), 0);
  output.textContent = arePercentages && sum ? `Total: ${Number(sum.toFixed(3))}%` : "";
}

// Leads to another view of the same draft, after saving what was typed.
function saveAndGo(event, query) {
  if (!hasUnsavedInput || !form.elements.next) return;
  event.preventDefault();
  form.elements.next.value = query || "queue=root";
  form.requestSubmit();
  form.elements.next.value = "";
}

// A what-if leaves the editor in place, so its links take these parts of the new address.
function keepWhatIfInLinks() {
  const asked = new URLSearchParams(location.search);
  for (const link of document.querySelectorAll("#editing a[href^='?']")) {
    const query = new URLSearchParams(link.search);
    for (const name of ["nodes", "new", "under", "page", "tab"]) {
      if (asked.has(name)) query.set(name, asked.get(name));
      else query.delete(name);
    }
    link.setAttribute("href", `?${query}`);
  }
}

// The notice that a what-if has failed is at the top of the page, far from its form.
document.addEventListener("htmx:afterRequest", ({ target, detail }) => {
  if (target.id === "what-if" && !detail.successful) scrollTo(0, 0);
});

if (form) {
  form.addEventListener("input", ({ target }) => {
    hasUnsavedInput = true;
    if (target.options) showInputsFor(target);
    showTotal();
  });
  showTotal();

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='?']");
    if (link && !event.ctrlKey && !event.metaKey) saveAndGo(event, link.search.slice(1));
  });
  document.addEventListener("submit", (event) => {
    if (event.target === form) {
      hasUnsavedInput = false;
    } else if (event.target.matches("main form:not([method=post])")) {
      saveAndGo(event, String(new URLSearchParams(new FormData(event.target))));
    }
  });
  document.addEventListener("htmx:confirm", (event) => {
    if (event.target.id === "what-if" && hasUnsavedInput) event.preventDefault(); // It goes through saveAndGo.
  });
  document.addEventListener("htmx:pushedIntoHistory", keepWhatIfInLinks);
  addEventListener("beforeunload", (event) => {
    if (hasUnsavedInput) event.preventDefault();
  });
}
