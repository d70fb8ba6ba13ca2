// Follows what htmx's polls of the server say: the inbox's count, and whether a waiting page should be drawn again.
import { currentItem, focusItem, items } from "./items.js";
import { isIdle, redraw } from "./live.js";
import { showToast } from "./toasts.js";

const counter = document.getElementById("waiting");
const live = () => document.getElementById("live");
const title = document.title;
let drawnWhenAsked = null;
let awaited = null;

function showCount(count) {
  counter.textContent = Number(count) || "";
  document.title = Number(count) ? `(${count}) ${title}` : title;
}

function follow({ waiting, revision }) {
  if (!isIdle() || drawnWhenAsked !== live()) return;
  showCount(waiting);
  const drawn = live().dataset;
  const hasMoved = String(revision) !== drawn.revision || String(waiting) !== drawn.waiting;
  const watcher = live().querySelector("[data-follows]");
  if (live().querySelector("[data-polls]") || (watcher && hasMoved)) {
    awaited = watcher?.dataset.follows;
    redraw({ quiet: true });
  } else if (String(waiting) !== drawn.waiting) {
    // Cards never move under a person's fingers.
    document.getElementById("news")?.removeAttribute("hidden");
  }
}

if (counter) {
  showCount(counter.textContent);
  const pulse = document.getElementById("pulse");
  pulse.addEventListener("htmx:beforeRequest", (event) => {
    const isUnneeded = "eager" in event.target.dataset && !document.querySelector("[data-follows], [data-polls]");
    if (document.hidden || isUnneeded) event.preventDefault();
    else drawnWhenAsked = live();
  });
  pulse.addEventListener("htmx:beforeOnLoad", (event) => {
    const { status, response } = event.detail.xhr;
    event.preventDefault(); // The reply is data, with nothing to swap in.
    if (status === 200) follow(JSON.parse(response));
    if (status === 401) pulse.remove();
  });
  // Nobody asked for a poll, so its failure gets no toast.
  for (const name of ["htmx:sendError", "htmx:timeout"]) {
    pulse.addEventListener(name, (event) => event.stopPropagation());
  }
  document.addEventListener("live:drawn", () => {
    showCount(live().dataset.waiting);
    if (awaited && !live().querySelector("[data-follows]")) showToast(awaited, "success");
    awaited = null;
    const isAdrift = !currentItem() && document.activeElement.matches("body, main");
    if (isAdrift && document.querySelector("[data-focus-first]")) focusItem(items()[0]);
  });
}
