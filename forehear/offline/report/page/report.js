// The report's page: its takes, and the controls that they share.

import { counterpart, shareLabels } from "./comparing.js";
import { showLegend, suitLegend } from "./legend.js";
import { Lists } from "./lists.js";
import { Panner } from "./panner.js";
import { View } from "./view.js";

const OWN_SIGNS = [
  ["", "upper picture", "The whole take, with a frame round what is in view. Solid is the mean height of its bars, and faint the most."],
  ["digest", "digest", "The passages that hold most of the take's moves. A move is one event followed by another."],
  ["places", "where", "Each time that a chunk came. Click its row again for the next."],
  ["", "rank", "The share of recent events that were less surprising."],
];

const $ = (selector) => document.querySelector(selector);
const panner = new Panner();
const views = JSON.parse($("#data").textContent).map((take) => new View(take, panner)).filter((view) => view.events.length);
const comparable = views.length === 2 && views[0].mode === views[1].mode;

function setTogether(together) {
  $("#together input").checked = panner.together = together;
}

/** Bring the other take to what answers to time `t` of `view`. */
function lineUp(view, t) {
  const other = views.find((each) => each !== view);
  const found = counterpart(view.track, t, other.track, other.from + t - view.from);
  $("#notice").textContent = found === undefined ? "The takes have nothing in common here." : "";
  if (found === undefined) return;
  other.from = view.from + found - t;
  setTogether(true);
  other.redraw();
}

function lineUpHere() {
  const view = panner.active;
  const t = view.selected?.t;
  if (comparable) lineUp(view, view.shows(t) ? t : view.from + view.across / 2);
}

const KEYS = {
  ArrowLeft: (view, far) => (far ? view.leap(-1) : view.step(-1)),
  ArrowRight: (view, far) => (far ? view.leap(1) : view.step(1)),
  Home: (view) => view.jump(0),
  End: (view) => view.jump(Infinity),
  ...Object.fromEntries([..."0123456789"].map((digit) => [digit, (view) => view.jump((view.end * digit) / 10)])),
  "-": () => panner.zoomBy(2),
  "+": () => panner.zoomBy(0.5),
  "=": () => panner.zoomBy(0.5),
  l: lineUpHere,
  p: (view) => view.toggleSound(),
};

function onKey(event) {
  if (!KEYS[event.key] || !views.length || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key](panner.active, event.shiftKey);
}

// The place is kept in the address, for a reload or a link. Browsers limit how often that may change.
let noting;
function notePlace() {
  clearTimeout(noting);
  noting = setTimeout(() => {
    const each = (value) => views.map(value).join("_");
    const place = { from: each((view) => view.from.toFixed(3)), event: each((view) => view.selected?.seq ?? "") };
    history.replaceState(null, "", `#${new URLSearchParams({ ...place, zoom: panner.zoom, together: panner.together })}`);
  }, 350);
}

function goToPlace() {
  const place = new URLSearchParams(location.hash.slice(1));
  const number = (name, n = 0) => parseFloat(place.get(name)?.split("_")[n]);
  if (!views.every((_, n) => Number.isFinite(number("from", n)))) return;
  panner.zoom = number("zoom") || 1;
  setTogether(place.get("together") === "true");
  views.forEach((view, n) => view.select(view.events[number("event", n)]));
  views.forEach((view, n) => (view.from = number("from", n)));
  panner.refresh();
}

/** Tells the style sheet how much of the window the pictures cover when they stick. */
function measurePictures() {
  const pictures = views.map((view) => view.part(".picture"));
  $("main").style.setProperty("--first", `${pictures[0].offsetHeight}px`);
  const bottoms = pictures.map((picture) => parseFloat(getComputedStyle(picture).top) + picture.offsetHeight);
  $("main").style.setProperty("--covered", `${Math.max(...bottoms)}px`);
}

Object.assign(panner, { views, active: views[0] });
if (comparable) {
  const labels = shareLabels(views[0].track, views[1].track);
  views[1].take.recurring = [...new Set(views[1].take.recurring.map((label) => labels.get(label)))];
  lineUp(views[0], views[0].events[0].t);
}
for (const view of views) new Lists(view);
showLegend($(".legend"), OWN_SIGNS);
suitLegend($(".legend"), views.map((view) => view.mode));
$("main").classList.toggle("pair", views.length === 2);
$("#together").hidden = views.length < 2;
$("#line-up").hidden = !comparable;
$("#together input").onchange = ({ target }) => setTogether(target.checked);
$("#line-up").onclick = lineUpHere;
$("#wider").onclick = () => panner.zoomBy(2);
$("#closer").onclick = () => panner.zoomBy(0.5);
addEventListener("keydown", onKey);
addEventListener("hashchange", goToPlace);
goToPlace();
panner.onMove = notePlace;
for (const view of views) new ResizeObserver(measurePictures).observe(view.part(".picture"));
