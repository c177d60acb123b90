// What every sign on a page means.

// The class of its sample in legend.css, its name and its meaning.
const SIGNS = [
  ["surprise", "surprise", "The height and colour of a bar: 1 bit for an even chance, and 10 for one in a thousand."],
  ["entropy", "uncertainty", "How unsure forehear was beforehand (entropy). A bar far above this line is a shock."],
  ["strength", "accent strength", "In speech, a bar is how probably its syllable was accented. Surprise says little there."],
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
  ["main", "main accent", "In the transcript, yellow capitals are the word that stood out most in its phrase."],
  ["accented", "accented", "A bold, underlined word has another accent."],
  ["", "· • ●", "A syllable with no word known: weak, accented, or with the main accent."],
  ["tune", "↘ ↗ → …", "A phrase ends in a fall, a rise, or no tune that was heard. With dots, it is only a minor break."],
  ["good", "✓ line", "This line of the script was read as it is written."],
  ["again", "✗ line again", "This reading had the problems that follow. A verdict can be wrong, so listen."],
];
const IN_TEXT = ["main", "accented", "tune", "good", "again"]; // classes of transcript.css, which are their own samples
const CHIEF = { music: ["surprise", "entropy", "accent", "boundary"], speech: ["strength", "main", "accented"] };

/** An element. Its children may be text, which stays text. */
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function named([sample, name]) {
  if (IN_TEXT.includes(sample)) return [make("span", { className: sample }, name)];
  return [sample && make("i", { className: `sign ${sample}-sign` }), name];
}

/** Shows those chief signs of the legend in `place` that suit streams of these `modes`. */
export function suitLegend(place, modes) {
  const wanted = (modes.length ? modes : ["chords"]).flatMap((mode) => CHIEF[mode === "speech" ? mode : "music"]);
  for (const sign of place.querySelectorAll("[data-sign]")) sign.toggleAttribute("hidden", !wanted.includes(sign.dataset.sign));
}

/** Puts the chief signs in `place`, with a button that explains them all, and the page's `own` too. */
export function showLegend(place, own) {
  const rows = [...SIGNS, ...own].flatMap((sign) => [make("dt", {}, ...named(sign)), make("dd", {}, sign[2])]);
  const close = make("button", { popoverTargetAction: "hide", autofocus: true }, "Close");
  const all = make("div", { id: "signs", popover: "auto" }, close, make("dl", {}, ...rows));
  close.popoverTargetElement = all;
  const open = make("button", { popoverTargetElement: all }, "All signs");
  const chief = Object.values(CHIEF).flat().map((sample) => {
    const span = make("span", {}, ...named(SIGNS.find(([other]) => other === sample)));
    span.dataset.sign = sample;
    return span;
  });
  place.prepend(...chief, open);
  document.body.append(all);
}
