// A key presses the button that carries it as `data-key`: in the selection's bar, the focused item, or the page.
import { currentItem, focusItem, isInView, step } from "./items.js";
import { whenIdle } from "./live.js";
import { latestUndo, showToast, words } from "./toasts.js";

const CHORD_MS = 1500;
// Words are made of the same letters as shortcuts, so a key acts only if it stands alone. No other may follow it
// within QUIET_MS, or have come within AFTER_MOVE_MS before it, as the j of "ja" does.
const QUIET_MS = 500;
const AFTER_MOVE_MS = 300;
// Once keys are taken for typing, none counts until there is this long a pause, a click or Escape.
const TYPING_MS = 2000;
// These lose nothing if they were part of a word, so they act at once.
const HARMLESS = ["j", "k", "x", "?", "？", "/", "."];
const FIELDS = "textarea, select, input:not([type=checkbox], [type=radio], [type=submit], [type=file])";
const MOVES = { j: 1, k: -1 };
const help = document.getElementById("help");
let chordStarted = -Infinity;
let lastTyped = -Infinity;
let lastMoved = -Infinity;
// The key that is waiting to see whether another follows.
let armed = null;

// Safari ends a composition before the key that ended it arrives, and marks that key with the code 229.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

function controlFor(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const item = currentItem();
  const everywhere = document.querySelector(`${selector}[data-anywhere]`);
  if (everywhere) return everywhere.checkVisibility() ? everywhere : null;
  if (key !== "x" && document.querySelector(".pick:checked")) return document.querySelector(`#bulk ${selector}`);
  return item?.hasAttribute("aria-busy") ? null : item?.querySelector(selector);
}

function press(control) {
  if (control.matches(FIELDS)) {
    control.focus();
    control.select();
  } else {
    control.click();
  }
}

function escape(target) {
  const panel = target.closest("details.panel[open]") ?? document.querySelector("details.panel[open]");
  if (panel) {
    panel.open = false;
    (panel.closest("[data-item]") ?? panel.querySelector("summary")).focus();
  } else if (target.matches(FIELDS)) {
    target.blur();
    target.closest("[data-item]")?.focus();
  } else {
    for (const box of document.querySelectorAll(".pick:checked")) box.click();
  }
}

function inField(event) {
  const field = event.target;
  if (event.key === "Enter" && field.closest("div.trial")) {
    event.preventDefault(); // The form around it would save the guard that is only being tried.
  } else if (event.key === "Enter" && !event.shiftKey && field.matches("[data-enter-sends]")) {
    event.preventDefault();
    if (!event.repeat) (field.closest(".panel") ?? field.form).querySelector("button.primary").click();
  } else if (event.key === "ArrowDown" && field.type === "search") {
    event.preventDefault();
    focusItem(document.querySelector("[data-item]"));
  }
}

// What a key would do, as the control to light up meanwhile and a function that does it. Null if it means nothing.
function meaningOf(key, isChord) {
  if (isChord) {
    const link = document.querySelector(`[data-go="${CSS.escape(key)}"]`);
    return link && { act: () => link.click() };
  }
  if (key in MOVES) return { act: () => step(MOVES[key]) };
  if (key === "?" || key === "？") return { act: () => help.showModal() };
  if (key === "z") return { act: () => whenIdle(() => latestUndo()?.click()) };
  const name = key === "enter" ? "o" : key;
  const control = controlFor(name);
  if (!control) return null;
  const subject = describeSubject();
  function act() {
    // A redraw may have come between the key and now.
    const again = subject === describeSubject() && controlFor(name);
    if (!again) return;
    // A key never acts on something that has been scrolled out of sight; it brings it back first.
    const item = again.closest("[data-item]");
    if (item && !isInView(item)) focusItem(item);
    else press(again);
  }
  return { control, act };
}

function describeSubject() {
  const item = currentItem();
  return [item?.id, ...[...(item?.querySelectorAll("[name=seen], [name=terms]") ?? [])].map(({ value }) => value)].join();
}

function arm({ control = document.body, act }) {
  control.classList.add("armed");
  armed = { control, timer: setTimeout(() => disarm() && act(), QUIET_MS) };
}

// Returns whether a key was waiting.
function disarm() {
  if (!armed) return false;
  clearTimeout(armed.timer);
  armed.control.classList.remove("armed");
  armed = null;
  return true;
}

function takeForTyping(event, lostAKey) {
  lastTyped = event.timeStamp;
  chordStarted = -Infinity;
  event.preventDefault(); // A space or Enter would press the button that has the focus.
  if (!lostAKey) return;
  showToast(words("typing"), "warning");
}

function stopTyping() {
  disarm();
  lastTyped = -Infinity;
}

function shortcut(key, event) {
  const now = event.timeStamp;
  const interrupts = disarm();
  if (interrupts || now - lastTyped < TYPING_MS) return takeForTyping(event, interrupts);
  if (key === "enter" && !event.target.matches("[data-item]")) return;
  const isChord = now - chordStarted < CHORD_MS;
  chordStarted = key === "g" && !isChord ? now : -Infinity;
  if (chordStarted === now) return;
  const meaning = meaningOf(key, isChord);
  if (!meaning) {
    // A space scrolls or presses a button, unless it comes in the middle of something.
    if (key !== " " || now - lastMoved < AFTER_MOVE_MS) takeForTyping(event, false);
    return;
  }
  event.preventDefault();
  if (!isChord && (HARMLESS.includes(key) || key === "enter")) {
    lastMoved = now;
    meaning.act();
  } else if (now - lastMoved < AFTER_MOVE_MS) {
    takeForTyping(event, true);
  } else {
    arm(meaning);
  }
}

document.addEventListener("pointerdown", stopTyping);
addEventListener("blur", disarm);

document.addEventListener("keydown", (event) => {
  if (isComposing(event)) return disarm();
  if (help?.open) return;
  if (event.key === "Escape") {
    stopTyping();
    return escape(event.target);
  }
  if (event.target.matches(FIELDS)) return inField(event);
  if (!help || event.ctrlKey || event.metaKey || event.altKey || document.body.dataset.shortcuts === "off") return;
  const key = event.key.toLowerCase();
  // A held key may move, but never decide.
  if (event.repeat && !(key in MOVES)) return;
  if (key.length === 1 || key === "enter") shortcut(key, event);
  else if (key !== "shift" && disarm()) lastTyped = event.timeStamp;
});
