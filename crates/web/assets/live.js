// Keeps the page current, and sends the viewer's token with each request for it.
//
// The token is not a cookie, since a browser would send that to every port of the host, tenants' node ports included.
"use strict";

const root = document.documentElement;
const token = () => sessionStorage.getItem("token");
let timer;
let isPaused = false;
let lastAnswer = new Date();

// What makes a node the same one in the next version of the page. Those that share it are paired in order.
const identity = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.getAttribute?.("href") ?? ""}`;

// Changes only what differs, so that focus, selection and scrolling stay as they are.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) {
    const isViewers = name === "open" || (name === "tabindex" && old === document.activeElement);
    if (!fresh.hasAttribute(name) && !isViewers) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const spare = Map.groupBy(old.childNodes, identity);
  const children = [...fresh.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  [...spare.values()].flat().forEach((child) => child.remove());
  // A node that is moved loses the focus, so the others move around the one that has it.
  const fixed = children.findIndex((child) => child.parentNode === old && child.contains(document.activeElement));
  let place = old.firstChild;
  children.forEach((child, index) => {
    if (child === place || index === fixed) place = child.nextSibling;
    else old.insertBefore(child, place);
  });
}

// If what had the focus is gone, the nearest part around it takes it, so that Tab goes on from there.
function show(page) {
  const around = [];
  for (let node = document.activeElement; node && node !== document.body; node = node.parentElement) around.push(node);
  patch(document.getElementById("page"), page.getElementById("page"));
  document.title = page.title;
  const heir = around.find((node) => node.isConnected);
  if (heir && heir !== document.activeElement) {
    if (heir.tabIndex < 0) heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
  }
}

function schedule() {
  clearTimeout(timer);
  const seconds = Number(document.querySelector("main").dataset.refresh);
  if (seconds && !isPaused) timer = setTimeout(() => (document.hidden ? schedule() : refresh()), seconds * 1000);
}

async function refresh() {
  try {
    const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
    const answer = await fetch(location.href, { headers, signal: AbortSignal.timeout(30000) });
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const isRefused = answer.status === 401;
    if (isRefused) sessionStorage.removeItem("token");
    show(page);
    document.getElementById("refused")?.toggleAttribute("hidden", !isRefused);
    lastAnswer = new Date();
    root.dataset.live = isPaused ? "paused" : "on";
  } catch {
    root.style.setProperty("--since", `" since ${lastAnswer.toISOString().slice(11, 19)} UTC"`);
    root.dataset.live = "lost";
  }
  if ("entering" in root.dataset) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  delete root.dataset.entering;
  root.toggleAttribute("data-token", Boolean(token()));
  schedule();
}

document.addEventListener("submit", (event) => {
  if (event.target.id !== "sign-in") return;
  event.preventDefault();
  // Only such characters can be in a token, or in a header.
  sessionStorage.setItem("token", event.target.elements.token.value.replace(/[^!-~]/g, "") || "-");
  event.target.reset();
  refresh();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#sign-out")) {
    sessionStorage.removeItem("token");
    location.assign("/");
  } else if (target.closest("#live")) {
    // Only a live page can be paused, and only an answer makes one live again.
    isPaused = root.dataset.live === "on";
    if (isPaused) root.dataset.live = "paused";
    isPaused ? schedule() : refresh();
  }
});

// A link carries no token, so it first brings the form to sign in, which stays hidden.
root.dataset.live = "on";
if (token()) root.dataset.entering = "";
document.addEventListener("DOMContentLoaded", () => (token() ? refresh() : schedule()));
