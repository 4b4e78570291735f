// Forms that post JSON, the spreadsheet upload, and the filter on the list of lists.

import { inTurn, post, reloadAndSay, say } from "./api.js";

const LISTS = ["urls", "ids"];

function valuesOf(form, submitter) {
  const data = new FormData(form, submitter);
  const values = Object.fromEntries(data);
  for (const name of LISTS) if (data.has(name)) values[name] = data.getAll(name);
  const ticked = [...form.querySelectorAll("[data-was]:checked")];
  if (ticked.length) values.was = Object.fromEntries(ticked.map((box) => [box.value, box.dataset.was]));
  return values;
}

async function send(path, body, then) {
  say("Working…");
  const reply = await post(path, body);
  if (!reply.ok || (reply.refused.length && !reply.done.length)) say("", reply.refused);
  else if (then) location.assign(then);
  else reloadAndSay(reply.remark ?? "Saved.", [...reply.refused, ...(reply.warnings ?? [])]);
}

for (const form of document.querySelectorAll("form[data-post]")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const values = valuesOf(form, event.submitter);
    if (form.querySelector("[data-was]") && !values.urls) return say("", ["Select some URLs first."]);
    inTurn(() => send(form.dataset.post, values, form.dataset.then));
  });
  // Enter in a note must not press whichever decision happens to stand first.
  form.addEventListener("keydown", (event) => {
    const ambiguous = form.querySelectorAll("button").length > 1 && event.target.matches("input");
    if (event.key === "Enter" && ambiguous) event.preventDefault();
  });
}

for (const input of document.querySelectorAll("[data-upload]")) {
  input.addEventListener("change", () => input.files[0] && inTurn(() => send(input.dataset.upload, input.files[0])));
}

for (const input of document.querySelectorAll("[data-filter]")) {
  input.addEventListener("input", () => {
    for (const row of document.querySelectorAll(input.dataset.filter)) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(input.value.trim().toLowerCase());
    }
  });
}
