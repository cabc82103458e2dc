// Sends an admin form only once on a double click, which would otherwise add two applications.

const DOUBLE_CLICK_MS = 2000;
let submittedAt = -Infinity;

document.addEventListener("submit", (event) => {
  if (event.timeStamp - submittedAt < DOUBLE_CLICK_MS) event.preventDefault();
  else submittedAt = event.timeStamp;
});
