// What the page knows. A call changes here only when the server says so, which it does once the change is stored.
import { get } from "./api.js";

const BATCH = 96;

export const survey = { labels: [], actions: [] };
export const calls = new Map();
/** The calls that passed the filter when they were listed. Deciding one leaves it in its place. */
export const list = { query: {}, ids: [], listedAs: new Map(), after: null, ended: false, index: 0, coming: null };
/** `selected` may be a call beside the list's current one. `edits` tells an answer that an edit has overtaken. */
export const state = { mode: "gallery", selected: null, overlay: true, edits: 0, counts: null };

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const changed = () => listeners.forEach((listener) => listener());

export const selectedCall = () => calls.get(state.selected);
export const stateOf = (call) => call.review ?? "unreviewed";
export const labelOf = (call) => call.label || "unlabelled";
export const untouched = (id) => calls.get(id)?.action_id === list.listedAs.get(id);

export function absorb({ calls: standing, gone = [] }) {
  for (const call of standing) {
    calls.set(call.id, call);
    if (call.label && !survey.labels.includes(call.label)) survey.labels.push(call.label);
  }
  for (const id of gone) calls.delete(id);
}

/** Asks again if an edit was stored meanwhile, so that an old answer never hides it. */
export async function getCalls(route, values) {
  for (;;) {
    const edits = state.edits;
    const answer = await get(route, values);
    if (edits === state.edits) return (absorb(answer), answer);
  }
}

export async function startList(query) {
  Object.assign(list, { query, ids: [], listedAs: new Map(), after: null, ended: false, index: 0, coming: null });
  await listUpTo(BATCH);
  goTo(0);
}

export async function listUpTo(count) {
  while (!list.ended && list.ids.length < count) await (list.coming ??= listMore());
}

async function listMore() {
  const { query } = list;
  try {
    const answer = await getCalls("calls", { ...query, ...list.after, size: BATCH });
    if (query !== list.query) return;
    for (const call of answer.calls.filter(({ id }) => !list.listedAs.has(id))) {
      list.ids.push(call.id);
      list.listedAs.set(call.id, call.action_id);
    }
    Object.assign(list, { after: answer.after, ended: answer.after === null });
  } finally {
    if (query === list.query) list.coming = null;
  }
}

export function goTo(index) {
  list.index = index;
  state.selected = list.ids[index] ?? null;
  changed();
}

/** The nearest place from `index` on, going by `step`, whose call is wanted; null if the list ends first. */
export async function seek(index, step, wanted = (id) => calls.has(id)) {
  for (; index >= 0; index += step) {
    await listUpTo(index + 1);
    if (index >= list.ids.length && step > 0) break;
    if (index < list.ids.length && wanted(list.ids[index])) return index;
  }
  return null;
}
