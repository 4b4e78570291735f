// The queue: one proposal is open at a time, and a key decides it and opens the next.

import { base, inTurn, post, reloadAndSay, say, shortcut, undoing } from "./api.js";
import "./forms.js";

const DONE = { approve: "Approved", reject: "Rejected", pin: "Pinned" };
const form = document.getElementById("decide");
const all = document.getElementById("all");
const rows = [...document.querySelectorAll("#queue > li")];
const waiting = document.getElementById("waiting");
const undecidedElsewhere = Number(waiting.textContent) - rows.length;
// The rows that each decision removed, by its first id.
const removed = new Map();
let current = null;

const visible = () => rows.filter((row) => !row.hidden);
const box = (row) => row.querySelector("input");
const selected = () => visible().filter((row) => box(row).checked);

async function load(row) {
  if (!row || row.dataset.loaded) return;
  row.dataset.loaded = "yes";
  const detail = row.querySelector(".detail");
  const response = await fetch(`${base}/proposals/${row.dataset.id}`).catch(() => null);
  if (response?.ok) {
    // The server has escaped all captured text in this fragment.
    detail.innerHTML = await response.text();
  } else {
    detail.textContent = "The evidence could not be loaded. Reload the page.";
  }
}

function open(row, scroll = true) {
  current?.classList.remove("open");
  current = row ?? null;
  if (!current) return;
  current.classList.add("open");
  load(current).then(() => scroll && row === current && row.scrollIntoView({ block: "nearest" }));
  load(visible()[visible().indexOf(current) + 1]);
}

function move(by) {
  open(visible()[visible().indexOf(current) + by] ?? current);
}

function refresh() {
  const count = selected().length;
  document.getElementById("scope").textContent = count ? `${count} selected` : "Select all";
  all.checked = count > 0 && count === visible().length;
  waiting.textContent = undecidedElsewhere + visible().length;
  form.hidden = !visible().length;
  document.getElementById("empty").hidden = visible().length > 0;
}

function selectAll(checked) {
  for (const row of visible()) box(row).checked = checked;
  refresh();
}

function show(shown) {
  for (const row of shown) row.hidden = false;
  if (shown.length) open(shown[0]);
  refresh();
}

function decide(decision) {
  const chosen = selected().length ? selected() : current ? [current] : [];
  if (!chosen.length || document.body.classList.contains("viewer")) return;
  const { note, category } = Object.fromEntries(new FormData(form));
  const after = visible().slice(visible().indexOf(current));
  // The rows go at once, and come back if the server refuses.
  for (const row of chosen) row.hidden = true;
  for (const row of chosen) box(row).checked = false;
  form.reset();
  open(after.find((row) => !row.hidden) ?? visible().at(-1));
  refresh();
  inTurn(async () => {
    const reply = await post("proposals", { decision, note, category, ids: chosen.map((row) => row.dataset.id) });
    const done = chosen.filter((row) => reply.done.includes(Number(row.dataset.id)));
    const what = done.length === 1 ? done[0].querySelector(".url").textContent : `${done.length} proposals`;
    const text = done.length ? `${DONE[decision]}: ${what}` : "";
    removed.set(reply.decisions[0], done);
    show(chosen.filter((row) => !done.includes(row)));
    const morePages = document.querySelector(".pager") && !visible().length;
    const troubles = [...reply.refused, ...(reply.warnings ?? [])];
    if (morePages) inTurn(() => reloadAndSay(text, troubles));
    else say(text, troubles);
  });
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => current && box(current).click(),
  "*": () => selectAll(!all.checked),
  a: () => decide("approve"),
  r: () => decide("reject"),
  p: () => decide("pin"),
  c: () => form.elements.category.focus(),
  n: () => form.elements.note.focus(),
};

if (form) {
  const reload = undoing.after;
  undoing.after = (reply, ids) => {
    if (reply.refused.length || !removed.has(ids[0])) return reload(reply);
    show(removed.get(ids[0]));
    say("Undone.");
  };
  document.addEventListener("keydown", (event) => {
    if (["Escape", "Enter"].includes(event.key) && event.target.matches("#decide :is(input, select)")) {
      event.preventDefault();
      return event.target.blur();
    }
    const key = shortcut(event);
    // A key that is held down may move, but never decide.
    if (!Object.hasOwn(KEYS, key) || (event.repeat && !"jk".includes(key))) return;
    event.preventDefault();
    KEYS[key]();
  });
  form.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button) decide(button.value);
  });
  all.addEventListener("change", () => selectAll(all.checked));
  for (const row of rows) {
    box(row).addEventListener("change", refresh);
    row.querySelector(".summary").addEventListener("click", (event) => event.target !== box(row) && open(row));
  }
  open(rows[0], false);
}
