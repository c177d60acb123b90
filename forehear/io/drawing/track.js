// The messages of one stream, joined up for drawing. Knows nothing of the page or of where messages come from.

const MAX_MARKS = 2000;
const MAX_COLOURS = 100; // of one event
const BEATS_KEPT = 2; // for how many beats a tempo stands with no news of it
const GLIMPSE = 0.3; // seconds for which an event is drawn if its end was missed

export class Track {
  /** `limit` is how many events to keep; the oldest go first. */
  constructor(limit = Infinity) {
    this.limit = limit;
    this.mode = "chords";
    this.events = []; // in order of `t`; each gains `labels` and `colours` when they come
    this.chunks = [];
    this.words = [];
    this.phrases = [];
    this.lines = []; // verdicts on the lines of a script
    this.beats = [];
    this.marks = [];
    this.guess = undefined; // the chord that is likeliest while its event is awaited
    this.captioned = false; // whether any mark is a user's marker
    this.sent = 0; // how many events the stream says that it has sent
    this.latest = 0; // the greatest `t_known` so far
  }

  /** Takes a message as `forehear.io.names.shown` gives it. One that is here already changes nothing. */
  add(message) {
    if (message.kind === "event") this.#addEvent(message);
    else if (message.kind === "labels") this.#addLabels(message);
    else if (message.kind === "colour") this.#addColour(message);
    else if (message.kind === "guess") this.guess = message.symbol === this.events.at(-1)?.symbol ? undefined : message;
    else if (message.kind === "chunk") this.#addChunk(message);
    else if (message.kind === "word") this.#append(this.words, message);
    else if (message.kind === "phrase") this.#append(this.phrases, message);
    else if (message.kind === "line") this.#append(this.lines, message);
    else if (message.kind === "beat") this.#append(this.beats, message);
    else if (message.kind === "mark") this.#addMark(message);
    else return;
    this.latest = Math.max(this.latest, message.t_known);
  }

  /** The last event that began at or before `t`, unless it may have been one that was missed. */
  eventAt(t) {
    const n = countWhile(this.events, (event) => event.t <= t) - 1;
    return n >= 0 && this.#missedAfter(n) && t > this.#endOf(n, t) ? undefined : this.events[n];
  }

  /** `event` as it is at time `t`: its latest colour, or else itself. */
  asAt(event, t) {
    return event.colours?.findLast((colour) => colour.t <= t) ?? event;
  }

  /** The last beat before `t`, unless the beat has been lost since. */
  beatAt(t) {
    const beat = this.beats[countWhile(this.beats, (other) => other.t <= t) - 1];
    return beat && t < beat.t + (BEATS_KEPT * 60) / beat.bpm ? beat : undefined;
  }

  /** The user's marker that `t` comes under: the last before it in the same piece. */
  markerAt(t) {
    for (let n = countWhile(this.marks, (mark) => mark.t <= t) - 1; n >= 0; n--) {
      if (this.marks[n].what === "marker") return this.marks[n];
      if (this.marks[n].what === "piece") break;
    }
  }

  /** All that sounds between two times, each with its `end`, which is `now` while it lasts. `holes` were missed. */
  between(from, to, now) {
    const { events } = this;
    const first = Math.max(0, countWhile(events, (event) => event.t <= from) - 1);
    const [spans, holes] = [[], []];
    for (let n = first; n < events.length && events[n].t <= to; n++) {
      const [event, end, missed] = [events[n], this.#endOf(n, now), this.#missedAfter(n)];
      spans.push({ event, t: event.t, end });
      if (missed) holes.push({ t: end, end: events[n + 1]?.t ?? now, missed });
    }
    const cut = (items, over) =>
      items.slice(countWhile(items, (item) => over(item) < from), countWhile(items, (item) => item.t <= to));
    const [chunks, words] = [this.chunks, this.words].map((items) => cut(items, (item) => item.end));
    const [marks, beats] = [this.marks, this.beats].map((items) => cut(items, (item) => item.t));
    return { spans, holes, chunks, words, marks, beats };
  }

  #missedAfter(n) {
    return Math.max(0, (this.events[n + 1]?.seq ?? this.sent) - this.events[n].seq - 1);
  }

  #endOf(n, now) {
    const event = this.events[n];
    const seen = this.#missedAfter(n) ? (event.colours?.at(-1) ?? event).t + GLIMPSE : Infinity;
    return Math.max(event.t, Math.min(event.labels?.end ?? seen, this.events[n + 1]?.t ?? now));
  }

  #addEvent(event) {
    if (event.seq <= (this.events.at(-1)?.seq ?? -1)) return;
    this.mode = "root" in event ? "chords" : "pitch" in event ? "melody" : "speech";
    this.events.push({ ...event });
    this.guess = undefined;
    trim(this.events, this.limit);
  }

  #eventOf({ seq }) {
    const event = this.events[countWhile(this.events, (other) => other.seq < seq)];
    return event?.seq === seq ? event : undefined;
  }

  #addLabels(labels) {
    const event = this.#eventOf(labels);
    if (event) event.labels = labels;
  }

  #addColour(colour) {
    const event = this.#eventOf(colour);
    if (!event || colour.t <= event.colours?.at(-1).t) return;
    (event.colours ??= []).push(colour);
    trim(event.colours, MAX_COLOURS);
  }

  #addChunk(chunk) {
    if (chunk.first_seq <= (this.chunks.at(-1)?.first_seq ?? -1)) return;
    this.chunks.push(chunk);
    trim(this.chunks, this.limit);
  }

  #append(items, message) {
    if (message.t <= items.at(-1)?.t) return;
    items.push(message);
    trim(items, this.limit);
  }

  // A mark may be known long after its time (a silence is), so marks need not arrive in order of `t`.
  #addMark(mark) {
    if (mark.what === "marker") this.captioned = true;
    else this.guess = undefined;
    const [first, after] = [(other) => other.t < mark.t, (other) => other.t <= mark.t].map((test) =>
      countWhile(this.marks, test),
    );
    if (this.marks.slice(first, after).some((other) => other.what === mark.what && other.text === mark.text)) return;
    this.marks.splice(after, 0, mark);
    trim(this.marks, Math.max(MAX_MARKS, this.limit));
  }
}

/** The parts of a span, each with its `end`: its event, and then any colours. */
export function partsOf({ event, end }) {
  const parts = [event, ...(event.colours ?? [])];
  return parts.map((part, n) => ({ ...part, end: parts[n + 1]?.t ?? end }));
}

/** How many leading items pass `test`, by bisection. */
export function countWhile(items, test) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A tenth goes at a time, so that the cost of moving the rest is spread over many messages.
function trim(items, limit) {
  if (items.length > limit * 1.1) items.splice(0, items.length - limit);
}
