// An action answers with a toast. Once none is under way, #live is fetched again and swapped in.
import { restoreDrafts, saveDrafts, textAtRisk } from "./drafts.js";
import { currentItem, focusItem, items, neighbours } from "./items.js";
import { clearErrors, showToast, words } from "./toasts.js";

const live = () => document.getElementById("live");
const fetcher = document.getElementById("fetcher");
const on = (name, listener) => document.addEventListener(name, listener);
// A question changes nothing. It is answered inside its own form, and nothing is redrawn.
const isQuestion = (event) => event.detail.requestConfig?.elt.matches("[data-question]");
const isPost = (event) => event.detail.requestConfig?.verb === "post" && !isQuestion(event);
const isToast = (xhr) => xhr.getResponseHeader("HX-Retarget") === "#toasts";

// The items that each request under way is about.
const underWay = new Map();
let isComposing = false;
let isStale = false;
let isFetching = false;
let isQuiet = false;
let wantedFocus = [];
let drafts = null;
let lastRefused = null;
let waiting = [];

export const isIdle = () => underWay.size === 0;
export const whenIdle = (task) => (isIdle() ? task() : waiting.push(task));

// A `quiet` redraw is one that nobody asked for, so its failure is not worth a word.
export function redraw({ quiet = false } = {}) {
  if (quiet && isFetching) return;
  isStale = true;
  if (!isIdle() || isComposing || isFetching || !live()) return;
  [isStale, isFetching, isQuiet] = [false, true, quiet];
  const address = location.pathname + location.search;
  htmx.ajax("GET", address, { source: fetcher, target: "#live", select: "#live", swap: "outerHTML" })?.catch(() => {});
}

function subjectsOf(form) {
  if (form.id === "bulk") return items().filter((item) => item.querySelector(".pick:checked"));
  return [form.closest("[data-item]")].filter(Boolean);
}

// A page that the Back button brings out of the browser's cache may show what has since been decided or erased.
addEventListener("pageshow", (event) => event.persisted && location.reload());

on("compositionstart", () => (isComposing = true));
on("compositionend", () => {
  isComposing = false;
  if (isStale) redraw();
});

// A question in a toast holds the form as it was sent, so answering it would lose what is typed afterwards.
on("input", ({ target }) => {
  if (target.form === lastRefused?.[0] && !target.closest(".trial")) document.querySelector(".toast.error:has(form)")?.remove();
});

on("ledger:changed", (event) => {
  isStale = true;
  wantedFocus = event.detail.focus ?? [];
});

on("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") {
    // Logging in again, in another tab, replaces the token that this page was drawn with.
    const token = document.cookie.match(/(?:^|; )flaremo_csrf=([^;]+)/);
    if (token) detail.parameters.csrfmiddlewaretoken = token[1];
  } else {
    for (const [name, value] of [...detail.formData]) if (!value) detail.formData.delete(name);
  }
});

on("htmx:beforeRequest", (event) => {
  const { elt: form, xhr } = event.detail;
  if (!isPost(event)) return;
  const subjects = subjectsOf(form);
  if (form.closest("[aria-busy]")) return event.preventDefault();
  clearErrors();
  const typed = textAtRisk([form, ...subjects], form, event.detail.requestConfig.triggeringEvent?.submitter);
  if (typed) {
    typed.closest(".panel").open = true;
    typed.focus();
    showToast(words("unsent"), "error");
    return event.preventDefault();
  }
  underWay.set(xhr, subjects);
  for (const element of [form, ...subjects]) element.setAttribute("aria-busy", "true");
  // A verdict moves on at once, so that the next key needn't wait for the server.
  if (form.closest("[data-focus-first]") && subjects.length) {
    const next = neighbours(currentItem() ?? subjects[0]).find((item) => !item.hasAttribute("aria-busy"));
    next?.focus({ preventScroll: true });
  }
});

on("htmx:beforeSwap", (event) => {
  const { detail } = event;
  if (isToast(detail.xhr)) {
    detail.shouldSwap = !(detail.requestConfig.elt === fetcher && isQuiet);
    detail.isError = false;
    if (!isPost(event)) clearErrors();
  } else if (isQuestion(event)) {
    detail.shouldSwap = detail.xhr.status === 200;
  } else if (isPost(event) || !detail.serverResponse.includes('id="live"')) {
    detail.shouldSwap = false;
  } else if (detail.requestConfig.elt === fetcher && (isStale || !isIdle() || isComposing)) {
    // It was drawn before the latest action, or would break off a half-typed word.
    detail.shouldSwap = false;
    isStale = true;
  } else if (detail.shouldSwap) {
    detail.target = live();
    drafts = saveDrafts(live());
  }
});

on("htmx:afterSwap", () => {
  if (!drafts) return;
  restoreDrafts(drafts, wantedFocus);
  [drafts, wantedFocus] = [null, []];
  document.dispatchEvent(new Event("live:drawn"));
});

on("htmx:afterRequest", (event) => {
  const { elt: form, xhr } = event.detail;
  if (event.target === fetcher) {
    isFetching = false;
    // htmx frees its source only after this event.
    if (isStale) setTimeout(redraw);
  }
  const subjects = underWay.get(xhr);
  if (!underWay.delete(xhr)) return;
  if (xhr.getResponseHeader("HX-Redirect")) return;
  const succeeded = xhr.status === 200 && isToast(xhr);
  if (!isToast(xhr)) explainFailure(xhr.status);
  // An answer in a toast sends again what another form holds.
  if (succeeded && form.closest(".toast.error") && lastRefused) tidyUp(...lastRefused);
  if (succeeded) tidyUp(form, subjects);
  else handBack(form, subjects);
  if (!isIdle()) return;
  if (isStale) redraw();
  for (const task of waiting.splice(0)) task();
});

for (const failure of ["htmx:sendError", "htmx:timeout", "htmx:responseError"]) {
  on(failure, (event) => {
    if (isPost(event) || (event.target === fetcher && isQuiet)) return;
    clearErrors();
    explainFailure(event.detail.xhr.status);
  });
}

function explainFailure(status) {
  showToast(words(status === 413 ? "large" : status ? "failed" : "offline").replace("{status}", status), "error");
}

// Its items stay busy until the redraw replaces them.
function tidyUp(form, subjects) {
  form.removeAttribute("aria-busy");
  form.closest(".toast")?.remove();
  // A guard may be on offer for the rule that has just been undone.
  if (form.querySelector("[data-undo]")) document.querySelector(".toast.info")?.remove();
  document.querySelector(".toast.error:has(form)")?.remove();
  const sent = [...form.elements, ...subjects.flatMap((item) => [...item.querySelectorAll("input, textarea, select")])];
  for (const field of sent) {
    if (["checkbox", "radio"].includes(field.type)) field.checked = field.defaultChecked;
    else if (field.tagName === "SELECT" && field.closest(".guard-form")) resetSelect(field);
    else if (["text", "textarea", "date"].includes(field.type)) field.value = field.defaultValue;
  }
  const panel = form.closest("details.panel") ?? form.querySelector("details.panel[open]");
  if (panel?.contains(document.activeElement)) subjects[0]?.focus({ preventScroll: true });
  panel?.removeAttribute("open");
}

function resetSelect(select) {
  for (const option of select.options) option.selected = option.defaultSelected;
}

function handBack(form, subjects) {
  if (!form.closest(".toast")) lastRefused = [form, subjects];
  for (const element of [form, ...subjects]) element.removeAttribute("aria-busy");
  if (document.activeElement.matches("textarea, [type=text]") && !form.contains(document.activeElement)) return;
  const field = form.querySelector("textarea, [type=text]");
  if (subjects.length && field?.checkVisibility()) field.focus();
  else focusItem(subjects[0]);
}
