const SHOWN_FOR_MS = 12000;
const MOST_SHOWN = 3;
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

// Good news fades; warnings and errors wait to be dismissed.
function fadeLater(toast) {
  setTimeout(() => (toast.matches(":hover, :focus-within") ? fadeLater(toast) : toast.remove()), SHOWN_FOR_MS);
}

function welcome(toasts) {
  for (const toast of toasts) if (toast.matches?.(".success")) fadeLater(toast);
  for (const old of [...tray.querySelectorAll(".success")].slice(0, -MOST_SHOWN)) old.remove();
  const warnings = [...tray.querySelectorAll(".warning:not(:has(textarea))")];
  for (const old of warnings.slice(0, -1)) old.remove();
}

welcome(tray.children);
new MutationObserver((changes) => welcome(changes.flatMap((change) => [...change.addedNodes]))).observe(tray, {
  childList: true,
});
tray.addEventListener("click", (event) => event.target.closest("[data-dismiss]")?.closest(".toast").remove());
