// Forms that post JSON, the spreadsheet upload, and filters.

import { base, inTurn, isRefused, post, reloadAndSay, say } from "./api.js";

const LISTS = ["urls", "ids"];
// Until the answer has come, or the next page, so that a double click sends once.
let isSending = false;

function valuesOf(form, submitter) {
  const data = new FormData(form, submitter);
  const values = Object.fromEntries(data);
  for (const name of LISTS) if (data.has(name)) values[name] = data.getAll(name);
  const rows = [...form.querySelectorAll("[data-was]:is(:checked, [type=hidden])")];
  if (rows.length) values.was = Object.fromEntries(rows.map((row) => [row.value, row.dataset.was]));
  const fromLink = form.querySelector("[data-from-link]");
  if (fromLink) values[fromLink.name] = location.hash.slice(1);
  return values;
}

function showInvitation({ link, name }) {
  const dialog = document.getElementById("invitation");
  dialog.querySelector("bdi").textContent = name;
  dialog.querySelector("input").value = link;
  dialog.addEventListener("close", () => location.reload());
  say({});
  dialog.showModal();
  dialog.querySelector("input").select();
}

function send(path, body, then) {
  if (isSending) return;
  isSending = true;
  inTurn(async () => {
    say({ remark: "Working…" });
    const reply = await post(path, body);
    isSending = !isRefused(reply);
    // The form keeps what was typed.
    if (isRefused(reply)) say(reply);
    else if (reply.link) showInvitation(reply);
    else if (reply.go_to) location.assign(base + reply.go_to);
    else if (then) location.replace(then);
    else reloadAndSay(reply);
  });
}

// On the document, since some forms arrive after the page.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  const question = event.submitter?.dataset.confirm ?? form.dataset.confirm;
  if (!question || confirm(question)) send(form.dataset.post, valuesOf(form, event.submitter), form.dataset.then);
});

for (const form of document.querySelectorAll("form[data-post]")) {
  // Enter in a note must not press whichever decision happens to stand first.
  form.addEventListener("keydown", (event) => {
    const ambiguous = form.querySelectorAll("button").length > 1 && event.target.matches("input");
    if (event.key === "Enter" && ambiguous) event.preventDefault();
  });
}

for (const input of document.querySelectorAll("[data-upload]")) {
  input.addEventListener("change", () => {
    if (input.files[0]) send(input.dataset.upload, input.files[0]);
    // Otherwise choosing a corrected file of the same name would be no change.
    input.value = "";
  });
}

for (const choice of document.querySelectorAll("[data-instant] select")) {
  choice.addEventListener("change", () => choice.form.requestSubmit());
}

for (const input of document.querySelectorAll("[data-filter]")) {
  input.addEventListener("input", () => {
    for (const row of document.querySelectorAll(input.dataset.filter)) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(input.value.trim().toLowerCase());
    }
  });
}

// A page that the browser kept for its Back button shows rows that have been decided since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
