// Adds conveniences to every page: menus, copying, shortcuts, ages and polling. Links and forms work without it.

const ONE_YEAR_SECONDS = 365 * 24 * 60 * 60;
const COPIED_LABEL_MS = 1500;

let isPollingPaused = false;
let focusedBeforeSwap = null;

// Preferences, which the server reads from cookies

function getCookie(name) {
  return document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];
}

function setCookie(name, value) {
  const attributes = `path=${document.body.dataset.home}; max-age=${ONE_YEAR_SECONDS}; samesite=lax`;
  document.cookie = `${name}=${encodeURIComponent(value)}; ${attributes}`;
}

function storeTimeZone() {
  const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  setCookie("zone", getCookie("utc") ? "UTC" : browserZone);
}

storeTimeZone();

// Buttons and menus

// A button names one of these functions in its `data-action`.
const buttonActions = {
  switchTheme() {
    const root = document.documentElement;
    const isDark = getComputedStyle(root).colorScheme === "dark";
    root.dataset.theme = isDark ? "light" : "dark";
    setCookie("theme", root.dataset.theme);
  },
  switchTimeZone() {
    setCookie("utc", getCookie("utc") ? "" : "1");
    storeTimeZone();
    location.reload();
  },
  togglePolling(button) {
    isPollingPaused = !isPollingPaused;
    button.textContent = isPollingPaused ? "Resume" : "Pause";
  },
};

async function copyToClipboard(button, text) {
  // Browsers give the clipboard only to pages on HTTPS or localhost.
  if (!navigator.clipboard) {
    prompt("Copy this:", text);
    return;
  }
  await navigator.clipboard.writeText(text);
  const label = button.textContent;
  button.textContent = "Copied";
  setTimeout(() => {
    button.textContent = label;
  }, COPIED_LABEL_MS);
}

// Closes every open menu but the one that holds this element.
function closeMenusExcept(element) {
  for (const menu of document.querySelectorAll(".menu[open]")) {
    menu.open = menu.contains(element);
  }
}

document.addEventListener("click", ({ target }) => {
  const { action, copy, copyAddress } = target.dataset;
  if (action) buttonActions[action](target);
  if (copy) copyToClipboard(target, copy);
  if (copyAddress) copyToClipboard(target, new URL(copyAddress, location).href);
  closeMenusExcept(target);
});

// Escape closes menus. A slash goes to the page's own search box, or else to the one in the top bar.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenusExcept(null);
  const searchBox = document.querySelector("main [name=search]") ?? document.querySelector("[name=search]");
  if (event.key === "/" && searchBox && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  }
});

// Ages. The server gives each as `<time data-age="SECONDS">`, and it counts on here whether or not polls succeed.

const arrivalTimes = new WeakMap();

// Returns a length of time as `format_duration` does on the server.
function formatDuration(seconds) {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 60) return `${seconds} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 24) return `${hours} h ${minutes % 60} min`;
  return `${Math.floor(hours / 24)} d ${hours % 24} h`.replace(" 0 h", "");
}

function updateAges() {
  for (const element of document.querySelectorAll("time[data-age]")) {
    if (!arrivalTimes.has(element)) arrivalTimes.set(element, Date.now());
    const secondsOnScreen = Math.floor((Date.now() - arrivalTimes.get(element)) / 1000);
    const text = `${formatDuration(Math.max(Number(element.dataset.age) + secondsOnScreen, 0))} ago`;
    if (element.textContent !== text) element.textContent = text;
  }
}

updateAges();
setInterval(updateAges, 1000);
document.addEventListener("htmx:afterSettle", updateAges);

// Polling

function showUpdateFailed(hasFailed) {
  document.getElementById("update-failed").hidden = !hasFailed;
}

// Skips a poll while polling is paused, the tab is hidden, text is selected or a menu is open.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (event.target.id !== "poll") return;
  const isTextSelected = !getSelection().isCollapsed;
  const isMenuOpen = document.querySelector("main .menu[open]") !== null;
  if (isPollingPaused || document.hidden || isTextSelected || isMenuOpen) event.preventDefault();
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, pathInfo } = event.detail;
  // A redirect means that the session has ended, or that the draft under review has been applied.
  const wasRedirected = new URL(xhr.responseURL).pathname !== new URL(pathInfo.requestPath, location).pathname;
  if (wasRedirected) {
    event.preventDefault();
    location.reload();
  }
  showUpdateFailed(xhr.status >= 400);
  focusedBeforeSwap = document.activeElement;
});

// If a swap replaced the focused element, moves the focus to its replacement. htmx does that for one with an id.
document.addEventListener("htmx:afterSettle", () => {
  const old = focusedBeforeSwap;
  if (!old || old.isConnected || document.activeElement !== document.body) return;
  const candidates = [...document.querySelectorAll(`#main ${old.localName}`)];
  const replacement = candidates.find(({ href, textContent }) => href === old.href && textContent === old.textContent);
  replacement?.focus({ preventScroll: true });
});

document.addEventListener("htmx:sendError", () => showUpdateFailed(true));
document.addEventListener("htmx:timeout", () => showUpdateFailed(true));
