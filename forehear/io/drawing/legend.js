// What every sign on a page means.

// The class of its sample in legend.css, its name and its meaning.
const SIGNS = [
  ["surprise", "surprise", "The height and colour of a bar: 1 bit for an even chance, and 10 for one in a thousand."],
  ["entropy", "uncertainty", "How unsure forehear was beforehand (entropy). A bar far above this line is a shock."],
  ["accent", "accent", "An event that stood out from its neighbours."],
  ["boundary", "phrase end", "Where a phrase was heard to end."],
  ["doubt", "doubtful", "A hollow bar, and a name with a question mark: less likely than not to have been heard right."],
  ["held", "held", "A faint bar with no name: the same chord, over a bar line."],
  ["tension", "tension", "From 0 to 1: how dissonant a chord is, and how far from the key. It does not fade in a loop."],
  ["echo", "return", "This passage was played before. “As at” gives the time, and the semitones up or down."],
  ["beat", "beat and bar", "A short grey tick is a beat, and a long line begins a bar. They are faint where unsure."],
  ["chunk", "chunk", "Events heard as one unit. The same number is the same passage, in any key. Grey is not over yet."],
  ["centre", "centre", "The note that the chords point to just now. The key changes more slowly."],
  ["mark", "mark", "A silence, a new piece, lost input, or a marker with its caption."],
  ["", "Cmaj7, ii7, V7/V", "A chord's name, and its place in the key. A grey name is the same chord, recoloured."],
  ["", "expected", "The likeliest events, with their chances. A chord there stands for its family: C for Cmaj7 too."],
  ["", "→ ↗ ↘ ∧ ∨", "A syllable's pitch is level, rises, falls, peaks or dips. Its length follows."],
  ["", "H*, L*+H, L-L%", "ToBI tones. H is high, L low and ! a step down; * marks an accent, and - and % a phrase's end."],
  ["", "words", "A white word is accented. A dot is a word with no room: zoom in to read it."],
];
const ALWAYS_SHOWN = 4;

/** An element. Its children may be text, which stays text. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Puts the chief signs in `place`, with a button that explains them all, and the page's `own` too. */
export function showLegend(place, own) {
  const named = ([sample, name]) => [sample && make("i", { className: `sign ${sample}-sign` }), name];
  const rows = [...SIGNS, ...own].flatMap((sign) => [make("dt", {}, ...named(sign)), make("dd", {}, sign[2])]);
  const close = make("button", { popoverTargetAction: "hide", autofocus: true }, "Close");
  const all = make("div", { id: "signs", popover: "auto" }, close, make("dl", {}, ...rows));
  close.popoverTargetElement = all;
  const open = make("button", { popoverTargetElement: all }, "All signs");
  place.prepend(...SIGNS.slice(0, ALWAYS_SHOWN).map((sign) => make("span", {}, ...named(sign))), open);
  document.body.append(all);
}
