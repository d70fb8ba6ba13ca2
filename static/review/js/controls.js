// Small behaviours of panels, selections and buttons.
import { redraw } from "./live.js";
import { showToast, words } from "./toasts.js";

const RESEND_MS = 5000;
const picks = () => [...document.querySelectorAll(".pick")];
const openPanels = () => [...document.querySelectorAll("details.panel[open]")];

const isStrong = (box) => !box.hasAttribute("data-weak");

const tickedBy = (box) => [...box.form.querySelectorAll(`[name=${box.dataset.ticks}]`)];

function countPicks() {
  for (const box of document.querySelectorAll("[data-ticks]")) box.checked = tickedBy(box).every((one) => one.checked);
  const [shown, all, matching] = ["picked", "pick-all", "pick-matching"].map((id) => document.getElementById(id));
  const count = picks().filter((box) => box.checked).length;
  const isWholePage = count > 0 && picks().filter(isStrong).every((box) => box.checked);
  if (all) all.checked = isWholePage;
  if (matching && (!isWholePage || picks().some((box) => box.checked && !isStrong(box)))) matching.checked = false;
  if (shown) shown.textContent = matching?.checked ? matching.dataset.count : count;
}

// Done here, not on `toggle`, which fires too late to catch the next key that is typed.
function togglePanel(panel) {
  for (const other of openPanels()) if (other !== panel) other.open = false;
  panel.open = !panel.open;
  if (!panel.open) return;
  const field = panel.querySelector("textarea, [type=text]") ?? panel.querySelector("button, select");
  field?.focus({ preventScroll: true });
  field?.setSelectionRange?.(field.value.length, field.value.length);
  panel.lastElementChild.scrollIntoView({ block: "nearest" });
}

async function copy(source) {
  getSelection().selectAllChildren(source);
  // Without TLS there is no clipboard, and the selection has to do.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  showToast(words("copied"), "success");
}

document.addEventListener("click", (event) => {
  const { target } = event;
  // By the second click of a double click, another card may have moved under the pointer.
  if (event.detail > 1 && target.closest("form button")) return event.preventDefault();
  for (const panel of openPanels()) if (!panel.contains(target) && !target.closest(".toast")) panel.open = false;
  const panel = target.closest("details.panel > summary")?.parentElement;
  if (panel) {
    event.preventDefault();
    togglePanel(panel);
  } else if (target.closest("[data-copy]")) {
    copy(document.getElementById(target.closest("[data-copy]").dataset.copy)).catch(() => {});
  } else if (target.closest("[data-help]")) {
    document.getElementById("help").showModal();
  } else if (target.closest("[data-redraw]")) {
    redraw();
  } else if (target.id === "help") {
    target.close();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "pick-all" || (target.id === "pick-matching" && target.checked)) {
    for (const box of picks()) box.checked = target.checked && isStrong(box);
  }
  if (target.dataset.ticks) for (const box of tickedBy(target)) box.checked = target.checked;
  if (target.dataset.limit) target.setCustomValidity(target.files[0]?.size > target.dataset.limit ? words("large") : "");
  if (target.matches("[data-sends]")) target.form.requestSubmit();
  const follower = document.getElementById(target.dataset.leads);
  if (follower && [...follower.options].some(({ value }) => value === target.value)) follower.value = target.value;
  countPicks();
});

// A plain form that is sent twice loses its first answer, which may hold a secret that is shown only once.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.method !== "post") return;
  if (event.timeStamp - form.dataset.sentAt < RESEND_MS) event.preventDefault();
  else form.dataset.sentAt = event.timeStamp;
});

// Once opened it stays open, or the list would jump away from the click that took the focus.
document.getElementById("composer")?.addEventListener("focusin", (event) => event.currentTarget.classList.add("opened"));

// Forms outside #live are never redrawn, but should offer a project that an agent has just created.
function offerNewOptions() {
  for (const latest of document.querySelectorAll("template[data-options-of]")) {
    const select = document.getElementById(latest.dataset.optionsOf);
    const known = [...select.options].map(({ value }) => value);
    select.append(...[...latest.content.children].filter(({ value }) => !known.includes(value)));
  }
}

countPicks();
document.addEventListener("live:drawn", countPicks);
document.addEventListener("live:drawn", offerNewOptions);
