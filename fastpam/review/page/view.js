// Where the editor looks, and what lies there.
import { byId, clamp, debounced } from "./dom.js";
import { shapeOf } from "./drawing.js";
import { fetchPicture, scales, shaded, viewOf } from "./spectrogram.js";
import { calls, changed, getCalls, list, listUpTo, state, survey } from "./store.js";

const MARGINS = { left: 62, top: 12, right: 12, bottom: 26 };
const SHORTEST_S = 0.02,
  NARROWEST_HZ = 500;
export const canvas = byId("canvas");

/** `files` are the view's own and those that touch it, each with its place in the view's time. */
export const scene = { view: null, files: [], ids: new Set(), picture: null, error: null };

const area = () => ({
  ...MARGINS,
  width: canvas.clientWidth - MARGINS.left - MARGINS.right,
  height: canvas.clientHeight - MARGINS.top - MARGINS.bottom,
});
export const currentScales = () => scales(scene.view, area());
export const offsetOf = (file_id) =>
  file_id === scene.view.file_id ? 0 : scene.files.find(({ id }) => id === file_id)?.start_s;

/** Each call that can be drawn, with its shape in the view's time. */
export function shownCalls() {
  const known = [...new Set([...scene.ids, state.selected])].map((id) => calls.get(id));
  return known
    .filter((call) => call?.channel === scene.view.channel && offsetOf(call.file_id) !== undefined)
    .map((call) => ({ call, shape: shapeOf(call, offsetOf(call.file_id)) }));
}
export const selectedShape = () => shownCalls().find(({ call }) => call.id === state.selected)?.shape;

export function show(view) {
  if (view.file_id !== scene.view?.file_id || view.channel !== scene.view?.channel) scene.files = [];
  Object.assign(scene, { view, picture: null, error: null });
  return load();
}

/** Resolves when the picture is there. The next calls' pictures are fetched after it. */
export async function showCall(call) {
  await show(viewOf(call, false));
  const index = list.index;
  await listUpTo(index + 3).catch(() => {});
  for (const next of list.ids.slice(index + 1, index + 3).map((id) => calls.get(id))) {
    const entry = next && index === list.index && fetchPicture(viewOf(next, false), area());
    if (entry && (await entry.ready) && entry.picture) shaded(entry.picture);
  }
}

export async function load() {
  const { view } = scene,
    entry = fetchPicture(view, area());
  const pictured = entry.ready.then(() => {
    if (view !== scene.view) return;
    Object.assign(scene, { picture: entry.picture, error: entry.error });
    changed();
  });
  const margin_s = Math.min(view.end_s - view.start_s, (survey.longest_view_s - view.end_s + view.start_s) / 2);
  const nearby = await getCalls("nearby", {
    ...view,
    start_s: view.start_s - margin_s,
    end_s: view.end_s + margin_s,
  }).catch(() => null);
  if (nearby && view.file_id === scene.view.file_id && view.channel === scene.view.channel) {
    Object.assign(scene, { files: nearby.files, ids: new Set(nearby.calls.map(({ id }) => id)) });
    changed();
  }
  await pictured;
}

/** The old picture is stretched at once, and a sharp one follows when the movement rests. */
export function moveTo({ start_s, end_s, low_hz, high_hz }) {
  const top_hz = scene.view.sample_rate / 2;
  const first_s = Math.min(0, ...scene.files.map((file) => file.start_s));
  const last_s = Math.max(...scene.files.map((file) => file.end_s), scene.files.length ? 0 : end_s);
  const seconds = end_s - start_s,
    hertz = Math.min(high_hz - low_hz, top_hz);
  start_s = clamp(start_s, first_s - seconds / 8, Math.max(last_s - (seconds * 7) / 8, first_s - seconds / 8));
  low_hz = clamp(low_hz, 0, top_hz - hertz);
  scene.view = { ...scene.view, start_s, end_s: start_s + seconds, low_hz, high_hz: low_hz + hertz };
  changed();
  loadSoon();
}

const loadSoon = debounced(load, 70);

/** Makes the file at the view's middle its own, so that one can page on through a whole run of files. */
export function recentre() {
  const { view } = scene,
    middle_s = (view.start_s + view.end_s) / 2;
  const file = scene.files.find(({ start_s, end_s }) => start_s <= middle_s && middle_s < end_s);
  if (!file || file.id === view.file_id) return;
  const moved = (span) => ({ ...span, start_s: span.start_s - file.start_s, end_s: span.end_s - file.start_s });
  Object.assign(scene, { view: { ...moved(view), file_id: file.id }, files: scene.files.map(moved) });
}

export function pan(seconds, hertz = 0, from = scene.view) {
  const { start_s, end_s, low_hz, high_hz } = from;
  moveTo({ start_s: start_s + seconds, end_s: end_s + seconds, low_hz: low_hz + hertz, high_hz: high_hz + hertz });
}

/** A factor under 1 zooms in. The point `about` stays where it is. */
export function zoom(inTime, inFrequency, about) {
  const { start_s, end_s, low_hz, high_hz } = scene.view;
  const [time, freq] = about ?? [(start_s + end_s) / 2, (low_hz + high_hz) / 2];
  inTime = clamp(inTime, SHORTEST_S / (end_s - start_s), survey.longest_view_s / (end_s - start_s));
  inFrequency = Math.max(inFrequency, NARROWEST_HZ / (high_hz - low_hz));
  moveTo({
    start_s: time + (start_s - time) * inTime,
    end_s: time + (end_s - time) * inTime,
    low_hz: freq + (low_hz - freq) * inFrequency,
    high_hz: freq + (high_hz - freq) * inFrequency,
  });
}
