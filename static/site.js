// Conveniences only: every link and form works without this file.

const root = document.documentElement;
const byId = (id) => document.getElementById(id);
const cookie = (name) => document.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1];
let paused = false;
let focused = null;

function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=${document.body.dataset.home}; max-age=31536000; samesite=lax`;
}

function rememberZone() {
  remember("zone", cookie("utc") ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone);
}

const actions = {
  theme() {
    const isDark = getComputedStyle(root).colorScheme === "dark";
    remember("theme", (root.dataset.theme = isDark ? "light" : "dark"));
  },
  zone() {
    remember("utc", cookie("utc") ? "" : "1");
    rememberZone();
    location.reload();
  },
  pause(button) {
    paused = !paused;
    button.textContent = paused ? "Resume" : "Pause";
  },
};

async function copy(button, text) {
  // Browsers give the clipboard only to pages on HTTPS or localhost.
  if (!navigator.clipboard) return prompt("Copy this:", text);
  await navigator.clipboard.writeText(text);
  const label = button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = label), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(except);
}

document.addEventListener("click", ({ target }) => {
  const { act, copy: text, copyAddress } = target.dataset;
  if (act) actions[act](target);
  if (text || copyAddress) copy(target, text ?? new URL(copyAddress, location).href);
  closeMenus(target);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const box = document.querySelector("main [name=search]") ?? document.querySelector("[name=search]");
  if (event.key === "/" && box && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    box.select();
    box.focus();
  }
});

document.addEventListener("submit", ({ target }) => target.classList.add("busy"));
addEventListener("pageshow", () => document.querySelector(".busy")?.classList.remove("busy"));

// A poll waits while the user is away, selecting text or choosing from a menu.
document.addEventListener("htmx:beforeRequest", (event) => {
  const isBusy = !getSelection().isCollapsed || document.querySelector("main .menu[open]");
  if (event.target.id === "poll" && (paused || document.hidden || isBusy)) event.preventDefault();
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr } = event.detail;
  // Sent elsewhere: the session has ended, or the draft under review has been applied.
  if (new URL(xhr.responseURL).pathname !== location.pathname) {
    event.preventDefault();
    location.reload();
  }
  byId("trouble").hidden = xhr.status < 400;
  const synced = xhr.getResponseHeader("X-Synced");
  if (synced) byId("age").querySelector("time").textContent = synced;
  focused = document.activeElement;
});

document.addEventListener("htmx:afterSettle", () => {
  if (!focused || focused.isConnected) return;
  const twin = (each) => each.href === focused.href && each.textContent === focused.textContent;
  [...byId("main").querySelectorAll(focused.localName)].find(twin)?.focus({ preventScroll: true });
});

document.addEventListener("htmx:sendError", () => (byId("trouble").hidden = false));

rememberZone();
