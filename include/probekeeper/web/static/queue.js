// The queue: one proposal is open at a time, and a key decides it and opens the next.

import { base, inTurn, offers, post, reloadAndSay, say, shortcut } from "./api.js";
import "./forms.js";

// A second tap this soon was aimed at the proposal that the first one decided.
const MILLISECONDS_TO_SEE = 400;
const [desk, card, form, all, waiting, showSide] = ["desk", "card", "decide", "all", "waiting", "show-side"].map((id) =>
  document.getElementById(id),
);
const rows = [...document.querySelectorAll("#queue > li")];
const elsewhere = Number(waiting.textContent) - rows.length;
const cards = new Map();
// The decisions made on this page, newest last: each with its undo, and the rows that it removed.
const made = [];
let current = null;
// The row whose card is on the screen.
let shown = null;
let decidedAt = -Infinity;

const visible = () => rows.filter((row) => !row.hidden);
const box = (row) => row.querySelector("input");
const selected = () => visible().filter((row) => box(row)?.checked);

function fetchCard(row) {
  if (!cards.has(row)) {
    const asked = fetch(`${base}/proposals/${row.dataset.id}`);
    cards.set(row, asked.then((response) => (response.ok ? response.text() : null)).catch(() => null));
  }
  return cards.get(row);
}

async function open(row) {
  current?.removeAttribute("aria-current");
  current = row ?? null;
  shown = null;
  refresh();
  if (!row) return;
  row.setAttribute("aria-current", "true");
  // In the address, so that going back or loading again finds the place.
  history.replaceState(null, "", `#${row.dataset.id}`);
  const list = row.parentElement;
  list.scrollTop = Math.min(Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight), row.offsetTop);
  card.setAttribute("aria-busy", "true");
  const html = await fetchCard(row);
  if (row !== current) return;
  card.removeAttribute("aria-busy");
  if (html === null) {
    cards.delete(row);
    card.textContent = "The evidence could not be loaded. Reload the page.";
    return;
  }
  // The server has escaped all captured text in this fragment.
  card.innerHTML = html;
  card.scrollTop = 0;
  if (card.getBoundingClientRect().top < 0) desk.scrollIntoView();
  shown = row;
  refresh();
  const next = visible()[visible().indexOf(row) + 1];
  if (next) fetchCard(next);
}

function move(by) {
  open(visible()[visible().indexOf(current) + by] ?? current);
}

function refresh() {
  const count = selected().length;
  if (form) {
    document.getElementById("scope").textContent = count ? `${count} selected: your answer is for all` : "Select all";
    all.checked = count > 0 && count === visible().length;
    form.elements.category.hidden = !count && !card.firstElementChild?.dataset.takesCategory;
    form.classList.toggle("for-many", count > 0);
  }
  showSide.textContent = `${visible().indexOf(current) + 1} of ${visible().length}${count ? `, ${count} selected` : ""} ▾`;
  waiting.textContent = elsewhere + rows.filter((row) => !row.hidden || row.dataset.stillWaits).length;
  desk.hidden = !visible().length;
  document.getElementById("empty").hidden = visible().length > 0;
}

function selectAll(checked) {
  for (const row of visible()) box(row).checked = checked;
  refresh();
}

function putBack(returned) {
  for (const row of returned) {
    row.hidden = false;
    cards.delete(row);
  }
  if (returned.length) open(returned[0]);
  else refresh();
}

function decide(decision, chosen = selected()) {
  if (!chosen.length && shown) chosen = [shown];
  if (!chosen.length) return;
  const { note, category } = form.elements;
  const typed = { note: note.value, category: category.hidden ? "" : category.value };
  const after = visible().slice(visible().indexOf(current));
  // The rows go at once, and come back if the server refuses.
  for (const row of chosen) row.hidden = true;
  for (const row of chosen) box(row).checked = false;
  decidedAt = performance.now();
  form.reset();
  open(after.find((row) => !row.hidden) ?? visible().at(-1));
  inTurn(async () => {
    const reply = await post("proposals", { decision, ...typed, ids: chosen.map((row) => row.dataset.id) });
    const among = (ids) => chosen.filter((row) => ids.includes(Number(row.dataset.id)));
    const done = among(reply.done);
    for (const row of chosen) row.dataset.stillWaits = among(reply.waiting).includes(row) ? "yes" : "";
    if (reply.undo) made.push({ undo: reply.undo, rows: done });
    putBack(chosen.filter((row) => !done.includes(row)));
    if (done.length < chosen.length) {
      note.value = [typed.note, note.value].filter(Boolean).join(" ");
      category.value ||= typed.category;
    }
    if (!visible().length && document.querySelector(".pager")) inTurn(() => reloadAndSay(reply));
    else say(reply);
  });
}

function afterUndo(reloadPage) {
  return (reply, taken) => {
    if (reply.refused.length || made.at(-1)?.undo.body !== taken.body) return reloadPage(reply, taken);
    putBack(made.pop().rows);
    say({ remark: taken.label.replace("Undo", "Undone:"), undo: made.at(-1)?.undo });
  };
}

function toggleSide(isOpen) {
  desk.classList.toggle("choosing", isOpen);
  showSide.setAttribute("aria-expanded", isOpen);
}

const MOVES = { j: () => move(1), k: () => move(-1) };
const CHANGES = {
  x: () => current && box(current).click(),
  "*": () => selectAll(!all.checked),
  a: () => decide("approve"),
  r: () => decide("reject"),
  p: () => form.querySelector("[value=pin]") && decide("pin"),
  c: () => form.elements.category.focus(),
  n: () => form.elements.note.focus(),
};

if (desk) {
  const keys = form ? { ...MOVES, ...CHANGES } : MOVES;
  offers.after = afterUndo(offers.after);
  document.addEventListener("keydown", (event) => {
    if (["Escape", "Enter"].includes(event.key) && event.target.matches("#decide :is(input, select)")) {
      event.preventDefault();
      return event.target.blur();
    }
    const key = shortcut(event);
    // A key that is held down may move, but never decide.
    if (!Object.hasOwn(keys, key) || (event.repeat && !Object.hasOwn(MOVES, key))) return;
    event.preventDefault();
    keys[key]();
  });
  form?.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button && event.detail < 2 && performance.now() - decidedAt > MILLISECONDS_TO_SEE) decide(button.value);
  });
  all?.addEventListener("change", () => selectAll(all.checked));
  document.getElementById("approve-plain")?.addEventListener("click", () => decide("approve_plain", visible()));
  showSide.addEventListener("click", () => toggleSide(!desk.classList.contains("choosing")));
  for (const step of desk.querySelectorAll("[data-key]")) step.addEventListener("click", MOVES[step.dataset.key]);
  for (const row of rows) {
    box(row)?.addEventListener("change", refresh);
    row.querySelector("button").addEventListener("click", () => (toggleSide(false), open(row)));
  }
  open(rows.find((row) => `#${row.dataset.id}` === location.hash) ?? rows[0]);
}
