// The sound of the monitor: each stream's chords or notes, as they were heard.

import { Synth } from "./synth.js";

const FRESH_SECONDS = 0.5; // an older message is the past, which a page is sent when it connects

export class Sounding {
  #synth = null;
  #dampers = new Map(); // a stream's name -> what ends its notes

  /** Turns it on or off, and says which. */
  toggle() {
    this.#synth?.close();
    this.#synth = this.#synth ? null : new Synth();
    this.#dampers.clear();
    return Boolean(this.#synth);
  }

  /** Follows a live stream. One that listens to sound stays silent, since its microphone would hear the page. */
  follow(card, message, clock) {
    const { kind, held, what, ended, at } = message;
    if (clock - at > FRESH_SECONDS || (card.status.medium ?? "audio") === "audio") return;
    if ((kind === "event" && !held) || kind === "colour") this.play(card, message);
    else if (ended || (kind === "mark" && what !== "marker")) this.play(card, {});
  }

  /** Plays an event or a colour in place of what its stream was sounding. */
  play({ name }, notes) {
    if (!this.#synth) return;
    this.#dampers.get(name)?.();
    this.#dampers.delete(name);
    this.#dampers.set(name, this.#synth.strike(notes));
    if (this.#dampers.size > 64) this.#dampers.delete(this.#dampers.keys().next().value);
  }
}
