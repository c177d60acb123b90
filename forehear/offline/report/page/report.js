// The report's page: its takes, and the controls that they share.

import { counterpart, shareLabels } from "./comparing.js";
import { Lists } from "./lists.js";
import { Panner } from "./panner.js";
import { View } from "./view.js";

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
  if (comparable) lineUp(view, t >= view.from && t <= view.from + view.across ? t : view.from + view.across / 2);
}

Object.assign(panner, { views, active: views[0] });
if (comparable) {
  const labels = shareLabels(views[0].track, views[1].track);
  views[1].take.recurring = [...new Set(views[1].take.recurring.map((label) => labels.get(label)))];
  lineUp(views[0], views[0].events[0].t);
}
for (const view of views) new Lists(view);
$("main").classList.toggle("pair", views.length === 2);
$("#together").hidden = views.length < 2;
$("#line-up").hidden = !comparable;
$("#together input").onchange = ({ target }) => setTogether(target.checked);
$("#line-up").onclick = lineUpHere;
$("#wider").onclick = () => panner.zoomBy(2);
$("#closer").onclick = () => panner.zoomBy(0.5);
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  const factor = { "-": 2, "+": 0.5, "=": 0.5 }[key];
  if (factor && !ctrlKey && !metaKey) panner.zoomBy(factor);
});

// The second of two pictures sticks below the first.
const measure = () => $("main").style.setProperty("--first", `${views[0].part(".picture").offsetHeight}px`);
for (const view of views) new ResizeObserver(measure).observe(view.part(".picture"));
