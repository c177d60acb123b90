// Taps, drags and the wheel on a timeline.

const SLOP = 6; // pixels that a tap may wander

/** `tap` gets what `timeline.find` found. `move` gets the seconds by which the view should go on, or back if negative. */
export function followGestures(timeline, { tap, move }) {
  const { canvas } = timeline;
  let press = null;
  canvas.onpointerdown = ({ pointerId, clientX, offsetX, offsetY }) => {
    // Found at once, as a live timeline has moved on by the time that the finger lifts.
    press = { x: clientX, moved: false, found: timeline.find(offsetX, offsetY) };
    canvas.setPointerCapture(pointerId);
  };
  canvas.onpointermove = ({ clientX }) => {
    if (!press || (!press.moved && Math.abs(clientX - press.x) < SLOP)) return;
    move((press.x - clientX) / timeline.scale);
    press = { x: clientX, moved: true };
  };
  canvas.onpointerup = () => {
    if (press?.found) tap(press.found);
    press = null;
  };
  canvas.onpointercancel = () => (press = null);
  canvas.onwheel = (event) => {
    const { shiftKey, deltaX, deltaY } = event;
    const sideways = shiftKey ? deltaX || deltaY : Math.abs(deltaX) > Math.abs(deltaY) && deltaX;
    if (!sideways) return;
    event.preventDefault();
    move(sideways / timeline.scale);
  };
}
