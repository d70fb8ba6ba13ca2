// Carries what a person was in the middle of across a redraw: typed text, ticks, open panels, the selection and the focus.
import { currentItem, neighbours } from "./items.js";
import { showToast, words } from "./toasts.js";

const byId = (id) => document.getElementById(id);
const EDITABLE = ".panel :is(textarea, select, [type=text], [name=last_day], .remove):not(.trial *)";
const isBox = (field) => ["checkbox", "radio"].includes(field.type);

function isChanged(field) {
  if (field.tagName === "SELECT") return field.selectedIndex !== Math.max([...field.options].findIndex((one) => one.defaultSelected), 0);
  return isBox(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
}

// A field of `places` with an edit that sending `form` by `button` would throw away.
export function textAtRisk(places, form, button) {
  const fields = places.flatMap((place) => [...place.querySelectorAll(EDITABLE)]);
  const isSent = (field) => field.form === form && [undefined, button?.value].includes(field.dataset.onlyFor);
  const holdsAnEdit = (field) => isChanged(field) && (field.value.trim() || field.defaultValue);
  return fields.find((field) => holdsAnEdit(field) && !isSent(field));
}

// One end of a selection, as the text before it in the nearest element that has an id.
function describeEnd(node, offset) {
  const holder = (node.nodeType === Node.ELEMENT_NODE ? node : node.parentElement).closest("[id]");
  const before = new Range();
  before.setStart(holder, 0);
  before.setEnd(node, offset);
  return { id: holder.id, before: before.toString() };
}

function findEnd({ id, before }) {
  if (!byId(id)?.textContent.startsWith(before)) return null;
  const texts = document.createTreeWalker(byId(id), NodeFilter.SHOW_TEXT);
  let left = before.length;
  while (texts.nextNode()) {
    if (left <= texts.currentNode.length) return [texts.currentNode, left];
    left -= texts.currentNode.length;
  }
  return null;
}

function saveSelection(region) {
  const { isCollapsed, anchorNode, anchorOffset, focusNode, focusOffset } = getSelection();
  if (isCollapsed || !region.contains(anchorNode) || !region.contains(focusNode)) return [];
  return [describeEnd(anchorNode, anchorOffset), describeEnd(focusNode, focusOffset)];
}

export function saveDrafts(region) {
  const active = document.activeElement;
  const item = currentItem();
  const fields = [...region.querySelectorAll("input[id], textarea[id], select[id]")].filter(isChanged);
  return {
    fields: fields.map((field) => ({ id: field.id, value: field.value, checked: field.checked, type: field.type })),
    open: [...region.querySelectorAll("details[id][open]")].map((panel) => panel.id),
    focus: region.contains(active) ? [active, ...(item ? [item, ...neighbours(item)] : [])].map(({ id }) => id) : [],
    selection: saveSelection(region),
    caret: [active?.selectionStart, active?.selectionEnd],
  };
}

// `wanted` are ids that should have the focus instead, if they are there.
export function restoreDrafts({ fields, open, focus, caret, selection }, wanted) {
  for (const id of open) byId(id)?.setAttribute("open", "");
  for (const draft of fields) {
    const field = byId(draft.id);
    if (field) field[isBox(draft) ? "checked" : "value"] = isBox(draft) ? draft.checked : draft.value;
    else if (["text", "textarea"].includes(draft.type) && draft.value) showToast(words("kept"), "warning", draft.value);
  }
  const isTyping = caret[0] != null;
  const choices = [...(isTyping ? [] : wanted), ...focus].map(byId).filter(Boolean);
  const target = choices.find((element) => element.checkVisibility()) ?? (focus.length ? byId("main") : null);
  target?.focus({ preventScroll: true });
  if (target?.matches("[data-item]")) target.scrollIntoView({ block: "nearest" });
  else if (isTyping) target?.setSelectionRange?.(...caret);
  const [start, end] = selection.map(findEnd);
  if (start && end) getSelection().setBaseAndExtent(...start, ...end);
}
