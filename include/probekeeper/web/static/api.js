// Sends decisions, says how they went, and keeps what is needed to undo them.

export const base = document.documentElement.dataset.base;

const notice = document.getElementById("notice");
const undoButton = document.getElementById("undo");
// In session storage, so that an undo outlives the reload that follows a form.
const undoable = JSON.parse(sessionStorage.undoable ?? "[]");
let pending = Promise.resolve();

// Requests go one after another, so that a quick undo follows the decision that it undoes.
export function inTurn(work) {
  pending = pending.then(work, work);
  return pending;
}

const unpublished = document.getElementById("unpublished");

async function showUnpublished() {
  const response = unpublished && (await fetch(`${base}/unpublished`).catch(() => null));
  // The server has escaped all text in this fragment.
  if (response?.ok) unpublished.innerHTML = await response.text();
}

// Inside Airflow a release is on its way, and the notice goes when it is out.
setInterval(() => !document.hidden && unpublished?.querySelector("[data-awaited]") && showUnpublished(), 10_000);

export async function post(path, body) {
  try {
    const response = await fetch(`${base}/api/${path}`, {
      method: "POST",
      headers: { "X-Probekeeper": "1", "Content-Type": "application/json" },
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
    const reply = { done: [], decisions: [], refused: [], ok: response.ok, ...(await response.json()) };
    if (reply.decisions.length) {
      undoable.push(reply.decisions);
      sessionStorage.undoable = JSON.stringify(undoable.slice(-50));
    }
    showUnpublished();
    return reply;
  } catch {
    return { done: [], decisions: [], refused: ["The server did not answer. Reload to see what was saved."] };
  }
}

export function say(text, refused = []) {
  notice.firstElementChild.textContent = [text, ...refused].filter(Boolean).join("\n");
  notice.classList.toggle("refused", refused.length > 0);
  // Beside a bare refusal, Undo would take back an earlier decision.
  undoButton.hidden = !undoable.length || !text;
  notice.hidden = !text && !refused.length;
}

export function reloadAndSay(text, refused = []) {
  sessionStorage.said = JSON.stringify([text, refused]);
  location.reload();
}

// By default an undo reloads the page; the queue puts its rows back instead.
export const undoing = { after: (reply) => reloadAndSay(reply.done.length ? "Undone." : "", reply.refused) };

function undo() {
  inTurn(async () => {
    const ids = undoable.pop();
    if (!ids) return say("There is nothing to undo here. Older decisions are under Decisions.");
    sessionStorage.undoable = JSON.stringify(undoable);
    undoing.after(await post("undo", { ids }), ids);
  });
}

// A key as on a Latin layout, so that shortcuts work on Persian and Russian keyboards too.
export function shortcut(event) {
  const typing = event.target.matches("select, textarea, input:not([type=checkbox], [type=file])");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return "";
  const letter = /^Key(.)$/.exec(event.code)?.[1];
  return letter && !/^[a-z]$/i.test(event.key) ? letter.toLowerCase() : event.key;
}

undoButton.addEventListener("click", undo);
notice.addEventListener("click", (event) => (notice.hidden = event.target !== undoButton));
document.addEventListener("keydown", (event) => shortcut(event) === "u" && !event.repeat && undo());
if (sessionStorage.said) {
  say(...JSON.parse(sessionStorage.said));
  sessionStorage.removeItem("said");
}
