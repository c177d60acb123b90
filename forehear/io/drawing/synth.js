// A small synthesiser, something like an electric piano. A browser lets it sound only if it is made after a click.

const PARTIALS = [0, 1, 0.45, 0.18, 0.1, 0.04];
const LONGEST = 5; // seconds that a note can ring
const MOST_NOTES = 12; // of a chord

export class Synth {
  constructor() {
    this.context = new AudioContext();
    this.wave = this.context.createPeriodicWave(new Float32Array(PARTIALS.length), Float32Array.from(PARTIALS));
    this.out = this.context.createDynamicsCompressor();
    this.out.connect(this.context.destination);
  }

  /** Seconds on its own clock. */
  get now() {
    return this.context.currentTime;
  }

  /** Plays the notes of an event or a colour from `at`, for `seconds` or until the function that it returns is called. */
  strike({ pitch, pitches = [] }, at = this.now, seconds = LONGEST) {
    const notes = (pitch === undefined ? pitches : [pitch]).filter((note) => note >= 0 && note < 128).slice(0, MOST_NOTES);
    const end = at + Math.min(seconds, LONGEST);
    const [fading, damper] = [new GainNode(this.context, { gain: 0 }), new GainNode(this.context)];
    fading.connect(damper).connect(this.out);
    fading.gain.setTargetAtTime(0.3 / Math.sqrt(notes.length || 1), at, 0.003);
    fading.gain.setTargetAtTime(0, at + 0.02, LONGEST / 4);
    for (const note of notes) {
      const tone = new OscillatorNode(this.context, { periodicWave: this.wave, frequency: 440 * 2 ** ((note - 69) / 12) });
      tone.connect(fading);
      tone.start(at);
      tone.stop(end + 0.2);
    }
    const damp = (when = this.now) => damper.gain.setTargetAtTime(0, when, 0.03);
    damp(end);
    return damp;
  }

  close() {
    this.context.close();
  }
}
