// Shared by every page: the theme, the console's forms, and regions that the server updates.
"use strict";

const rootElement = document.documentElement;
if (localStorage.theme) rootElement.dataset.theme = localStorage.theme;

const queryAll = (selector) => [...document.querySelectorAll(selector)];

/** Calls `handler(element, event)` for events in any present or future element that matches `selector`. */
function delegateEvent(type, selector, handler) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handler(element, event);
  });
}

/** Makes `current` equal to `next` with minimal changes, which preserves focus, scrolling and transitions. */
function morphNode(current, next) {
  if (current.nodeName !== next.nodeName || current.id !== next.id || current.matches?.(".plot")) {
    current.replaceWith(next);
  } else if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.data !== next.data) current.data = next.data;
  } else {
    for (const { name } of [...current.attributes]) {
      if (!next.hasAttribute(name) && name !== "open") current.removeAttribute(name);
    }
    for (const { name, value } of next.attributes) {
      if (current.getAttribute(name) !== value) current.setAttribute(name, value);
    }
    morphChildren(current, next);
  }
}

function morphChildren(current, next) {
  const [currentNodes, nextNodes] = [[...current.childNodes], [...next.childNodes]];
  nextNodes.forEach((node, index) => (currentNodes[index] ? morphNode(currentNodes[index], node) : current.append(node)));
  currentNodes.slice(nextNodes.length).forEach((node) => node.remove());
}

const timeFormat = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });

function localizeTimes(container) {
  for (const time of container.querySelectorAll("time")) time.textContent = timeFormat.format(new Date(time.dateTime));
  return container;
}

function parseHtml(text) {
  return localizeTimes(Object.assign(document.createElement("template"), { innerHTML: text }).content);
}

delegateEvent("click", "[data-theme-switch]", () => {
  const { theme } = rootElement.dataset;
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = rootElement.dataset.theme = isDark ? "light" : "dark";
});

delegateEvent("change", "[data-auto-submit] select, [data-refresh-form]", (field) => field.form.requestSubmit());

// Searching uses a CSS rule, so that it also applies to rows that arrive later.
const searchStyle = document.head.appendChild(document.createElement("style"));
delegateEvent("input", ".search", ({ value }) => {
  const text = CSS.escape(value.trim().toLowerCase());
  searchStyle.textContent =
    text && `[data-search-text]:not([data-search-text*="${text}"]) { display: none; } .rank::after { display: none; }`;
});

delegateEvent("click", "body", (_, event) => {
  for (const menu of queryAll(".menu[open]")) menu.open = menu.contains(event.target);
});

delegateEvent("keydown", ".menu", (menu, event) => {
  if (event.key === "Escape") menu.open = false;
});

delegateEvent("click", "[data-fullscreen]", (_, event) => {
  event.preventDefault();
  document.querySelector("main").requestFullscreen();
});

delegateEvent("click", "[data-copy]", (button) => {
  getSelection().selectAllChildren(button.previousElementSibling);
  document.execCommand("copy"); // `navigator.clipboard` is unavailable over plain HTTP
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), 1500);
});

let lastRequest = null;
let isSending = false;

/** Sends a console form without leaving the page, which keeps its text and files. The response opens in a dialog. */
async function sendForm(request) {
  const dialog = document.querySelector("dialog");
  const content = dialog.firstElementChild;
  lastRequest = request;
  isSending = dialog.inert = true;
  try {
    const response = await fetch(request.url, { ...request, headers: { Accept: "text/html" } });
    if (response.redirected) return response.url === location.href ? dialog.close() : location.assign(response.url);
    const text = await response.text();
    const scrollTop = content.querySelector(".data-table")?.scrollTop;
    content.replaceChildren(parseHtml(text).querySelector("#result") ?? text);
    content.querySelector(".data-table")?.scrollTo({ top: scrollTop });
  } catch {
    content.replaceChildren("The request could not be sent. Check the connection, and choose any file again.");
  } finally {
    isSending = dialog.inert = false;
  }
  dialog.showModal();
  dialog.querySelector("[data-auto-download]")?.click();
}

delegateEvent("submit", "[data-fetch]", (form, event) => {
  event.preventDefault();
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (isSending || (question && !confirm(question))) return;
  const body = form.method === "post" ? new FormData(form, event.submitter) : null;
  sendForm({ url: form.action, method: form.method, body });
});

delegateEvent("click", "[data-confirmation-code]", (button) => {
  lastRequest.body.set("confirm", button.dataset.confirmationCode);
  sendForm(lastRequest);
});

const SILENCE_TIMEOUT_MS = 30_000; // three of the server's heartbeats
const offlineRegions = new Set();

/** Keeps `region` current. Each frame is its whole HTML, gzipped, so a missed frame does not matter. */
function subscribeRegion(region, failureCount = 0) {
  const socket = new WebSocket(new URL(region.dataset.live, location.href).href.replace("http", "ws"));
  let silenceTimer = setTimeout(reconnect, SILENCE_TIMEOUT_MS);
  let lastUpdate = Promise.resolve();
  socket.onclose = reconnect;
  socket.onmessage = ({ data }) => {
    clearTimeout(silenceTimer);
    silenceTimer = setTimeout(reconnect, SILENCE_TIMEOUT_MS);
    if (!data.size) return;
    failureCount = 0;
    setOffline(false);
    const html = new Response(data.stream().pipeThrough(new DecompressionStream("gzip"))).text();
    lastUpdate = lastUpdate.then(async () => morphChildren(region, parseHtml(await html)));
  };

  function setOffline(isOffline) {
    isOffline ? offlineRegions.add(region) : offlineRegions.delete(region);
    document.querySelector("#offline").hidden = !offlineRegions.size;
  }

  async function reconnect() {
    clearTimeout(silenceTimer);
    socket.onclose = socket.onmessage = null;
    socket.close();
    // The jitter keeps a whole class from reconnecting at once.
    const delay = Math.min(500 * 2 ** failureCount, 8000) * (0.5 + Math.random());
    await new Promise((resolve) => setTimeout(resolve, delay));
    setOffline(true);
    // A WebSocket does not expose why it was refused, so the page's own status is checked.
    const response = failureCount ? await fetch(location.href, { signal: AbortSignal.timeout(5000) }).catch(() => null) : null;
    if ([401, 403, 404].includes(response?.status)) location.reload();
    else subscribeRegion(region, failureCount + 1);
  }
}

addEventListener("DOMContentLoaded", () => {
  localizeTimes(document);
  for (const tab of queryAll(".tabs [aria-current=true]")) tab.parentNode.scrollLeft = tab.offsetLeft - 80;
  queryAll("[data-live]").forEach((region) => subscribeRegion(region));
  // A closed dialog is emptied, since it may hold tokens, or fields that belong to a form.
  const dialog = document.querySelector("dialog");
  dialog?.addEventListener("close", () => dialog.open || dialog.firstElementChild.replaceChildren());
});
