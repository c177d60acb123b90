// What two takes have in common, in any key.

const RUN = 3; // moves in a row that make a match
const REACH = 64; // changes on each side of a place that vote on where it is in the other take
const MOST_MATCHES = 2000; // of one run

/** The events that differ from the one before, each with the `move` that led to it. */
function changesOf(events, byWord) {
  const changes = events.filter((event, n) => !event.held && (!("root" in event) || event.symbol !== events[n - 1]?.symbol));
  return changes.map((event, n) => ({ t: event.t, move: moveOf(event, changes[n - 1] ?? event, byWord) }));
}

function moveOf(event, before, byWord) {
  if ("root" in event) return `${(event.root - before.root + 12) % 12} ${event.symbol.split(":")[1]}`;
  return "pitch" in event ? `${event.pitch - before.pitch}` : (byWord && event.word) || event.symbol;
}

const bothWorded = (...tracks) => tracks.every(({ words }) => words.length);
const spelt = (changes) => changes.map(({ move }) => move).join();

/**
 * The time in the track `other` that answers to `t` in `track`, or undefined if they share nothing near there.
 * Each shared run votes for an offset, a rare or near one more. Of equals, the one that leads nearest to `hint` wins.
 */
export function counterpart(track, t, other, hint) {
  const [ours, theirs] = [track, other].map(({ events }) => changesOf(events, bothWorded(track, other)));
  const places = new Map();
  for (let m = 0; m + RUN <= theirs.length; m++) {
    const run = spelt(theirs.slice(m, m + RUN));
    if (!places.has(run)) places.set(run, []);
    if (places.get(run).length < MOST_MATCHES) places.get(run).push(m);
  }
  const here = Math.max(0, ours.findLastIndex((change) => change.t <= t));
  const offsets = new Map(); // in changes
  for (let n = Math.max(0, here - REACH); n <= here + REACH && n + RUN <= ours.length; n++) {
    const matches = places.get(spelt(ours.slice(n, n + RUN))) ?? [];
    const nearest = Math.max(n, Math.min(here, n + RUN - 1));
    const distance = Math.abs(nearest - here);
    for (const m of matches) {
      const offset = offsets.get(m - n) ?? { votes: 0, distance: Infinity };
      offset.votes += 1 / matches.length / (RUN + distance);
      if (distance < offset.distance) Object.assign(offset, { distance, t: t + theirs[m + nearest - n].t - ours[nearest].t });
      offsets.set(m - n, offset);
    }
  }
  return [...offsets.values()].sort((a, b) => b.votes - a.votes || Math.abs(a.t - hint) - Math.abs(b.t - hint))[0]?.t;
}

/** Gives the chunks of `other` the labels that they have in `track`, or else new ones. Returns old label -> new. */
export function shareLabels(track, other) {
  const shapeOf = ({ events }, chunk) => spelt(changesOf(events.slice(chunk.first_seq, chunk.last_seq + 1), bothWorded(track, other)));
  const known = new Map(track.chunks.map((chunk) => [shapeOf(track, chunk), chunk.label]).reverse());
  const labels = new Map();
  for (const chunk of other.chunks) labels.set(chunk.label, labels.get(chunk.label) ?? known.get(shapeOf(other, chunk)));
  let unused = track.chunks.reduce((most, { label }) => Math.max(most, label), -1) + 1;
  for (const [old, label] of labels) labels.set(old, label ?? unused++);
  for (const chunk of other.chunks) chunk.label = labels.get(chunk.label);
  return labels;
}
