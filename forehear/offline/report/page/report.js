// The report page. It follows track.js and timeline.js in one script, and uses their names.

const PIXELS_A_SECOND = { chords: 50, melody: 100, speech: 190 };
const ZOOM_LIMITS = [1 / 4, 16];
const EVENT_NAMES = { chords: "chords", melody: "notes", speech: "syllables" };
const MOST_NAMES = 60; // in a cell

const views = [];
let zoom = 1;

/** An element. Its children may be text, which stays text. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** The messages of a table that is stored by column. */
function messagesOf(tables, kind) {
  const columns = Object.entries(tables[kind]);
  return columns[0][1].map((_, n) => {
    const message = { kind, t_known: 0 };
    for (const [name, values] of columns) if (values[n] !== null) message[name] = values[n];
    return message;
  });
}

const dim = (text) => make("span", { className: "dim" }, text);

function fitted(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

class View {
  constructor(take) {
    this.take = take;
    this.track = new Track();
    for (const kind of Object.keys(take.tables)) {
      for (const message of messagesOf(take.tables, kind)) this.track.add(message);
    }
    ({ events: this.events, mode: this.mode } = this.track);
    this.words = messagesOf(take.tables, "word");
    for (const word of this.words) {
      for (const event of this.events.slice(word.first_seq, word.last_seq + 1)) event.word = word.text;
    }
    this.end = Math.max(take.end, 1);
    this.element = document.querySelector("#take").content.firstElementChild.cloneNode(true);
    document.querySelector("main").append(this.element);
    this.timeline = new Timeline(this.part(".timeline"));
    this.from = (this.events[0]?.t ?? 0) - 0.3;
    this.part("h2").textContent = this.part("h2").title = take.name;
    this.part(".about").textContent = this.events.length ? this.mode : "nothing was heard";
    if (!this.events.length) {
      for (const part of [".picture", ".lists"]) this.part(part).hidden = true;
      return;
    }
    this.part(".words").hidden = !this.words.length;
    this.#figures();
    this.#moments();
    this.#recurring();
    this.#digest();
    this.#listen();
    this.part(".reading").append(dim("Drag either picture to move. Click an event, or a row below, to read it."));
    new ResizeObserver(() => this.#resized()).observe(this.part(".picture"));
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  /** Seconds in view. */
  get across() {
    return Math.min((this.part(".timeline").clientWidth / PIXELS_A_SECOND[this.mode]) * zoom, this.end * 1.05 + 0.6);
  }

  /** Start the view at `from`, and take the other along if they move together. */
  moveTo(from, alone = !document.querySelector("#together input").checked) {
    const before = this.from;
    this.from = Math.max(-0.3, Math.min(from, this.end - this.across * 0.95));
    for (const view of views) if (!alone && view !== this) view.moveTo(view.from + this.from - before, true);
    this.frame ??= requestAnimationFrame(() => this.#draw());
  }

  select(event, bring) {
    if (!event) return;
    this.selected = event;
    const hidden = event.t < this.from || event.t > this.from + this.across * 0.9;
    this.moveTo(bring !== undefined || hidden ? event.t - this.across * (bring ?? 0.5) : this.from);
    const bits = `${event.surprise.toFixed(1)} bits, uncertainty ${event.entropy.toFixed(1)}`;
    const expected = this.#expected(event, 5);
    const told = [dim(`${clockText(event.t)} `), this.#heard(event), ` ${bits}`];
    const remarks = this.#remarks(event).flatMap((remark) => [dim(" · "), remark]);
    this.part(".reading").replaceChildren(...told, ...remarks, ...(expected.length ? [dim(" · expected "), ...expected] : []));
  }

  #remarks({ t, key, numeral, colours, rank, tension, echo, echo_shift: shift }) {
    return [
      key && `${printed(numeral ?? "")} in ${keyName(key)}`.trim(),
      colours && `then ${colours.map((colour) => this.#name(colour)).slice(0, 6).join(", ")}`,
      rank !== undefined && `rank ${rank.toFixed(2)}`,
      tension !== undefined && `tension ${tension.toFixed(2)}`,
      echo !== undefined && `as at ${clockText(echo)}${shift ? `, ${Math.abs(shift)} ${shift > 0 ? "up" : "down"}` : ""}`,
      this.track.markerAt(t)?.text,
    ].filter(Boolean);
  }

  #name({ name }) {
    return printed(name, this.mode);
  }

  #heard(event) {
    const name = make("b", {}, this.#name(event), event.word ? ` “${event.word}”` : "");
    name.style.color = surpriseColour(event.surprise, this.mode);
    return name;
  }

  #expected({ expected = [] }, count) {
    return expected.slice(0, count).flatMap(([name, p]) => [
      make("span", { className: "guess" }, this.#name({ name }), " ", dim(percent(p))),
      " ",
    ]);
  }

  /** Events as a line of names, or of words where there are some. */
  #line(events, most = MOST_NAMES) {
    const [first, last] = [events[0].seq, events.at(-1).seq];
    const words = this.words.filter((word) => word.last_seq >= first && word.first_seq <= last).map(({ text }) => text);
    const changes = events.filter((event, n) => this.mode !== "chords" || event.name !== events[n - 1]?.name);
    const names = words.length ? words : changes.map((event) => this.#name(event).replace(" ", "\u00a0"));
    return names.slice(0, most).join(words.length ? " " : "\u2002") + (names.length > most ? " …" : "");
  }

  #rows(section, rows, none) {
    const body = this.part(`${section} tbody`);
    if (!rows.length) this.part(`${section} table`).replaceWith(make("p", { className: "dim" }, none));
    for (const { cells: [first, ...others], go } of rows) {
      const cells = [make("button", {}, first), ...others].map((cell) => make("td", {}, ...[cell].flat()));
      const row = body.appendChild(make("tr", {}, ...cells));
      row.onclick = () => {
        this.part("tr.current")?.classList.remove("current");
        row.classList.add("current");
        this.places = undefined;
        go();
        this.part(".picture").scrollIntoView({ block: "nearest" });
      };
    }
  }

  #figures() {
    const { events } = this;
    const mean = (name) => `${(events.reduce((sum, event) => sum + event[name], 0) / events.length).toFixed(2)} bits`;
    const keys = new Map();
    for (const { key } of events) if (key) keys.set(key, (keys.get(key) ?? 0) + 1);
    const [commonest] = [...keys].sort((a, b) => b[1] - a[1])[0] ?? [];
    const figures = {
      length: clockText(this.take.end),
      ...(commonest && { "main key": keyName(commonest) }),
      [EVENT_NAMES[this.mode]]: events.length,
      phrases: events.filter((event) => event.labels?.boundary).length,
      "mean surprise": mean("surprise"),
      "mean uncertainty": mean("entropy"),
    };
    for (const [name, value] of Object.entries(figures)) {
      this.part(".figures").append(make("div", {}, make("dt", {}, name), make("dd", {}, value.toLocaleString("en"))));
    }
  }

  #moments() {
    const rows = this.take.moments.map((seq) => {
      const event = this.events[seq];
      const cells = [clockText(event.t), this.#name(this.events[seq - 1]), this.#heard(event), event.surprise.toFixed(1)];
      return { cells: [...cells, this.#expected(event, 3)], go: () => this.select(event, 0.5) };
    });
    this.#rows(".moments", rows, "Too little was heard.");
  }

  #recurring() {
    const strips = [];
    const rows = this.take.recurring.map((label) => {
      const chunks = this.track.chunks.filter((chunk) => chunk.label === label);
      const strip = make("canvas", { className: "places", title: "Click again for the next time" });
      strips.push([strip, chunks]);
      let turn = 0;
      const go = () => {
        this.places = chunks;
        this.select(this.events[chunks[turn++ % chunks.length].first_seq], 0.3);
      };
      const line = this.#line(this.events.slice(chunks[0].first_seq, chunks[0].last_seq + 1), 12);
      return { cells: [String(label), String(chunks.length), line, strip], go };
    });
    this.#rows(".recurring", rows, "No chunk of two or more different events came back.");
    for (const [strip, chunks] of strips) {
      const { pen, width, height } = fitted(strip);
      this.#stripe(pen, chunks, width, 0, height, "#8fbcff");
    }
  }

  #digest() {
    this.passages = this.take.digest.map(([t, end]) => ({ t, end }));
    const rows = this.take.digest.map(([t, end, first, after]) => {
      const events = this.events.slice(first, after);
      return { cells: [clockText(t), (end - t).toFixed(1), this.#line(events)], go: () => this.select(events[0], 0.1) };
    });
    this.#rows(".digest", rows, "No passage lasts a second.");
    const seconds = Math.round(this.passages.reduce((sum, { t, end }) => sum + end - t, 0));
    const what = this.words.length ? "pairs of words" : "moves";
    if (rows.length) this.part(".digest small").append(`${seconds} s, with ${percent(this.take.coverage)} of the take's ${what}`);
  }

  #stripe(pen, spans, width, top, height, colour) {
    pen.fillStyle = colour;
    const scale = width / this.end;
    for (const { t, end } of spans) pen.fillRect(t * scale, top, Math.max(1.5, (end - t) * scale - 1), height);
  }

  // The whole take is drawn once for each size, so that moving costs the same however long it is.
  #resized() {
    const canvas = this.part(".overview");
    const { pen, width, height } = fitted(canvas);
    if (!width) return;
    const [floor, full] = [height - 26, FULL_SCALE[this.mode] * 1.5];
    const columns = new Map();
    for (const { t, surprise } of this.events) {
      const x = Math.floor((t / this.end) * (width / 3)) * 3;
      if (!columns.has(x)) columns.set(x, []);
      columns.get(x).push(surprise);
    }
    for (const [x, all] of columns) {
      const mean = all.reduce((sum, bits) => sum + bits) / all.length;
      for (const [bits, alpha] of [[all.reduce((a, b) => Math.max(a, b)), 0.4], [mean, 1]]) {
        const tall = Math.max(1, Math.min(1, bits / full) * floor);
        Object.assign(pen, { globalAlpha: alpha, fillStyle: surpriseColour(bits, this.mode) });
        pen.fillRect(x, floor - tall, 2, tall);
      }
    }
    this.#stripe(pen, this.passages, width, floor + 2, 6, "#8be36b");
    const step = TICKS.find((seconds) => (seconds / this.end) * width > 80) ?? Math.ceil(this.end / 18000) * 3600;
    Object.assign(pen, { fillStyle: INK.dim, font: "11px system-ui, sans-serif" });
    for (let t = 0; (t / this.end) * width < width - 45; t += step) {
      pen.fillRect((t / this.end) * width, floor + 10, 1, 11);
      pen.fillText(clockText(t), (t / this.end) * width + 4, floor + 20);
    }
    this.whole = make("canvas", { width: canvas.width, height: canvas.height });
    this.whole.getContext("2d").drawImage(canvas, 0, 0);
    this.moveTo(this.from, true);
  }

  #draw() {
    this.frame = undefined;
    if (!this.whole) return;
    const { from, across, timeline } = this;
    timeline.draw(this.track, { from, to: from + across, now: this.end, selected: this.selected });
    timeline.pen.fillStyle = "#8be36b";
    for (const { t, end } of this.passages) {
      const [left, right] = [t, end].map((time) => timeline.left + Math.max(0, time - from) * timeline.scale);
      timeline.pen.fillRect(left, timeline.height - 3, right - left, 3);
    }
    if (this.words.length) this.#drawWords();
    const canvas = this.part(".overview");
    const [pen, width, height] = [canvas.getContext("2d"), canvas.clientWidth, canvas.clientHeight];
    pen.clearRect(0, 0, width, height);
    pen.drawImage(this.whole, 0, 0, width, height);
    this.#stripe(pen, this.places ?? [], width, 0, 5, "#8fbcff");
    const [left, wide] = [(from / this.end) * width, Math.max(3, (across / this.end) * width)];
    Object.assign(pen, { fillStyle: "#ffffff1c", strokeStyle: INK.text });
    for (const paint of ["fillRect", "strokeRect"]) pen[paint](left, 0.5, wide, height - 26);
  }

  #drawWords() {
    const { from, across, timeline } = this;
    const { pen, height } = fitted(this.part(".words"));
    Object.assign(pen, { fillStyle: INK.text, font: "14px system-ui, sans-serif" });
    let free = timeline.left;
    for (const { t, text } of this.words.filter(({ t }) => t >= from && t <= from + across)) {
      const x = timeline.left + (t - from) * timeline.scale;
      if (x < free - 12) continue;
      pen.fillText(text, Math.max(x, free), height - 6);
      free = Math.max(x, free) + pen.measureText(text).width + 5;
    }
  }

  #listen() {
    const [overview, canvas] = [this.part(".overview"), this.part(".timeline")];
    const centre = ({ offsetX }) => this.moveTo((offsetX / overview.clientWidth) * this.end - this.across / 2);
    overview.onpointerdown = (event) => (overview.setPointerCapture(event.pointerId), centre(event));
    overview.onpointermove = (event) => overview.hasPointerCapture(event.pointerId) && centre(event);
    followGestures(this.timeline, { tap: ({ event }) => this.select(event), move: (seconds) => this.moveTo(this.from + seconds) });
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.select(this.events[((this.selected ?? this.track.eventAt(this.from))?.seq ?? -1) + step]);
    };
  }
}

function zoomBy(factor) {
  const middles = views.map((view) => view.from + view.across / 2);
  zoom = Math.max(ZOOM_LIMITS[0], Math.min(ZOOM_LIMITS[1], zoom * factor));
  views.forEach((view, n) => view.moveTo(middles[n] - view.across / 2, true));
}

for (const take of JSON.parse(document.querySelector("#data").textContent)) views.push(new View(take));
document.querySelector("#together").hidden = views.length < 2;
document.querySelector("#wider").onclick = () => zoomBy(2);
document.querySelector("#closer").onclick = () => zoomBy(0.5);
addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  const factor = { "-": 2, "+": 0.5, "=": 0.5 }[key];
  if (factor && !ctrlKey && !metaKey) zoomBy(factor);
});
