// The monitor page: which streams are shown, where in time, and the controls for both.

import { Card, setText } from "./card.js";
import { connect } from "./connection.js";
import { followGestures } from "./gestures.js";
import { showLegend, suitLegend } from "./legend.js";
import { Sounding } from "./sounding.js";

const MAX_STREAMS = 64;
const LINGER_SECONDS = 30; // how long an ended stream keeps its row beside live ones
const SECONDS_ACROSS = { chords: 26, melody: 13, speech: 7 };
const ZOOMS = [0.25, 0.5, 1, 2, 4, 8, 16];
const OWN_SIGNS = [
  ["guess", "guess", "A grey name with a question mark: the likeliest chord, while forehear waits to be sure."],
  ["missed", "missed", "Events were played here that did not reach this page."],
  ["", "meter and ms", "Beside a stream's name: the level of its input, and how long a message takes to go out."],
];

const $ = (selector) => document.querySelector(selector);
const cards = new Map();
const sounding = new Sounding();
let held = new Map(); // the cards as they were at the pause, which no new run may replace
let shown = [];
let serverAhead = 0; // the server's clock less ours; a tablet's own may be anywhere
let back = null; // seconds before the moment of pausing, or null when not paused
let zoom = 1;
let attached = false; // whether the server came with a command that is about to play
let connectedAt = Infinity; // since when messages can have reached this page

const clock = () => Date.now() / 1000 + serverAhead;
const chosen = () => new URLSearchParams(location.hash.slice(1)).get("stream") ?? "";
const choose = (stream) => (location.hash = stream ? new URLSearchParams({ stream }) : "");

function onFrame(frame) {
  const ahead = frame.now - Date.now() / 1000;
  if (ahead > serverAhead || ahead < serverAhead - 0.25) serverAhead = ahead;
  for (const message of frame.messages) {
    const card = cardFor(message);
    card.add(message);
    if (back === null && (!chosen() || chosen() === card.name)) sounding.follow(card, message, clock());
  }
  showConnection(frame.broker ? "" : "no broker: trying again");
  attached = frame.attached ?? attached;
  if (frame.links?.length) showLinks(frame.links);
}

function cardFor({ stream, run }) {
  if (cards.get(stream)?.run !== run) {
    const card = new Card(stream, run);
    if (cards.has(stream)) cards.get(stream).replaced = true;
    cards.set(stream, card);
    listenTo(card);
    if (cards.size > MAX_STREAMS) {
      const others = [...cards.values()].filter((other) => other !== card);
      cards.delete(others.sort((a, b) => a.heardAt - b.heardAt)[0].name);
    }
  }
  return cards.get(stream);
}

function showConnection(trouble) {
  const text = trouble || "connected";
  connectedAt = trouble ? Infinity : Math.min(connectedAt, clock());
  setText($("#connection"), text);
  $("#connection").dataset.good = !trouble;
  document.body.classList.toggle("offline", Boolean(trouble));
}

function showLinks(links) {
  $("#share").hidden = false;
  $("#sharing img").src = `share.svg?${Date.now()}`;
  $("#sharing ul").replaceChildren(
    ...links.map((link) => Object.assign(document.createElement("li"), { textContent: link })),
  );
}

/** The chosen stream; else those that are live or have only just ended; else the last that played. */
function cardsToShow(all) {
  if (chosen()) return all.filter((card) => card.name === chosen());
  const played = all.filter((card) => card.track.events.length);
  const kept = (card) => clock() - card.heardAt < LINGER_SECONDS || (back !== null && shown.includes(card));
  const current = all.filter((card) => card.isLive(clock()) || (played.includes(card) && kept(card)));
  return current.length ? current : played.sort((a, b) => b.heardAt - a.heardAt).slice(0, 1);
}

/** What to say when no stream is shown, and a hint below it. */
function whyEmpty() {
  if (connectedAt === Infinity) return ["Waiting for the connection.", ""];
  if (chosen()) return [`Waiting for “${chosen()}”.`, "Choose All streams in the menu to see any others."];
  if (attached && !cards.size) return ["forehear is starting.", "The first time, it compiles for up to 40 s."];
  return ["Nothing is playing yet.", "Start “forehear listen” or “forehear demo”. A first start takes up to 40 s."];
}

function arrange() {
  const all = [...new Map([...cards, ...held]).values()].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  const wanted = cardsToShow(all);
  if (wanted.length !== shown.length || wanted.some((card, n) => card !== shown[n])) {
    $("#streams").replaceChildren(...wanted.map((card) => card.element));
  }
  shown = wanted;
  suitLegend($(".legend"), shown.map((card) => card.track.mode));
  $("#streams").hidden = !shown.length;
  $("#empty").hidden = shown.length > 0;
  whyEmpty().forEach((text, n) => setText($("#empty").children[n], text));

  const menu = $("#choice");
  const names = all.filter((card) => card.track.events.length || card.isLive(clock()) || shown.includes(card)).map((card) => card.name);
  if (chosen() && !names.includes(chosen())) names.unshift(chosen());
  if (names.length !== menu.length - 1 || names.some((name, n) => name !== menu.options[n + 1].value)) {
    menu.replaceChildren(menu.options[0], ...names.map((name) => new Option(name, name)));
  }
  if (menu.value !== chosen()) menu.value = chosen();
  menu.hidden = names.length < 2 && !chosen();
}

// The page may share a machine with the engine, so frames are spaced out as streams are added.
function frame() {
  const pause = back === null ? Math.min(200, 15 + 12 * shown.length) : 0;
  setTimeout(() => requestAnimationFrame(frame), pause);
  arrange();
  const view = $("#streams").getBoundingClientRect();
  const inView = shown.filter((card) => {
    const { top, bottom } = card.element.getBoundingClientRect();
    return bottom > view.top && top < view.bottom;
  });
  // All timelines share one scale, so that what sounds together lines up.
  const across = shown.reduce((sum, card) => sum + SECONDS_ACROSS[card.track.mode], 0) / shown.length;
  for (const card of inView) card.show(clock(), back, across * zoom, connectedAt);
}

function setPaused(paused) {
  if (paused === (back !== null)) return;
  back = paused ? 0 : null;
  held = new Map(paused ? cards : []);
  for (const card of cards.values()) card.pausedAt = paused ? card.now(clock()) : undefined;
  document.body.classList.toggle("paused", paused);
  $("#pause").textContent = paused ? "Resume" : "Pause";
}

function lookBack(seconds) {
  if (!shown.length || (back === null && seconds <= 0)) return;
  setPaused(true);
  const before = (card, t) => (card.pausedAt ?? t) - t;
  const oldest = Math.max(...shown.map((card) => before(card, card.track.events[0]?.t ?? 0)));
  const newest = Math.min(...shown.map((card) => before(card, card.now(clock()))));
  back = Math.max(newest, Math.min(oldest - 1, back + seconds));
  for (const card of shown) card.selected = undefined;
}

function stepZoom(steps) {
  zoom = ZOOMS[ZOOMS.indexOf(zoom) + steps] ?? zoom;
}

function toggleFullScreen() {
  if (document.fullscreenElement) document.exitFullscreen();
  else document.documentElement.requestFullscreen?.();
}

function listenTo(card) {
  card.part(".name").onclick = () => choose(chosen() === card.name ? "" : card.name);
  const tap = (found) => {
    setPaused(true);
    Object.assign(card, { selected: found, changed: true });
    sounding.play(card, card.track.asAt(found.event, found.t));
  };
  card.onChoose = (event) => tap({ event, t: event.t });
  followGestures(card.timeline, { tap, move: (seconds) => lookBack(-seconds) });
}

const KEYS = {
  " ": () => setPaused(back === null),
  Escape: () => setPaused(false),
  ArrowLeft: () => lookBack(3 * zoom),
  ArrowRight: () => lookBack(-3 * zoom),
  "-": () => stepZoom(1),
  "+": () => stepZoom(-1),
  "=": () => stepZoom(-1),
  f: toggleFullScreen,
  s: () => $("#sound").setAttribute("aria-pressed", sounding.toggle()),
};

// Space belongs to a control only if the keyboard was used to reach it.
let tabbed = false;
addEventListener("pointerdown", () => (tabbed = false));
addEventListener("keydown", (event) => {
  tabbed ||= event.key === "Tab";
  const forAControl = event.key === " " && tabbed && event.target !== document.body;
  if (!KEYS[event.key] || forAControl || $(":popover-open") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key !== "Escape") event.preventDefault();
  KEYS[event.key]();
});
// Some browsers press a button that has the focus when space is let go, whatever became of its going down.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
$("#pause").onclick = KEYS[" "];
$("#wider").onclick = KEYS["-"];
$("#closer").onclick = KEYS["+"];
$("#sound").onclick = KEYS.s;
$("#full").onclick = toggleFullScreen;
$("#full").hidden = !document.fullscreenEnabled;
$("#choice").onchange = ({ target }) => choose(target.value);

// Browsers allow this on localhost only, and end it whenever the page is hidden.
const stayAwake = () => navigator.wakeLock?.request().catch(() => {});
document.addEventListener("visibilitychange", stayAwake);
stayAwake();

showLegend($(".legend"), OWN_SIGNS);
connect(onFrame, (refused) => showConnection(refused ? "link expired: scan the new code" : "monitor lost: trying again"));
frame();
