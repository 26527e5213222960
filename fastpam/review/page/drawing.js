// What is drawn over a spectrogram. `to` is from `scales`.
import { boxOf } from "./spectrogram.js";
import { stateOf } from "./store.js";

const style = getComputedStyle(document.documentElement);
export const colour = (name) => style.getPropertyValue(`--${name}`);
export const FONT = "11px system-ui, sans-serif";

/** A call in the time of a view, in which its own file starts at `offset_s`. */
export const shapeOf = (call, offset_s = 0) => ({
  ...boxOf(call, offset_s),
  contour: call.contour.map(([time, freq]) => [time + offset_s, freq]),
});

export const corners = ({ start_s, end_s, low_hz, high_hz }) => [
  [start_s, low_hz],
  [end_s, low_hz],
  [end_s, high_hz],
  [start_s, high_hz],
  [start_s, low_hz],
];

export function line(context, to, points, strokeStyle, lineWidth = 1.5, dashes = []) {
  Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" });
  context.setLineDash(dashes);
  context.beginPath();
  for (const [time, freq] of points) context.lineTo(to.x(time), to.y(freq));
  context.stroke();
  context.setLineDash([]);
}

export function upright(context, to, time, ...style) {
  const ends = [to.top, to.top + to.height].map((y) => [time, to.freq(y)]);
  line(context, to, ends, ...style);
}

export function outline(context, to, call, shape, lineWidth) {
  const points = shape.contour.length ? shape.contour : corners(shape);
  line(context, to, points, colour(stateOf(call)), lineWidth, call.review === "rejected" ? [3, 4] : []);
}

export function dot(context, x, y, strokeStyle, square = false) {
  Object.assign(context, { strokeStyle, fillStyle: "#fff", lineWidth: 1.5 });
  context.beginPath();
  square ? context.rect(x - 3, y - 3, 6, 6) : context.arc(x, y, 3.2, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

export function caption(context, text, x, y, fillStyle = colour("soft"), textAlign = "left") {
  Object.assign(context, { font: FONT, fillStyle, textAlign, strokeStyle: "#fff", lineWidth: 3, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

export function axes(context, to, view) {
  const bottom = to.top + to.height;
  context.fillStyle = colour("soft");
  for (const [time, text] of ticks(view.start_s, view.end_s, to.width / 90)) {
    context.fillRect(to.x(time), bottom, 1, 4);
    caption(context, `${text} s`, to.x(time), bottom + 16, undefined, "center");
  }
  for (const [kilohertz, text] of ticks(view.low_hz / 1e3, view.high_hz / 1e3, to.height / 55)) {
    context.fillRect(to.left - 4, to.y(kilohertz * 1e3), 4, 1);
    caption(context, `${text} kHz`, to.left - 7, to.y(kilohertz * 1e3) + 4, undefined, "right");
  }
  Object.assign(context, { strokeStyle: colour("line"), lineWidth: 1 });
  context.strokeRect(to.left - 0.5, to.top - 0.5, to.width + 1, to.height + 1);
}

function* ticks(low, high, count) {
  const power = Math.floor(Math.log10((high - low) / count));
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** power).find((size) => size >= (high - low) / count);
  for (let index = Math.ceil(low / step); index * step <= high; index++) {
    yield [index * step, `${+(index * step).toFixed(Math.max(-power, 0))}`];
  }
}
