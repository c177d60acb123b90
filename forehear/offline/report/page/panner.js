// Which stretch of each take is in view. All takes have one scale, and may move as one.

export const MARGIN = 0.3; // seconds before the start of a take
const PIXELS_A_SECOND = { chords: 50, melody: 100, speech: 190 };
const ZOOM_LIMITS = [1 / 4, 16];

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export class Panner {
  views = []; // those that have events
  active = undefined; // the one that was moved last
  together = false;
  onMove = () => {};
  #zoom = 1;

  get zoom() {
    return this.#zoom;
  }

  set zoom(zoom) {
    this.#zoom = clamp(zoom, ...ZOOM_LIMITS);
  }

  /** Seconds in view. */
  get across() {
    const most = (measure) => Math.max(...this.views.map(measure));
    const seconds = most((view) => view.timeline.canvas.clientWidth) / most((view) => PIXELS_A_SECOND[view.mode]);
    return Math.min(seconds * this.zoom, most((view) => view.end) * 1.05 + 2 * MARGIN);
  }

  /** Start `view` at `from`. */
  move(view, from) {
    this.active = view;
    this.#shift(this.together ? this.views : [view], from - view.from);
  }

  zoomBy(factor) {
    const before = this.across;
    this.zoom *= factor;
    this.refresh((before - this.across) / 2);
  }

  /** Draw every take again, `seconds` further on. */
  refresh(seconds = 0) {
    for (const group of this.together ? [this.views] : this.views.map((view) => [view])) this.#shift(group, seconds);
  }

  // A group stops only at the end of all its takes, so that their offset holds.
  // One of two takes may go nearly out of view, or short ones could not be lined up.
  #shift(group, seconds) {
    const kept = this.across * (this.views.length > 1 ? 0.2 : 0.95);
    const lead = group.length < this.views.length ? this.across - kept : MARGIN;
    const least = Math.min(...group.map((view) => -lead - view.from));
    const most = Math.max(...group.map((view) => view.end - kept - view.from));
    for (const view of group) {
      view.from += clamp(seconds, least, most);
      view.redraw();
    }
    this.onMove();
  }
}
