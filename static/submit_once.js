// Marks a submitted form as busy. A second click on the same button does not post it again.

const REPEATED_SUBMIT_MS = 5000;

let lastSubmit = null;

document.addEventListener("submit", (event) => {
  const { target, submitter, timeStamp } = event;
  const isSameButton = lastSubmit?.target === target && lastSubmit.submitter === submitter;
  if (target.getAttribute("method") === "post" && isSameButton && timeStamp - lastSubmit.timeStamp < REPEATED_SUBMIT_MS) {
    event.preventDefault();
    return;
  }
  lastSubmit = { target, submitter, timeStamp };
  target.classList.add("busy");
});

// The Back button may bring a page back as it was when its form was submitted.
addEventListener("pageshow", () => {
  lastSubmit = null;
  document.querySelector(".busy")?.classList.remove("busy");
});
