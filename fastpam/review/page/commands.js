// Every command once: its key, its button in the footer, and its line in the help.
import * as act from "./actions.js";
import { byId, element, toast } from "./dom.js";
import { playView } from "./editor.js";
import { layout, playSelected } from "./gallery.js";
import { stop } from "./player.js";
import { inTurn } from "./saving.js";
import { display } from "./spectrogram.js";
import { changed, selectedCall, state, survey } from "./store.js";
import { choose, dropClick, finishClicks, tool } from "./tools.js";
import { scene, zoom } from "./view.js";

const GALLERY = ["gallery"],
  EDITOR = ["editor"],
  BOTH = ["gallery", "editor"];
const OPEN_A_FIELD = ["l", "o", "f"]; // at once, or the letters typed next would be taken for commands
const CAPS = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  " ": "Space",
  Escape: "Esc",
  PageUp: "PgUp",
  PageDown: "PgDn",
  Backspace: "⌫",
};

function nudge(control, by) {
  control.valueAsNumber += by;
  changed();
}

const withCall = (action) => (pointer) => (selectedCall() ? action(pointer) : toast("Select a call first"));
const withView = (action) => (pointer) => scene.view && action(pointer);
const drawing = (name) => withView(() => (tool.name === name && tool.clicks.length ? finishClicks() : choose(name)));

// Keys, where they work, the button's name if there is one, the help's line, and the action.
const COMMANDS = [
  [["a"], BOTH, "Accept", "Accept, and go on", withCall(() => act.decide("accepted"))],
  [["r", "Delete"], BOTH, "Reject", "Reject, and go on", withCall(() => act.decide("rejected"))],
  [["u"], BOTH, "Unsure", "Put aside as unsure, and go on", withCall(() => act.decide("unsure"))],
  [["Shift+a"], GALLERY, "Accept page", "Accept the rest of the page, and turn it", () => act.decidePage("accepted")],
  [["Shift+r"], GALLERY, "Reject page", "Reject the rest of the page, and turn it", () => act.decidePage("rejected")],
  [["l"], BOTH, "Label", "Relabel: type any label. 1 to 9 give the listed ones", withCall(act.askLabel)],
  [["x"], BOTH, null, "Go back to the prediction; a drawn call is removed", withCall(() => act.decide(null))],
  [["o"], EDITOR, null, "Write a note", withCall(() => byId("note").focus())],
  [["c"], EDITOR, "Correct", "Correct or lengthen the contour with a few clicks", withCall(act.correct)],
  [["s"], EDITOR, "Split", "Split the call at the pointer", withCall(act.split)],
  [["j"], EDITOR, "Join", "Join it to the call under the pointer, or to the nearest", withCall(act.join)],
  [["t"], EDITOR, null, "Let the model trace the whistle in this call's box", withCall(act.trace)],
  [["b"], EDITOR, "Box whistle", "Add a whistle: drag a box, and the model traces it", drawing("box")],
  [
    ["w"],
    EDITOR,
    "Click whistle",
    "Add a whistle: click along it, and the line snaps to its ridge",
    drawing("whistle"),
  ],
  [["n"], EDITOR, "New box", "Add another kind of call, as a box", drawing("call")],
  [["Backspace"], EDITOR, null, "Take back the last click", dropClick],
  [
    ["m"],
    EDITOR,
    "Mark view",
    "Mark the view as fully reviewed: nothing is missing, and its calls are right",
    withView(() => act.mark(true)),
  ],
  [["Shift+m"], EDITOR, null, "Take that mark off the view", withView(() => act.mark(false))],
  [["z", "Control+z"], BOTH, "Undo", "Undo", () => act.stepBack(true)],
  [["Shift+z", "Control+Shift+z"], BOTH, null, "Redo", () => act.stepBack(false)],
  [[" "], GALLERY, "Play", "Play or stop", withCall(() => stop() || playSelected())],
  [[" "], EDITOR, "Play", null, withView(() => stop() || playView())],
  [["h"], BOTH, "Hide", "Hide or show the calls' lines", () => ((state.overlay = !state.overlay), changed())],
  [["Enter", "e"], GALLERY, "Edit", "Open in the editor", () => act.setMode("editor")],
  [["Enter"], EDITOR, null, null, () => tool.name && finishClicks()],
  [
    ["Escape", "g"],
    EDITOR,
    null,
    "Put the tool down, or go back to the gallery",
    () => (tool.name ? choose(null) : act.setMode("gallery")),
  ],
  [["ArrowLeft"], BOTH, null, "Previous call", () => act.step(-1)],
  [["ArrowRight"], BOTH, null, "Next call", () => act.step(1)],
  [["ArrowUp"], GALLERY, null, null, () => act.step(-layout().across)],
  [["ArrowDown"], GALLERY, null, null, () => act.step(layout().across)],
  [["PageUp", ","], GALLERY, "Previous page", "Previous page, or earlier audio", () => act.turnPage(-1)],
  [["PageDown", "."], GALLERY, "Next page", "Next page, or later audio", () => act.turnPage(1)],
  [["PageUp", ","], EDITOR, null, null, withView(() => act.pageAlong(-1))],
  [["PageDown", "."], EDITOR, null, null, withView(() => act.pageAlong(1))],
  [["+", "="], EDITOR, null, "Zoom in, in time; or use the wheel", withView(() => zoom(0.6, 1))],
  [["-"], EDITOR, null, "Zoom out, in time", withView(() => zoom(1 / 0.6, 1))],
  [["ArrowUp"], EDITOR, null, "Zoom in, in frequency; or Shift and the wheel", withView(() => zoom(1, 0.6))],
  [["ArrowDown"], EDITOR, null, "Zoom out, in frequency", withView(() => zoom(1, 1 / 0.6))],
  [["0"], EDITOR, null, "Fit the view to the call", act.look],
  [["["], BOTH, null, "Darker: shows fainter sounds", () => nudge(display.brightness, -2)],
  [["]"], BOTH, null, "Brighter: hides noise", () => nudge(display.brightness, 2)],
  [["}"], BOTH, null, "More contrast", () => nudge(display.contrast, 0.2)],
  [["{"], BOTH, null, "Less contrast", () => nudge(display.contrast, -0.2)],
  [
    ["f"],
    BOTH,
    null,
    "Open any recording, to look for missed calls",
    () => (byId("opening").showModal(), inTurn(act.findFiles)),
  ],
  [["?"], BOTH, "All keys", "This list", () => byId("help").showModal()],
  ...Array.from({ length: 9 }, (_, index) => [
    [`${index + 1}`],
    BOTH,
    null,
    null,
    withCall(() => act.relabel(survey.labels[index])),
  ]),
].map(([keys, modes, name, help, action]) => ({ keys, modes, name, help, action }));

const commandFor = (key) => COMMANDS.find(({ keys, modes }) => keys.includes(key) && modes.includes(state.mode));

/** The key's meaning is looked up in its turn, as an earlier key may change the mode; the pointer is where it is now. */
export function press(key) {
  const { pointer } = tool,
    run = () => commandFor(key)?.action(pointer);
  OPEN_A_FIELD.includes(key) ? run() : inTurn(run);
}

const cap = (key) =>
  element("kbd", {}, CAPS[key] ?? key.replace("Shift+", "⇧").replace(/\b[a-z]$/, (letter) => letter.toUpperCase()));

let shownMode;
export function renderFooter() {
  if (shownMode === state.mode) return;
  shownMode = state.mode;
  const buttons = COMMANDS.filter(({ name, modes }) => name && modes.includes(state.mode)).map(({ keys, name, help }) =>
    element("button", { title: help ?? name, onclick: () => press(keys[0]) }, cap(keys[0]), name),
  );
  byId("commands").replaceChildren(...buttons);
}

for (const { keys, help } of COMMANDS.filter((command) => command.help)) {
  const caps = keys.filter((key) => !key.startsWith("Control")).map(cap);
  byId("keys").append(element("p", {}, element("span", {}, ...caps), help));
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.target.closest("dialog") && event.target !== document.body)
    return event.target.blur();
  if (
    document.querySelector("dialog[open]") ||
    (event.target.matches("input, select, textarea") && !event.target.closest("dialog"))
  )
    return;
  if (event.target.matches("button") && ["Enter", " "].includes(event.key)) return;
  const letter = /^[a-z]$/i.test(event.key),
    control = (event.ctrlKey && !event.altKey) || event.metaKey;
  const key =
    (control ? "Control+" : "") +
    (letter && event.shiftKey ? "Shift+" : "") +
    (letter ? event.key.toLowerCase() : event.key);
  if ((letter && event.altKey) || !COMMANDS.some(({ keys }) => keys.includes(key))) return;
  event.preventDefault();
  // A key that is held down moves the view, and never decides calls unseen.
  if (!event.repeat || (/^(Arrow|Page|[-+=,.[\]])/.test(key) && document.body.ariaBusy !== "true")) press(key);
});
