const SHOWN_FOR_MS = 12000;
const MAX_SHOWN = 2;
const MAX_KEPT = 30;
const tray = document.getElementById("toasts");

export const words = (name) => document.getElementById("words").dataset[name];

// `typed` is text that has lost its form, handed back so that it can be copied.
export function showToast(text, tone, typed = "") {
  const toast = document.getElementById("blank-toast").content.firstElementChild.cloneNode(true);
  toast.classList.add(tone);
  toast.querySelector("p").textContent = text;
  const box = toast.querySelector("textarea");
  if (typed) box.value = typed;
  else box.remove();
  tray.append(toast);
}

export function clearErrors() {
  for (const toast of tray.querySelectorAll(".error:not(:has(form))")) toast.remove();
}

export const latestUndo = () => [...tray.querySelectorAll("[data-undo]")].at(-1);

// Good news fades, but stays in the page so that its undo key still works. The others wait to be dismissed.
function fadeLater(toast) {
  setTimeout(() => (toast.matches(":hover, :focus-within") ? fadeLater(toast) : (toast.hidden = true)), SHOWN_FOR_MS);
}

function welcome(toasts) {
  for (const toast of toasts) if (toast.matches?.(".success")) fadeLater(toast);
  const good = [...tray.querySelectorAll(".success")];
  for (const old of good.slice(0, -MAX_SHOWN)) old.hidden = true;
  for (const old of good.slice(0, -MAX_KEPT)) old.remove();
  const warnings = [...tray.querySelectorAll(".warning:not(:has(textarea))")];
  const offers = [...tray.querySelectorAll(".info")];
  const questions = [...tray.querySelectorAll(".error:has(form)")];
  for (const old of [warnings, offers, questions].flatMap((kind) => kind.slice(0, -1))) old.remove();
}

welcome(tray.children);
new MutationObserver((changes) => welcome(changes.flatMap((change) => [...change.addedNodes]))).observe(tray, {
  childList: true,
});
tray.addEventListener("click", (event) => event.target.closest("[data-dismiss]")?.closest(".toast").remove());
