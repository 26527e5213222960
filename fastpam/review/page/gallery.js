// A page of tiles, as many as fit the window.
import { byId, element, freshContext } from "./dom.js";
import { caption, colour, outline, shapeOf, upright } from "./drawing.js";
import { play } from "./player.js";
import { display, fetchPicture, paint, scales, viewOf } from "./spectrogram.js";
import { calls, labelOf, list, listUpTo, state, stateOf } from "./store.js";

const TILE_WIDTH = 220,
  TILE_HEIGHT = 165;
const SIGNS = { accepted: "✓ ", rejected: "✕ ", unsure: "? ", unreviewed: "" };
const QUICK = [
  ["accept", "✓"],
  ["reject", "✕"],
  ["play", "▶"],
  ["edit", "✎"],
];
const grid = byId("tiles");
let tiles = new Map();
let cursor = null;

export function layout() {
  const across = Math.max(Math.floor(grid.clientWidth / TILE_WIDTH), 1);
  const down = Math.max(Math.floor(grid.clientHeight / TILE_HEIGHT), 1);
  const size = across * down,
    first = list.index - (list.index % size);
  return { across, down, size, first, ids: list.ids.slice(first, first + size).filter((id) => calls.has(id)) };
}

export function render() {
  const { across, down, size, first, ids } = layout();
  grid.style.gridTemplate = `repeat(${down}, minmax(0, 1fr)) / repeat(${across}, minmax(0, 1fr))`;
  if (`${ids}` !== `${[...tiles.keys()]}`) {
    tiles = new Map(ids.map((id) => [id, tiles.get(id) ?? newTile(id)]));
    grid.replaceChildren(...tiles.values());
  }
  Object.assign(byId("empty"), { hidden: ids.length > 0 || !list.ended, textContent: nothingToShow() });
  for (const id of ids) describe(tiles.get(id), calls.get(id));
  Promise.all(ids.map(draw)).then(() => fetchAhead(first + size, size));
  if (!list.ended && list.ids.length < first + size) listUpTo(first + size).then(render, () => {});
}

export function playSelected() {
  const call = calls.get(state.selected),
    view = viewOf(call, true);
  view.start_s = Math.max(view.start_s, 0);
  play(view, call.high_hz ?? 0, (time) => {
    cursor = time === null ? null : { id: call.id, time };
    draw(call.id);
  });
}

function nothingToShow() {
  const { unreviewed, ...decided } = state.counts ?? {};
  const finished = list.query.state === "unreviewed" && !unreviewed && Object.values(decided).some(Boolean);
  return finished ? "All of these are reviewed." : "No detection passes these filters. F opens a recording to draw in.";
}

function newTile(id) {
  const buttons = QUICK.map(([value, sign]) => element("button", { value, title: value, tabIndex: -1 }, sign));
  const picture = element("div", { className: "picture" }, element("canvas"), element("p"));
  picture.append(element("div", { className: "quick" }, ...buttons));
  const tile = element("div", {}, picture, element("div", { className: "caption" }));
  tile.dataset.id = id;
  return tile;
}

function describe(tile, call) {
  tile.className = `tile ${stateOf(call)}${call.id === state.selected ? " selected" : ""}`;
  tile.title = [`${call.file}, ${call.start_s.toFixed(2)} s`, clockOf(call), call.note].filter(Boolean).join("\n");
  tile.lastChild.replaceChildren(
    element("b", {}, SIGNS[stateOf(call)] + labelOf(call)),
    element("span", {}, call.score?.toFixed(2) ?? ""),
    element("span", {}, `${((call.end_s ?? call.start_s) - call.start_s).toFixed(2)} s`),
  );
}

export function clockOf({ start_utc, start_clock }) {
  const text = (microseconds) => new Date(microseconds / 1e3).toISOString().slice(0, 19).replace("T", " ");
  return start_utc !== null
    ? `${text(start_utc)} UTC`
    : start_clock !== null
      ? `${text(start_clock)}, recorder's clock`
      : "";
}

const areaOf = (canvas) => ({ left: 0, top: 0, width: canvas.clientWidth, height: canvas.clientHeight });

async function draw(id) {
  const tile = tiles.get(id),
    call = calls.get(id);
  if (!tile || !call) return;
  const canvas = tile.querySelector("canvas"),
    view = viewOf(call, true),
    to = scales(view, areaOf(canvas));
  const entry = fetchPicture(view, to);
  await entry.ready;
  const looks = [
    call,
    entry,
    state.overlay,
    display.brightness.value,
    display.contrast.value,
    cursor?.id === id && cursor,
  ];
  if (call !== calls.get(id) || looks.every((part, index) => part === tile.looks?.[index])) return;
  tile.looks = looks;
  tile.querySelector("p").textContent = entry.error?.message ?? "";
  tile.dataset.drawn = true;
  const context = freshContext(canvas);
  if (entry.error) return;
  paint(context, entry.picture, to);
  if (state.overlay) outline(context, to, call, shapeOf(call), 1.25);
  caption(context, `${Math.round(view.high_hz / 1e3)} kHz`, 4, 12);
  caption(context, `${Math.round(view.low_hz / 1e3)}`, 4, to.height - 4);
  if (cursor?.id === id) upright(context, to, cursor.time, colour("focus"));
}

/** One at a time, so that a decision never waits behind them. */
async function fetchAhead(first, size) {
  await listUpTo(first + size).catch(() => {});
  for (const id of list.ids.slice(first, first + size)) {
    const canvas = grid.querySelector("canvas");
    if (state.mode !== "gallery" || layout().first !== first - size || !canvas) return;
    if (calls.has(id)) await fetchPicture(viewOf(calls.get(id), true), areaOf(canvas)).ready;
  }
}
