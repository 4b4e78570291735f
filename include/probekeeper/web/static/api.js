// Sends requests, says how they went, and keeps parts of the page up to date.

export const base = document.documentElement.dataset.base;

const notice = document.getElementById("notice");
const offerButton = document.getElementById("offer");
// The one request that the notice's button would send: an undo of what the notice tells, or a second try.
let offered = null;
let pending = Promise.resolve();

// Requests go one after another, so that a quick undo follows the decision that it undoes.
export function inTurn(work) {
  pending = pending.then(work, work);
  return pending;
}

// A part that holds something `data-awaited` is fetched again after that many seconds.
function watch(part) {
  const seconds = part.querySelector("[data-awaited]")?.dataset.awaited;
  clearTimeout(part.timer);
  if (seconds) part.timer = setTimeout(() => renew(part), seconds * 1000);
}

async function renew(part) {
  const response = await fetch(`${base}/${part.dataset.load}`).catch(() => null);
  // The server has escaped all text in these fragments.
  if (response?.ok) part.innerHTML = await response.text();
  else if (response?.status < 500) part.textContent = "This could not be loaded. Reload the page.";
  else return setTimeout(() => watch(part), 5000);
  watch(part);
}

export async function post(path, body) {
  const nothing = { done: [], waiting: [], decisions: [], refused: [], warnings: [] };
  try {
    const response = await fetch(`${base}/api/${path}`, {
      method: "POST",
      headers: { "X-Probekeeper": "1", "Content-Type": "application/json" },
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
    const reply = { ...nothing, ...(await response.json()) };
    const unpublished = document.getElementById("unpublished");
    if (unpublished && reply.done.length) renew(unpublished);
    return reply;
  } catch {
    return { ...nothing, refused: ["The server did not answer. Reload to see what was saved."] };
  }
}

export function say({ remark = "", refused = [], warnings = [], undo = null, offer = null }) {
  const text = notice.firstElementChild;
  text.textContent = [remark, ...refused, ...warnings].filter(Boolean).join("\n");
  offered = undo ? { ...undo, isUndo: true } : offer;
  offerButton.hidden = !offered;
  offerButton.textContent = offered?.label ?? "";
  notice.classList.toggle("refused", refused.length > 0);
  notice.hidden = !text.textContent;
  text.scrollTop = 0;
}

export function reloadAndSay(reply) {
  sessionStorage.said = JSON.stringify(reply);
  location.reload();
}

export function isRefused(reply) {
  return reply.refused.length > 0 && !reply.done.length && !reply.remark;
}

// By default the page is loaded again; the queue puts its rows back instead.
export const offers = {
  after: (reply, taken) => {
    if (isRefused(reply)) return say(reply);
    // If a part was refused, only the server knows how much was undone.
    const remark = reply.refused.length ? reply.remark : taken.label.replace("Undo", "Undone:");
    reloadAndSay(taken.isUndo ? { ...reply, undo: null, remark } : reply);
  },
};

function takeOffer(onlyUndo) {
  inTurn(async () => {
    const taken = offered;
    if (!taken || (onlyUndo && !taken.isUndo)) {
      return say({ remark: "There is nothing to undo here. Older decisions are under Decisions." });
    }
    say({ remark: "Working…" });
    offers.after(await post(taken.path, taken.body), taken);
  });
}

// A key as on a Latin layout, so that shortcuts work on Persian and Russian keyboards too.
export function shortcut(event) {
  const typing = event.target.matches("select, textarea, input:not([type=checkbox], [type=file])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return "";
  if (event.code === "Digit8" && event.shiftKey && event.key !== "(") return "*";
  const letter = /^Key(.)$/.exec(event.code)?.[1];
  return letter && !/^[a-z]$/i.test(event.key) ? letter.toLowerCase() : event.key;
}

offerButton.addEventListener("click", (event) => event.detail < 2 && takeOffer(false));
document.getElementById("dismiss").addEventListener("click", () => say({}));
document.addEventListener("keydown", (event) => shortcut(event) === "u" && !event.repeat && takeOffer(true));
document.querySelectorAll("[data-load]").forEach(watch);
if (sessionStorage.said) {
  say(JSON.parse(sessionStorage.said));
  sessionStorage.removeItem("said");
}
