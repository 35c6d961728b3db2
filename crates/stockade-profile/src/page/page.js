// Draws the profile that the page holds. Names come from the guest, so they only ever become text nodes.

/**
 * @typedef {{name: string, direction: string, kind: string, calls: number, total_ns: number, self_ns: number,
 *   median_ns: number, p99_ns: number, max_ns: number, bytes_copied: number, conversion_ns: number}} Crossing
 * @typedef {{parent: number | null, crossing: number, call_site: string | null, calls: number, total_ns: number,
 *   self_ns: number}} TreeNode
 * @typedef {{thread: number, crossing: number, start_ns: number, duration_ns: number}} TimelineEvent
 * @typedef {{duration_ns: number, advice: string[], crossings: Crossing[], tree: TreeNode[],
 *   samples: {frames: {function: string, location: string | null}[], stacks: {frames: number[], count: number}[]},
 *   timeline: {events: TimelineEvent[], dropped: number}}} Profile
 * @typedef {{name: string, count: number, parent: Flame | null, children: Map<string, Flame>,
 *   lines: Map<string, number>}} Flame
 */

const ROW_HEIGHT = 20;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Profile} */
const profile = JSON.parse(byId("profile").textContent ?? "");

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {(string | Node)[]} children
 */
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/**
 * @param {number} step
 * @param {string[]} units
 */
const scaled = (step, units) => (/** @type {number} */ amount) => {
  const power = units.slice(1).filter((_, index) => amount >= step ** (index + 1)).length;
  const value = amount / step ** power;
  return `${value.toFixed(power === 0 || value >= 100 ? 0 : value < 10 ? 2 : 1)} ${units[power]}`;
};
const time = scaled(1000, ["ns", "µs", "ms", "s"]);
const size = scaled(1024, ["B", "KiB", "MiB", "GiB"]);
const count = (/** @type {number} */ number) => number.toLocaleString("en");

function showSummary() {
  /** @type {(field: "calls" | "self_ns", direction?: string) => number} */
  const sum = (field, direction) =>
    profile.crossings.reduce((total, row) => total + ((direction ?? row.direction) === row.direction ? row[field] : 0), 0);
  byId("summary").textContent =
    `${time(profile.duration_ns)}, with ${count(sum("calls"))} crossings: ` +
    `${time(sum("self_ns", "host-to-guest"))} in the guest, ${time(sum("self_ns", "guest-to-host"))} in its calls to the host.`;
  byId("advice").append(...profile.advice.map((advice) => element("li", advice)));
}

/** @type {[keyof Crossing, string, ((amount: number) => string)?][]} */
const COLUMNS = [
  ["name", "Name"],
  ["direction", "Direction"],
  ["kind", "Kind"],
  ["calls", "Calls", count],
  ["total_ns", "Total", time],
  ["self_ns", "Self", time],
  ["median_ns", "Median", time],
  ["p99_ns", "99%", time],
  ["max_ns", "Longest", time],
  ["conversion_ns", "Converting", time],
  ["bytes_copied", "Copied", size],
];

/**
 * @param {keyof Crossing} key
 * @param {boolean} isDescending
 */
function showTable(key, isDescending) {
  const table = /** @type {HTMLTableElement} */ (byId("crossings"));
  const headings = COLUMNS.map(([field, title, format]) => {
    const button = element("button", title);
    button.onclick = () => showTable(field, field === key ? !isDescending : Boolean(format));
    const heading = element("th", button);
    heading.classList.toggle("text", !format);
    if (field === key) heading.ariaSort = isDescending ? "descending" : "ascending";
    return heading;
  });
  const order = isDescending ? -1 : 1;
  const rows = [...profile.crossings].sort((left, right) => order * (Number(left[key] > right[key]) - Number(left[key] < right[key])));
  table.tHead?.replaceChildren(element("tr", ...headings));
  table.tBodies[0].replaceChildren();
  for (const row of rows) {
    const line = table.tBodies[0].insertRow();
    line.className = row.direction;
    line.title = row.name;
    for (const [field, , format] of COLUMNS) {
      const words = field === "name" ? row.name : String(row[field]).replaceAll("-", " ");
      line.appendChild(element("td", format ? format(Number(row[field])) : words)).classList.toggle("text", !format);
    }
  }
}

function showTree() {
  /** @type {Map<number | null, number[]>} */
  const children = new Map();
  profile.tree.forEach(({ parent }, index) => children.get(parent)?.push(index) ?? children.set(parent, [index]));
  const longest = profile.tree.reduce((most, node) => Math.max(most, node.total_ns), 1);

  /**
   * Levels are made when they are opened, because a tree can have many thousands of nodes.
   * @param {HTMLElement} holder
   * @param {number | null} parent
   */
  function fill(holder, parent) {
    const indices = (children.get(parent) ?? []).sort((left, right) => profile.tree[right].total_ns - profile.tree[left].total_ns);
    for (const index of indices) {
      const node = profile.tree[index];
      const row = profile.crossings[node.crossing];
      const figures = `${count(node.calls)} × · ${time(node.total_ns)} · self ${time(node.self_ns)}`;
      const site = node.call_site ? [element("span", `from ${node.call_site}`)] : [];
      const summary = element("summary", element("code", row.name), element("span", figures), ...site);
      summary.classList.add(row.direction, children.has(index) ? "branch" : "leaf");
      summary.style.setProperty("--share", `${(100 * node.total_ns) / longest}%`);
      const details = holder.appendChild(element("details", summary));
      details.addEventListener("toggle", () => fill(details, index), { once: true });
      details.open = index === indices[0] && parent === null && (children.get(index)?.length ?? 0) <= 30;
    }
  }
  fill(byId("tree"), null);
}

function buildFlames() {
  /** @type {(name: string, parent: Flame | null) => Flame} */
  const flame = (name, parent) => ({ name, parent, count: 0, children: new Map(), lines: new Map() });
  const root = flame("all", null);
  for (const stack of profile.samples.stacks) {
    let at = root;
    at.count += stack.count;
    for (const { function: name, location } of stack.frames.map((index) => profile.samples.frames[index])) {
      const next = at.children.get(name) ?? flame(name, at);
      at.children.set(name, next);
      at = next;
      at.count += stack.count;
      if (location) at.lines.set(location, (at.lines.get(location) ?? 0) + stack.count);
    }
  }
  return root;
}

/**
 * @param {Flame} root
 * @param {Flame} focus the frame that takes the whole width
 */
function showFlames(root, focus) {
  const NARROWEST_SHARE = 0.001;
  const holder = byId("flame");
  holder.replaceChildren();
  let levels = 0;

  /** @type {(flame: Flame, level: number, left: number, width: number) => void} */
  function place(flame, level, left, width) {
    const button = holder.appendChild(element("button", flame.name));
    const hue = [...flame.name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 47, 0);
    const background = `hsl(${5 + hue} 75% var(--flame-lightness))`;
    Object.assign(button.style, { left: `${100 * left}%`, width: `${100 * width}%`, top: `${level * ROW_HEIGHT}px`, background });
    const lines = [...flame.lines].sort((one, other) => other[1] - one[1]).slice(0, 5);
    const share = `${count(flame.count)} samples, ${((100 * flame.count) / root.count).toFixed(1)}%`;
    button.title = [flame.name, share, ...lines.map(([line, samples]) => `${line}: ${count(samples)}`)].join("\n");
    button.onclick = () => showFlames(root, flame);
    levels = Math.max(levels, level + 1);
  }

  /** @type {(flame: Flame, level: number, left: number) => void} */
  function placeFrom(flame, level, left) {
    place(flame, level, left, flame.count / focus.count);
    for (const child of [...flame.children.values()].sort((one, other) => other.count - one.count)) {
      if (child.count / focus.count >= NARROWEST_SHARE) placeFrom(child, level + 1, left);
      left += child.count / focus.count;
    }
  }

  const ancestors = [];
  for (let at = focus.parent; at; at = at.parent) ancestors.unshift(at);
  ancestors.forEach((ancestor, level) => place(ancestor, level, 0, 1));
  placeFrom(focus, ancestors.length, 0);
  holder.style.height = `${levels * ROW_HEIGHT}px`;
}

/** Gives each event a row: its thread's first, plus its depth. */
function layOutTimeline() {
  const DEEPEST = 12;
  const events = [...profile.timeline.events].sort(
    (one, other) => one.thread - other.thread || one.start_ns - other.start_ns || other.duration_ns - one.duration_ns,
  );
  /** @type {{thread: number, row: number}[]} */
  const labels = [];
  /** @type {number[]} */
  let openUntil = [];
  let rows = 1;
  const bars = events.map((event) => {
    if (labels.at(-1)?.thread !== event.thread) {
      labels.push({ thread: event.thread, row: rows++ });
      openUntil = [];
    }
    while ((openUntil.at(-1) ?? Infinity) <= event.start_ns) openUntil.pop();
    const row = labels[labels.length - 1].row + Math.min(openUntil.push(event.start_ns + event.duration_ns), DEEPEST);
    rows = Math.max(rows, row + 1);
    return { ...event, row };
  });
  return { bars, labels, rows };
}

function showTimeline() {
  const canvas = /** @type {HTMLCanvasElement} */ (byId("timeline"));
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const { bars, labels, rows } = layOutTimeline();
  const end = bars.reduce((last, bar) => Math.max(last, bar.start_ns + bar.duration_ns), 1);
  const whole = { start: bars.reduce((first, bar) => Math.min(first, bar.start_ns), end - 1), end };
  let view = whole;
  /** @type {number | null} */
  let dragStart = null;
  const timeAt = (/** @type {number} */ x) => view.start + (x / canvas.clientWidth) * (view.end - view.start);

  function draw() {
    const width = canvas.clientWidth;
    const style = getComputedStyle(canvas);
    const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
    const [ink, colours] = [colour("ink"), profile.crossings.map((row) => colour(row.direction))];
    canvas.style.height = `${rows * ROW_HEIGHT}px`;
    [canvas.width, canvas.height] = [width * devicePixelRatio, rows * ROW_HEIGHT * devicePixelRatio];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px ui-monospace, monospace";
    pen.fillStyle = colour("faint");
    for (let x = 0; x < width - 60; x += width / 8) pen.fillText(`|${time(timeAt(x) - view.start)}`, x, 13);
    for (const { thread, row } of labels) pen.fillText(`thread ${thread}`, 0, row * ROW_HEIGHT + 15);
    const scale = width / (view.end - view.start);
    for (const bar of bars) {
      const left = Math.max((bar.start_ns - view.start) * scale, 0);
      const right = Math.min((bar.start_ns + bar.duration_ns - view.start) * scale, width);
      if (right < left) continue;
      pen.fillStyle = colours[bar.crossing];
      pen.fillRect(left, bar.row * ROW_HEIGHT, Math.max(right - left - 1, 1), ROW_HEIGHT - 1);
      if (right - left < 30) continue;
      pen.fillStyle = ink;
      pen.fillText(profile.crossings[bar.crossing].name.slice(0, (right - left - 6) / 7.3), left + 3, bar.row * ROW_HEIGHT + 14);
    }
    byId("timeline-detail").textContent = `From ${time(view.start)}, for ${time(view.end - view.start)}.`;
  }

  canvas.onpointerdown = (event) => (dragStart = event.offsetX);
  canvas.onpointerup = (event) => {
    const [left, right] = [dragStart ?? event.offsetX, event.offsetX].sort((one, other) => one - other);
    if (right - left > 3) view = { start: timeAt(left), end: Math.max(timeAt(right), timeAt(left) + 10) };
    dragStart = null;
    draw();
  };
  canvas.ondblclick = () => {
    view = whole;
    draw();
  };
  canvas.onpointermove = (event) => {
    const [row, from, to] = [Math.floor(event.offsetY / ROW_HEIGHT), timeAt(event.offsetX - 1), timeAt(event.offsetX + 1)];
    const bar = bars.find((bar) => bar.row === row && bar.start_ns <= to && bar.start_ns + bar.duration_ns >= from);
    canvas.title = bar ? `${profile.crossings[bar.crossing].name}\n${time(bar.duration_ns)}, at ${time(bar.start_ns)}` : "";
  };
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  if (profile.timeline.dropped > 0) {
    byId("dropped").textContent = `The timeline dropped ${count(profile.timeline.dropped)} events; the totals count them all.`;
  }
  draw();
}

showSummary();
showTable("self_ns", true);
showTree();
const flames = buildFlames();
if (flames.count > 0) showFlames(flames, flames);
else byId("flame-hint").textContent = "No guest ran for long enough to be sampled.";
showTimeline();
