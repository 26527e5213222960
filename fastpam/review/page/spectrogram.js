// Fetches spectrograms as bytes and shades them here, so that contrast changes at once.
import { ask } from "./api.js";
import { byId, clamp } from "./dom.js";
import { survey } from "./store.js";

const LEAST_DB = -15,
  STEPS_A_DB = 2; // as app.py packs them
const KEPT_BYTES = 48e6;
const cache = new Map();

export const display = byId("display").elements;

/** A view is a file and channel, with `start_s`, `end_s`, `low_hz` and `high_hz`. This maps one onto a rectangle. */
export function scales(view, { left, top, width, height }) {
  const seconds = view.end_s - view.start_s,
    hertz = view.high_hz - view.low_hz;
  return {
    left,
    top,
    width,
    height,
    x: (time) => left + ((time - view.start_s) / seconds) * width,
    y: (freq) => top + ((view.high_hz - freq) / hertz) * height,
    time: (x) => view.start_s + ((x - left) / width) * seconds,
    freq: (y) => view.high_hz - ((y - top) / height) * hertz,
  };
}

/** A call's box, filled in where a label from elsewhere leaves it open. */
export const boxOf = (call, offset_s = 0) => ({
  start_s: call.start_s + offset_s,
  end_s: (call.end_s ?? call.start_s) + offset_s,
  low_hz: call.low_hz ?? 0,
  high_hz: call.high_hz ?? call.sample_rate / 2,
});

/** A view of a call: `close` for a tile, or else with the context that it takes to judge and correct it. */
export function viewOf(call, close) {
  const box = boxOf(call),
    top_hz = call.sample_rate / 2;
  const length_s = box.end_s - box.start_s;
  const seconds = Math.min(
    close ? Math.max(length_s * 1.25 + 0.1, 0.6) : Math.max(length_s * 1.3 + 1, 2),
    survey.longest_view_s,
  );
  const start_s = Math.max(box.start_s + Math.min(length_s - seconds, 0) / 2, -seconds / 8);
  const hertz = Math.min(
    close ? Math.max((box.high_hz - box.low_hz) * 1.5, 10e3) : Math.max(box.high_hz * 1.2, 24e3),
    top_hz,
  );
  const low_hz = close ? clamp((box.low_hz + box.high_hz - hertz) / 2, 0, top_hz - hertz) : 0;
  const { file_id, channel, sample_rate } = call;
  return { file_id, channel, sample_rate, start_s, end_s: start_s + seconds, low_hz, high_hz: low_hz + hertz };
}

/** An entry with the promise `ready`, and then either `picture` or `error`. */
export function fetchPicture(view, { width, height }) {
  const [columns, rows] = [width, height].map((size) => clamp(Math.round(size * devicePixelRatio), 1, 2400));
  const values = { ...view, columns, rows, frame_s: display.frame_s.value, flatten: display.flatten.checked };
  const key = JSON.stringify(values);
  const entry = cache.get(key) ?? { bytes: columns * rows };
  entry.ready ??= load(values).then(
    (picture) => (entry.picture = picture),
    (error) => (entry.error = error),
  );
  cache.delete(key);
  cache.set(key, entry);
  let bytes = [...cache.values()].reduce((sum, kept) => sum + kept.bytes, 0);
  for (const [oldest, kept] of cache) {
    if (bytes <= KEPT_BYTES) break;
    bytes -= kept.bytes;
    cache.delete(oldest);
  }
  return entry;
}

/** Missing audio may have been found since. */
export function forgetFailures() {
  for (const [key, entry] of cache) if (entry.error) cache.delete(key);
}

async function load(values) {
  const response = await ask("spectrogram", values);
  const [columns, rows, start_s, end_s, low_hz, high_hz, white_db, black_db] = JSON.parse(
    response.headers.get("X-Picture"),
  );
  const levels = new Uint8Array(await response.arrayBuffer());
  return { file_id: values.file_id, columns, rows, start_s, end_s, low_hz, high_hz, white_db, black_db, levels };
}

export function paint(context, picture, to, offset_s = 0) {
  if (!picture.levels.length) return;
  const x = to.x(picture.start_s + offset_s),
    y = to.y(picture.high_hz);
  context.drawImage(shaded(picture), x, y, to.x(picture.end_s + offset_s) - x, to.y(picture.low_hz) - y);
}

export function shaded(picture) {
  const white_db = picture.white_db + display.brightness.valueAsNumber;
  const range_db = (picture.black_db - picture.white_db) / 2 ** display.contrast.valueAsNumber;
  if (picture.shading === `${white_db} ${range_db}` || !picture.levels.length) return picture.canvas;
  const shades = new Uint8ClampedArray(4 * 256);
  for (let level = 0; level < 256; level++) {
    const darkness = clamp((level / STEPS_A_DB + LEAST_DB - white_db) / range_db, 0, 1);
    shades.set([255 - 247 * darkness, 255 - 239 * darkness, 255 - 223 * darkness, 255], 4 * level);
  }
  const { levels, columns, rows } = picture,
    image = new ImageData(columns, rows);
  const palette = new Uint32Array(shades.buffer),
    pixels = new Uint32Array(image.data.buffer);
  for (let index = 0; index < levels.length; index++) pixels[index] = palette[levels[index]];
  picture.canvas ??= new OffscreenCanvas(columns, rows);
  picture.canvas.getContext("2d").putImageData(image, 0, 0);
  picture.shading = `${white_db} ${range_db}`;
  return picture.canvas;
}
