// Draws the editor: the spectrogram, the calls on it, and what is known of the selected one.
import { byId, element, freshContext } from "./dom.js";
import { axes, caption, colour, corners, dot, line, outline, upright } from "./drawing.js";
import { clockOf } from "./gallery.js";
import { boxHandles, contourHandles, frameOf } from "./hits.js";
import { play } from "./player.js";
import { paint } from "./spectrogram.js";
import { labelOf, selectedCall, state, stateOf, survey } from "./store.js";
import { HINTS, tool } from "./tools.js";
import { canvas, currentScales, offsetOf, scene, shownCalls } from "./view.js";

let cursor_s = null;
let described;

export function render() {
  describe(selectedCall());
  const message = scene.error?.message ?? (scene.view ? "" : "No detection is selected. F opens a recording.");
  Object.assign(byId("missing"), { hidden: !message, textContent: message });
  Object.assign(byId("hint"), { hidden: !tool.name, textContent: HINTS[tool.name] ?? "" });
  draw();
}

export function playView() {
  const first_s = Math.min(0, ...scene.files.map((file) => file.start_s));
  const view = { ...scene.view, start_s: Math.max(scene.view.start_s, first_s) };
  play(view, selectedCall()?.high_hz ?? view.high_hz * 0.6, (time) => ((cursor_s = time), draw()));
}

function draw() {
  const context = freshContext(canvas),
    { view, picture } = scene;
  canvas.dataset.shown = picture ? (state.selected ?? "") : "";
  if (!view || scene.error) return;
  const to = currentScales();
  axes(context, to, view);
  context.beginPath();
  context.rect(to.left, to.top, to.width, to.height);
  context.clip();
  if (picture && offsetOf(picture.file_id) !== undefined) paint(context, picture, to, offsetOf(picture.file_id));
  drawFiles(context, to);
  if (state.overlay) for (const shown of shownCalls()) drawCall(context, to, shown);
  if (tool.sketch) line(context, to, tool.sketch, colour("focus"), 1.5, [5, 3]);
  for (const [time, freq] of tool.clicks) dot(context, to.x(time), to.y(freq), colour("focus"));
  if (cursor_s !== null) upright(context, to, cursor_s, colour("focus"));
}

function drawFiles(context, to) {
  const fill = (start_s, end_s, fillStyle, height = to.height) => {
    context.fillStyle = fillStyle;
    context.fillRect(to.x(start_s), to.top + to.height - height, to.x(end_s) - to.x(start_s), height);
  };
  if (!scene.files.length) return;
  const first_s = Math.min(...scene.files.map((file) => file.start_s));
  const last_s = Math.max(...scene.files.map((file) => file.end_s));
  fill(Math.min(scene.view.start_s, first_s), first_s, colour("line"));
  fill(last_s, Math.max(scene.view.end_s, last_s), colour("line"));
  for (const file of scene.files) {
    for (const [start_s, end_s] of file.marked.map((span) => span.map((time) => time + file.start_s))) {
      fill(start_s, end_s, `${colour("accepted")}14`);
      fill(start_s, end_s, colour("accepted"), 5);
      const x = Math.max(to.x(start_s), to.left) + 5;
      if (to.x(end_s) > x + 80) caption(context, "fully reviewed", x, to.top + to.height - 10, colour("accepted"));
    }
    upright(context, to, file.start_s, colour("soft"), 1, [2, 4]);
    const x = Math.max(to.x(file.start_s), to.left) + 5;
    if (to.x(file.end_s) > x + context.measureText(file.name).width) caption(context, file.name, x, to.top + 14);
  }
}

function drawCall(context, to, { call, shape }) {
  const selected = call.id === state.selected;
  context.globalAlpha = selected ? 1 : 0.75;
  outline(context, to, call, shape, selected ? 2 : 1.25);
  context.globalAlpha = 1;
  const frame = frameOf(shape, to),
    top = Math.max(to.y(frame.high_hz) - 6, to.top + 28);
  if (selected || !shape.contour.length)
    caption(context, labelOf(call), to.x(frame.start_s) + 4, top, colour(stateOf(call)));
  if (!selected || tool.name) return;
  if (shape.contour.length) line(context, to, corners(frame), `${colour("focus")}90`, 1, [4, 4]);
  for (const { x, y } of boxHandles(shape, to)) dot(context, x, y, colour("focus"), true);
  for (const { x, y } of contourHandles(shape, to)) dot(context, x, y, colour(stateOf(call)));
}

function describe(call) {
  if (described?.call === call && described?.labels === survey.labels.length) return;
  described = { call, labels: survey.labels.length };
  const buttons = survey.labels.slice(0, 9).map((label, index) => {
    const className = label === call?.label ? "on" : "";
    return element("button", { value: index + 1, className, tabIndex: -1 }, element("kbd", {}, index + 1), label);
  });
  buttons.push(element("button", { value: "l", tabIndex: -1 }, element("kbd", {}, "L"), "another…"));
  byId("labels").replaceChildren(...buttons);
  if (document.activeElement !== byId("note"))
    Object.assign(byId("note"), { value: call?.note ?? "", disabled: !call });
  if (!call) return byId("details").replaceChildren("No call is selected.");
  const kilohertz = (hertz) => (hertz / 1e3).toFixed(1);
  const facts = {
    Score: call.score?.toFixed(2),
    SNR: call.snr_db !== null && `${call.snr_db.toFixed(1)} dB`,
    Length: call.end_s !== null && `${(call.end_s - call.start_s).toFixed(3)} s`,
    Band: call.high_hz !== null && `${kilohertz(call.low_hz)}–${kilohertz(call.high_hz)} kHz`,
    Time: clockOf(call),
    File: `${call.file}${call.channel > 1 ? `, channel ${call.channel}` : ""}`,
    From: call.origin === "review" ? "drawn in review" : call.origin,
    Was: call.first_label !== call.label && call.first_label,
    By: call.reviewer && `${call.reviewer}, ${clockOf({ start_utc: call.reviewed_utc })}`,
  };
  const rows = Object.entries(facts).filter(([, value]) => value);
  byId("details").replaceChildren(
    element("p", { className: `state ${stateOf(call)}` }, `${labelOf(call)} · ${stateOf(call)}`),
    element("dl", {}, ...rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
  );
}
