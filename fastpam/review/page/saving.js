// Edits go to the server one at a time, in the order of the keys, however fast those come.
import { post } from "./api.js";
import { byId, toast } from "./dom.js";
import { absorb, changed, getCalls, state, survey } from "./store.js";

const undone = [];
let queue = Promise.resolve();
let failures = 0;
let waiting = 0;

/** What was asked for behind an action that fails is dropped: it was meant for what would have come next. */
export function inTurn(action) {
  const failuresBefore = failures;
  document.body.ariaBusy = ++waiting > 0;
  queue = queue
    .then(() => failures === failuresBefore && action())
    .catch((error) => (failures++, toast(error.message, true)))
    .then(() => (document.body.ariaBusy = --waiting > 0));
}

export const versions = (calls) => calls.map((call) => [call.id, call.action_id]);

export async function save(route, body) {
  const done = await stored(route, body);
  survey.actions.push(done.action_id);
  undone.length = 0;
  return done;
}

/** One step back or, with `back` false, forward again. */
export async function undo(back) {
  const [from, to] = back ? [survey.actions, undone] : [undone, survey.actions];
  if (!from.length) return toast(`Nothing to ${back ? "undo" : "redo"}`);
  const done = await stored("undo", { action_id: from.at(-1), undone: back }).catch((error) => {
    if (error.stale) from.pop();
    throw error;
  });
  to.push(from.pop());
  toast(`${back ? "Undid" : "Redid"}: ${done.kind}${done.calls.length > 1 ? `, ${done.calls.length} calls` : ""}`);
  return done;
}

async function stored(route, body) {
  const show = (textContent, className = "") => Object.assign(byId("saved"), { textContent, className });
  show("Saving…");
  try {
    const done = await post(route, body);
    state.edits++;
    absorb(done);
    show("✓ Saved");
    return done;
  } catch (error) {
    show("Not saved", "failed");
    if (error.stale?.length) await getCalls("standing", { ids: error.stale });
    throw error;
  } finally {
    changed();
  }
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
