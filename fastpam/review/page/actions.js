// What the commands do.
import { get } from "./api.js";
import { byId, counted, element, toast } from "./dom.js";
import { layout } from "./gallery.js";
import { callAt, continuation } from "./hits.js";
import { stop } from "./player.js";
import { inTurn, save, undo, versions } from "./saving.js";
import { boxOf } from "./spectrogram.js";
import { calls, changed, goTo, list, seek, selectedCall, state, survey, untouched } from "./store.js";
import { choose, reshape, splitAt, tool } from "./tools.js";
import {
  currentScales,
  load,
  moveTo,
  pan,
  recentre,
  scene,
  selectedShape,
  show,
  showCall,
  shownCalls,
} from "./view.js";

const inEditor = () => state.mode === "editor";

export function setMode(mode) {
  document.body.dataset.mode = state.mode = mode;
  // The current call may have been joined to another.
  const standing = list.ids.findIndex((id, index) => index >= list.index && calls.has(id));
  if (!inEditor())
    goTo(
      standing < 0
        ? Math.max(
            list.ids.findLastIndex((id) => calls.has(id)),
            0,
          )
        : standing,
    );
  look();
}

/** Brings the selected call into view. */
export function look() {
  stop();
  if (inEditor() && selectedCall()) showCall(selectedCall());
  choose(null);
}

export async function step(by) {
  const index =
    (await seek(list.index + by, Math.sign(by))) ?? (await seek(Math.max(list.index + by, 0), -Math.sign(by)));
  if (index === null || (index === list.index && state.selected === list.ids[index])) {
    return toast(by > 0 ? "This is the last" : "This is the first");
  }
  goTo(index);
  look();
}

export const turnPage = (by) => step(layout().first + by * layout().size - list.index || -1);

/** On to the next call that still waits. The gallery does not leave a page with calls undecided. */
async function advance() {
  const { first, size, ids } = layout();
  let index = await seek(list.index, 1, untouched);
  const skipped = inEditor() ? undefined : ids.find((id) => untouched(id) && !calls.get(id).review);
  if (skipped && (index === null || index >= first + size)) index = list.ids.indexOf(skipped);
  if (index === null)
    return toast(list.ids.some(untouched) ? "That was the last; some before it were passed over" : "That was the last");
  goTo(index);
  look();
}

export async function decide(review) {
  const call = selectedCall();
  if (call.review !== review) await save("decide", { calls: versions([call]), review });
  else if (untouched(call.id)) list.listedAs.set(call.id, -1);
  if (review) await advance();
  else if (inEditor()) await load();
}

/** Calls that were decided one by one stay as they are. */
export async function decidePage(review) {
  const { first, size, ids } = layout();
  const waiting = ids
    .filter(untouched)
    .map((id) => calls.get(id))
    .filter((call) => !call.review || list.query.state);
  if (waiting.length) await save("decide", { calls: versions(waiting), review });
  toast(`${review === "accepted" ? "Accepted" : "Rejected"} ${counted(waiting.length, "call")}`);
  const index = await seek(first + size, 1);
  if (index !== null) goTo(index);
}

export async function relabel(label) {
  if (label) await save("relabel", { calls: versions([selectedCall()]), label });
}

export function askLabel() {
  byId("names").replaceChildren(...survey.labels.map((value) => element("option", { value })));
  byId("name").value = "";
  byId("naming").showModal();
}

export async function stepBack(back) {
  const done = await undo(back),
    call = done?.calls[0];
  if (!done) return;
  const visible =
    inEditor() &&
    scene.view &&
    shownCalls().some(
      ({ call: other, shape }) =>
        other.id === call?.id && shape.end_s > scene.view.start_s && shape.start_s < scene.view.end_s,
    );
  if (call && list.listedAs.has(call.id)) list.index = list.ids.indexOf(call.id);
  state.selected = call && (inEditor() || list.listedAs.has(call.id)) ? call.id : (list.ids[list.index] ?? null);
  if (call && !visible) look();
  else if (inEditor() && scene.view) await load();
  changed();
}

export function correct() {
  if (!selectedCall().contour.length) return toast("It has no contour yet: T traces one in its box");
  choose("correct");
}

export function trace() {
  const box = selectedShape() ?? boxOf(selectedCall());
  const padded = {
    start_s: box.start_s - 0.01,
    end_s: box.end_s + 0.01,
    low_hz: box.low_hz - 100,
    high_hz: box.high_hz + 100,
  };
  return reshape("box", [selectedCall()], { ...padded, trace: true });
}

export function split(pointer) {
  const shape = selectedShape(),
    time_s = pointer?.point[0];
  return shape && shape.start_s < time_s && time_s < shape.end_s ? splitAt(time_s) : choose("split");
}

export function join(pointer) {
  const to = currentScales(),
    under = pointer && callAt(to, pointer.x, pointer.y);
  const other = under && under.id !== state.selected && under.label === selectedCall().label ? under : continuation(to);
  return other ? reshape("join", [selectedCall(), other]) : toast("No other call with this label is in view");
}

/** The mark vouches for the whole band, so all of that is shown first. */
export async function mark(complete) {
  const top_hz = scene.view.sample_rate / 2;
  if (complete && scene.view.high_hz - scene.view.low_hz < 0.99 * top_hz) {
    moveTo({ ...scene.view, low_hz: 0, high_hz: top_hz });
    return toast("This is the whole band: press M again if no call is missing");
  }
  const done = await save("mark", { ...scene.view, complete });
  await load();
  const { start_s, end_s } = scene.view;
  const open = shownCalls().filter(
    ({ call, shape }) => (call.review ?? "unsure") === "unsure" && shape.end_s > start_s && shape.start_s < end_s,
  );
  const accepted = done.calls.length ? `, and accepted ${counted(done.calls.length, "call")} in it` : "";
  const left = open.length ? `. The time of ${counted(open.length, "undecided call")} does not count yet` : "";
  toast(complete ? `Marked this view as fully reviewed${accepted}${left}` : "Took the mark off this view");
}

export function pageAlong(by) {
  pan(by * 0.8 * (scene.view.end_s - scene.view.start_s));
  if (!tool.name) recentre();
}

export async function findFiles() {
  const containing = byId("search").value,
    found = await get("files", { containing });
  if (containing !== byId("search").value) return;
  const buttons = found.flatMap(({ id, name, channels, sample_rate }) =>
    Array.from({ length: channels }, (_, index) => {
      const view = {
        file_id: id,
        channel: index + 1,
        sample_rate,
        start_s: 0,
        end_s: 5,
        low_hz: 0,
        high_hz: sample_rate / 2,
      };
      const onclick = () => inTurn(() => openView(view));
      return element("button", { onclick }, channels > 1 ? `${name}, channel ${index + 1}` : name);
    }),
  );
  byId("files").replaceChildren(...buttons);
}

function openView(view) {
  byId("opening").close();
  state.selected = null;
  setMode("editor");
  return show(view);
}
