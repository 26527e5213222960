// Starts the page, and ties its controls to the rest.
import * as act from "./actions.js";
import { get } from "./api.js";
import { press, renderFooter } from "./commands.js";
import { byId, debounced, element } from "./dom.js";
import * as editor from "./editor.js";
import * as gallery from "./gallery.js";
import { inTurn, save, versions } from "./saving.js";
import { forgetFailures } from "./spectrogram.js";
import { changed, getCalls, goTo, list, onChange, selectedCall, startList, state, survey } from "./store.js";
import { load, scene } from "./view.js";

const filters = byId("filters");
const QUICK_KEYS = { accept: "a", reject: "r", play: " ", edit: "Enter" };
let frame = null,
  countedEdits = 0,
  listedLabels = 0;

onChange(() => (frame ??= requestAnimationFrame(render)));

function render() {
  frame = null;
  renderFooter();
  (state.mode === "gallery" ? gallery : editor).render();
  const { first, ids } = gallery.layout(),
    number = (value) => value.toLocaleString("en");
  const place =
    state.mode === "gallery" ? `${number(first + 1)}–${number(first + ids.length)}` : number(list.index + 1);
  const total = list.ended ? list.ids.length : list.total;
  byId("position").textContent = list.ids.length ? `${place}${total ? ` of ${number(total)}` : ""}` : "";
  for (const label of survey.labels.slice(listedLabels))
    filters.label.append(element("option", { value: `=${label}` }, label));
  listedLabels = survey.labels.length;
  if (countedEdits !== state.edits) ((countedEdits = state.edits), countSoon());
}

async function count() {
  const { query } = list,
    counts = await get("counts", query).catch(() => null);
  if (!counts || query !== list.query) return;
  const total = Object.values(counts).reduce((sum, part) => sum + part);
  list.total ??= counts[query.state] ?? total;
  state.counts = counts;
  const parts = ["accepted", "rejected", "unsure", "unreviewed"].filter(
    (name) => counts[name] || name === "unreviewed",
  );
  byId("counts").textContent = parts.map((name) => `${counts[name].toLocaleString("en")} ${name}`).join(" · ");
  byId("bar").replaceChildren(
    ...parts.slice(0, -1).map((className) => {
      const part = element("i", { className });
      part.style.width = `${(100 * counts[className]) / total}%`;
      return part;
    }),
  );
  changed();
}
const countSoon = debounced(count, 400);

async function applyFilters() {
  const query = Object.fromEntries([...new FormData(filters)].filter(([, value]) => value));
  query.label = query.label === "*" ? null : query.label.slice(1);
  list.total = null;
  await startList(query);
  act.look();
  countSoon();
}

/** Another tab, or a colleague, may have been at work. */
async function refresh() {
  forgetFailures();
  const ids = gallery.layout().ids;
  if (ids.length) await getCalls("standing", { ids }).catch(() => {});
  if (state.mode === "editor" && scene.view) await load();
  countSoon();
  changed();
}

// Controls give the keys back once they are set. A date is typed in parts, so it keeps them until Enter.
const release = ({ target }) => target.type !== "datetime-local" && target.blur();
for (const form of [filters, byId("display")]) {
  form.addEventListener("change", release);
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("keyup", ({ key, target }) => key === "Enter" && target.blur());
}
addEventListener(
  "click",
  ({ target, detail }) => detail && !target.closest("dialog") && target.closest("button")?.blur(),
);
filters.addEventListener("change", () => inTurn(applyFilters));
byId("display").addEventListener("input", changed);
byId("display").addEventListener("change", () => state.mode === "editor" && scene.view && load());
byId("to-gallery").onclick = () => inTurn(() => act.setMode("gallery"));
byId("to-editor").onclick = () => inTurn(() => act.setMode("editor"));
byId("labels").onclick = ({ target }) => target.closest("button") && press(target.closest("button").value);
byId("naming").onsubmit = () => inTurn(act.relabel.bind(null, byId("name").value.trim()));
byId("search").oninput = () => inTurn(act.findFiles);
byId("search").addEventListener(
  "keydown",
  ({ key }) => key === "Enter" && inTurn(() => byId("files").firstChild?.click()),
);
byId("help").onclick = () => byId("help").close();

byId("tiles").onclick = ({ target, detail }) => {
  const tile = target.closest(".tile"),
    quick = target.closest("button");
  if (!tile) return;
  inTurn(() => goTo(list.ids.indexOf(+tile.dataset.id)));
  if (quick ? detail < 2 : detail === 2) press(quick ? QUICK_KEYS[quick.value] : "e");
};

byId("note").addEventListener(
  "keydown",
  (event) => event.key === "Enter" && !event.shiftKey && (event.preventDefault(), event.target.blur()),
);
byId("note").onchange = ({ target: { value: note } }) =>
  inTurn(() => save("note", { calls: versions([selectedCall()]), note }));

const reloadSoon = debounced(() => (state.mode === "editor" && scene.view ? load() : changed()), 100);
new ResizeObserver(reloadSoon).observe(document.querySelector("main"));
addEventListener("focus", refresh);

renderFooter();
inTurn(async () => {
  Object.assign(survey, await get("survey"));
  document.title = `${survey.name} · fastpam review`;
  byId("survey").textContent = survey.name;
  byId("reviewer").textContent = survey.reviewer;
  await applyFilters();
});
