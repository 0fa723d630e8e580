// Keeps the page up to date. It replaces only the cards that have changed, and never the search form.
"use strict";

const shortestPause = 2000;
const patience = 5000;
let answeredAt = new Date();

// The children of an element with data-parts have ids, and are updated one by one.
function update(shown, fresh) {
  shown.className = fresh.className;
  if (shown.innerHTML === fresh.innerHTML) return;
  if (!shown.hasAttribute("data-parts")) {
    replaceContent(shown, fresh);
    return;
  }
  const wanted = [...fresh.children];
  const ids = new Set(wanted.map((part) => part.id));
  for (const part of [...shown.children]) if (!ids.has(part.id)) part.remove();
  let next = shown.firstElementChild;
  for (const part of wanted) {
    if (next?.id === part.id) {
      update(next, part);
      next = next.nextElementSibling;
    } else {
      document.getElementById(part.id)?.remove();
      shown.insertBefore(part, next);
    }
  }
}

function replaceContent(shown, fresh) {
  const selection = getSelection();
  // Somebody is copying from it, so it is only marked as out of date.
  const selected = !selection.isCollapsed && selection.containsNode(shown, true) && shown.id !== "verdict";
  if (selected) {
    shown.classList.add("stale");
    return;
  }
  const focused = shown.contains(document.activeElement) && document.activeElement.getAttribute("href");
  shown.replaceChildren(...fresh.childNodes);
  [...shown.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

// Keeps the first card in view where it is, whatever comes or goes above it.
function keepingPlace(change) {
  const inView = [...document.querySelectorAll(".card")].map((card) => [card, card.getBoundingClientRect()]).filter(([, box]) => box.bottom > 0);
  const scrolled = scrollY > 0;
  change();
  const [card, box] = inView.find(([candidate]) => candidate.isConnected) ?? [];
  if (card && scrolled) scrollBy(0, card.getBoundingClientRect().top - box.top);
}

function showSilence() {
  const verdict = document.getElementById("verdict");
  const headline = verdict.querySelector("strong");
  verdict.className = "unknown";
  if (!headline.textContent.startsWith("Not known since")) headline.textContent = `Not known since ${answeredAt.toISOString().slice(11, 19)} UTC`;
  verdict.querySelector("span").textContent = "dnsd does not answer, so what is below may be out of date.";
  document.title = "Not known: dnsd";
  document.querySelector("main").classList.add("stale");
}

async function refresh() {
  const began = Date.now();
  const late = setTimeout(() => keepingPlace(showSilence), patience);
  try {
    const response = await fetch(location.pathname + location.search, { signal: AbortSignal.timeout(4 * patience) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    keepingPlace(() => {
      for (const shown of document.querySelectorAll("[data-live]")) update(shown, fresh.getElementById(shown.id));
    });
    document.title = fresh.title;
    answeredAt = new Date();
  } catch {
    keepingPlace(showSilence);
  }
  clearTimeout(late);
  // A large page takes a small part of the daemon's time and the browser's.
  setTimeout(refresh, Math.min(Math.max(shortestPause, 10 * (Date.now() - began)), 10000));
}

setTimeout(refresh, shortestPause);
