// What lies under the pointer in the editor. Distances are in pixels.
import { clamp } from "./dom.js";
import { corners } from "./drawing.js";
import { state } from "./store.js";
import { shownCalls } from "./view.js";

const REACH = 8,
  HANDLE_SPACING = 42,
  FRAME_MARGIN = 14;

/** The box that can be resized. Round a contour it stands off, clear of the contour's own handles. */
export function frameOf(shape, to) {
  const margin = shape.contour.length ? FRAME_MARGIN : 0;
  return {
    start_s: to.time(to.x(shape.start_s) - margin),
    end_s: to.time(to.x(shape.end_s) + margin),
    low_hz: to.freq(to.y(shape.low_hz) + margin),
    high_hz: to.freq(to.y(shape.high_hz) - margin),
  };
}

export const boxHandles = (shape, to) =>
  corners(frameOf(shape, to))
    .slice(1)
    .map(([time, freq]) => ({ x: to.x(time), y: to.y(freq) }));

/** A contour has a point every few milliseconds, so only some get a handle: more as one zooms in. */
export function contourHandles({ contour }, to) {
  const handles = [];
  contour.forEach(([time, freq], index) => {
    const handle = { index, x: to.x(time), y: to.y(freq) };
    const gap = index ? Math.hypot(handle.x - handles.at(-1).x, handle.y - handles.at(-1).y) : Infinity;
    const last = index === contour.length - 1;
    if (last && gap < HANDLE_SPACING / 2 && handles.length > 1) handles.pop();
    if (last || gap >= HANDLE_SPACING) handles.push(handle);
  });
  return handles;
}

/** A contour's handle with its neighbours, or the edges of the box, that a drag from here would move. */
export function gripAt(shape, to, x, y) {
  const handles = contourHandles(shape, to);
  const at = handles.findIndex((handle) => Math.hypot(handle.x - x, handle.y - y) <= REACH);
  if (at >= 0)
    return { index: handles[at].index, before: handles[at - 1]?.index, after: handles[at + 1]?.index, cursor: "move" };
  const frame = frameOf(shape, to);
  const nearest = (names, place, position) =>
    names
      .map((name) => [Math.abs(place(frame[name]) - position), name])
      .sort((a, b) => a[0] - b[0])
      .find(([gap]) => gap <= REACH)?.[1];
  const side = nearest(["start_s", "end_s"], to.x, x),
    level = nearest(["low_hz", "high_hz"], to.y, y);
  if (boxDistance(frame, to, x, y) > REACH || !(side || level)) return null;
  const cursor = `${{ high_hz: "n", low_hz: "s" }[level] ?? ""}${{ start_s: "w", end_s: "e" }[side] ?? ""}-resize`;
  return { frame, side, level, cursor };
}

/** The nearest contour, or else the smallest box round the point. */
export function callAt(to, x, y) {
  const ranked = shownCalls().map(({ call, shape }) => {
    if (shape.contour.length) return [contourDistance(shape.contour, to, x, y), call];
    return [boxDistance(shape, to, x, y) > REACH / 2 ? Infinity : REACH - 1 / (2 + shape.end_s - shape.start_s), call];
  });
  return ranked.filter(([distance]) => distance <= REACH).sort((a, b) => a[0] - b[0])[0]?.[1];
}

/** The call in view, with the selected one's label, that joins on to it with the smallest step. */
export function continuation(to) {
  const shown = shownCalls(),
    own = shown.find(({ call }) => call.id === state.selected);
  const path = ({ contour, start_s, end_s, low_hz }) =>
    contour.length
      ? contour
      : [
          [start_s, low_hz],
          [end_s, low_hz],
        ];
  const step = (...shapes) => {
    const [earlier, later] = shapes.sort((a, b) => a.start_s - b.start_s).map(path);
    const [time, freq] = earlier.at(-1),
      next = later.find((point) => point[0] > time);
    return next ? Math.hypot(to.x(time) - to.x(next[0]), to.y(freq) - to.y(next[1])) : Number.MAX_VALUE;
  };
  return shown
    .filter(({ call }) => own && call !== own.call && call.label === own.call.label && call.review !== "rejected")
    .filter(({ shape }) => to.x(shape.end_s) > to.left && to.x(shape.start_s) < to.left + to.width)
    .map(({ call, shape }) => [step(own.shape, shape), call])
    .sort((a, b) => a[0] - b[0])[0]?.[1];
}

function boxDistance(box, to, x, y) {
  return Math.max(to.x(box.start_s) - x, x - to.x(box.end_s), to.y(box.high_hz) - y, y - to.y(box.low_hz), 0);
}

function contourDistance(contour, to, x, y) {
  const points = contour.map(([time, freq]) => [to.x(time) - x, to.y(freq) - y]);
  return points.slice(1).reduce((least, [endX, endY], index) => {
    const [startX, startY] = points[index],
      runX = endX - startX,
      runY = endY - startY;
    const along = clamp(-(startX * runX + startY * runY) / (runX ** 2 + runY ** 2 || 1), 0, 1);
    return Math.min(least, Math.hypot(startX + along * runX, startY + along * runY));
  }, Infinity);
}
