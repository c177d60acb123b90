// Playing a take: its recording if the page holds one, or else the notes that were heard.

import { Synth } from "./synth.js";
import { partsOf } from "./track.js";

const AHEAD = 1.5; // seconds of notes handed over in advance; a hidden tab's timers tick only once a second

class Notes {
  constructor(track, end) {
    Object.assign(this, { track, end });
  }

  start(t) {
    this.synth = new Synth();
    this.origin = this.synth.now + 0.05 - t;
    this.reached = -Infinity;
    this.#strikeAhead();
    this.timer = setInterval(() => this.#strikeAhead(), 200);
  }

  get time() {
    return this.synth.now - this.origin;
  }

  stop() {
    clearInterval(this.timer);
    this.synth.close();
  }

  #strikeAhead() {
    const { time } = this;
    for (const part of this.track.between(time, time + AHEAD, this.end).spans.flatMap(partsOf)) {
      if (part.t <= this.reached || part.t > time + AHEAD || part.end <= time) continue;
      const from = Math.max(part.t, time);
      this.synth.strike(part, this.origin + from, part.end - from);
      this.reached = part.t;
    }
  }
}

class Recording {
  constructor(base64) {
    this.base64 = base64;
  }

  start(t) {
    this.audio ??= new Audio(URL.createObjectURL(this.#file()));
    this.audio.currentTime = t;
    this.audio.play().catch(() => {}); // it is refused if it is stopped before it has begun
  }

  get time() {
    return this.audio.ended || this.audio.error ? Infinity : this.audio.currentTime;
  }

  stop() {
    this.audio.pause();
  }

  #file() {
    const text = atob(this.base64);
    const bytes = new Uint8Array(text.length);
    for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
    return new Blob([bytes], { type: "audio/mpeg" });
  }
}

/** Something to `start` at a time and `stop`, which tells its `time`. Speech has none without its recording. */
export function playerOf(take, track) {
  if (take.sound) return new Recording(take.sound);
  return track.mode === "speech" ? undefined : new Notes(track, take.end);
}
