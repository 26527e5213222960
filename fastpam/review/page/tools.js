// The pointer in the editor: selecting, panning, dragging handles, and the tools that draw.
import { byId, toast } from "./dom.js";
import { corners } from "./drawing.js";
import { callAt, gripAt } from "./hits.js";
import { inTurn, save, versions } from "./saving.js";
import { changed, selectedCall, state, survey } from "./store.js";
import { canvas, currentScales, pan, recentre, scene, selectedShape, zoom } from "./view.js";

export const HINTS = {
  box: "Drag a box round the whistle, and the model traces it",
  call: "Drag a box round the call",
  whistle: "Click at the whistle's ends and bends, then Enter",
  correct: "Click along the right path, or once beyond an end, then Enter",
  split: "Click where it is to be split",
};
const DRAG_FROM = 4;
/** `sketch` is the dashed line of an edit that is not stored yet. */
export const tool = { name: null, clicks: [], sketch: null, pointer: null };
let drag = null;

export function choose(name) {
  Object.assign(tool, { name, clicks: [], sketch: null });
  drag = null;
  canvas.style.cursor = name ? "crosshair" : "";
  changed();
}

/** Stores an edit of these calls, or a new call, and selects what comes of it. */
export async function reshape(route, edited, values) {
  const { file_id, channel } = scene.view;
  try {
    const done = await save(route, { file_id, channel, calls: versions(edited), ...values });
    for (const { id } of done.calls) scene.ids.add(id);
    state.selected = done.calls[0].id;
    if (done.gone.length) toast(`Joined ${done.gone.length + 1} calls into one`);
  } finally {
    choose(null);
  }
}

export function finishClicks() {
  const edited = tool.name === "correct" ? [selectedCall()] : [];
  if (!tool.clicks.length) return choose(null);
  if (tool.clicks.length < 2 && !edited.length) return toast("Click once more, at its other end");
  return reshape("clicks", edited, { points: tool.clicks, label: newLabel(true) });
}

export function dropClick() {
  tool.clicks.pop();
  tool.sketch = null;
  changed();
}

export const splitAt = (time_s) => reshape("split", [selectedCall()], { time_s });

/** That of the selected call if it is of the same kind, or else the survey's first of that kind. */
function newLabel(traced) {
  const call = selectedCall();
  if (call?.label && (call.contour.length > 0 || call.label === "whistle") === traced) return call.label;
  return traced ? "whistle" : (survey.labels.find((label) => label !== "whistle") ?? "call");
}

function located(event) {
  const { left, top } = canvas.getBoundingClientRect(),
    to = currentScales();
  const x = event.clientX - left,
    y = event.clientY - top;
  return { x, y, to, point: [to.time(x), to.freq(y)] };
}

const boxBetween = ([time, freq], [otherTime, otherFreq]) => ({
  start_s: Math.min(time, otherTime),
  end_s: Math.max(time, otherTime),
  low_hz: Math.min(freq, otherFreq),
  high_hz: Math.max(freq, otherFreq),
});

/** The edit that a drag to `point` would make: its sketch, and what to send. */
function dragged({ grip, shape, from, call }, point) {
  if (!grip) {
    const box = boxBetween(from.point, point),
      trace = tool.name === "box";
    return [corners(box), "box", [], { ...box, trace, label: newLabel(trace) }];
  }
  if (grip.frame) {
    const moved = { ...grip.frame, [grip.side]: point[0], [grip.level]: point[1] };
    const box = boxBetween([moved.start_s, moved.low_hz], [moved.end_s, moved.high_hz]);
    return [corners(box), "box", [call], { ...box, trace: shape.contour.length > 0 }];
  }
  const { contour } = shape,
    { index, before, after } = grip;
  const side = before === undefined ? -1 : after === undefined ? 1 : 0;
  const beyond = side * (from.to.x(point[0]) - from.to.x(contour[index][0]));
  if (beyond > 2 * DRAG_FROM) return [[contour[index], point], "clicks", [call], { points: [point] }];
  if (beyond < -2 * DRAG_FROM) {
    const points = contour.filter(([time]) => side * (point[0] - time) >= 0);
    return [points, "contour", [call], { points: points.length ? points : [point] }];
  }
  const points = contour.map(([time, freq], other) => {
    const reach = (other < index ? before : after) - index;
    const weight = other === index ? 1 : (1 + Math.cos(Math.PI * Math.min((other - index) / reach, 1))) / 2;
    return [time, freq + weight * (point[1] - contour[index][1])];
  });
  return [points, "contour", [call], { points }];
}

function gripUnder({ to, x, y }) {
  const shape = !tool.name && state.overlay && selectedShape();
  return shape ? gripAt(shape, to, x, y) : null;
}

canvas.addEventListener("pointerdown", (event) => {
  if (!scene.view || scene.error || event.button === 2) return;
  canvas.setPointerCapture(event.pointerId);
  if (!tool.name) recentre();
  const from = located(event),
    grip = gripUnder(from);
  const edits = event.button === 0 && (grip || tool.name === "box" || tool.name === "call");
  drag = { from, grip, edits, view: scene.view, shape: selectedShape(), call: selectedCall(), moved: false };
});

canvas.addEventListener("pointermove", (event) => {
  if (!scene.view) return;
  const here = (tool.pointer = located(event)),
    [time, freq] = here.point;
  byId("pointer").textContent = `${time.toFixed(3)} s, ${(freq / 1e3).toFixed(2)} kHz`;
  if (drag) {
    const { from, view } = drag;
    drag.moved ||= Math.hypot(here.x - from.x, here.y - from.y) > DRAG_FROM;
    if (drag.moved && !drag.edits)
      pan(from.point[0] - from.to.time(here.x), from.point[1] - from.to.freq(here.y), view);
    if (drag.moved && drag.edits) ((tool.sketch = dragged(drag, here.point)[0]), changed());
  } else if (tool.clicks.length) {
    tool.sketch = [...tool.clicks, here.point].sort((a, b) => a[0] - b[0]);
    changed();
  } else if (!tool.name) {
    canvas.style.cursor = gripUnder(here)?.cursor ?? (callAt(here.to, here.x, here.y) ? "pointer" : "grab");
  }
});

canvas.addEventListener("pointerup", (event) => {
  const ended = drag;
  drag = null;
  if (!ended || (ended.moved && !ended.edits)) return;
  const { to, x, y, point } = located(event);
  if (ended.moved) {
    const [, ...edit] = dragged(ended, point);
    return inTurn(() => reshape(...edit));
  }
  inTurn(() => {
    if (tool.name === "split") return splitAt(point[0]);
    const last = tool.clicks.at(-1),
      repeated = last && Math.hypot(to.x(last[0]) - x, to.y(last[1]) - y) <= DRAG_FROM;
    if (repeated) return finishClicks();
    if (tool.name === "whistle" || tool.name === "correct") tool.clicks.push(point);
    if (!tool.name) state.selected = callAt(to, x, y)?.id ?? state.selected;
    changed();
  });
});

canvas.addEventListener("pointerleave", () => {
  tool.pointer = null;
  byId("pointer").textContent = "";
});

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    if (!scene.view || drag) return;
    const { x, to, point } = located(event),
      { deltaX, deltaY, shiftKey } = event;
    const factor = Math.exp((deltaY || deltaX) * (event.deltaMode ? 0.05 : 0.002));
    if (shiftKey || x < to.left) zoom(1, factor, point);
    else if (Math.abs(deltaX) > Math.abs(deltaY)) pan(to.time(x + deltaX) - point[0]);
    else zoom(factor, 1, point);
  },
  { passive: false },
);
