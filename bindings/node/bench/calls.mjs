// Times calls from Node beside koffi, which calls a native build of the same file.
//
// Usage: node calls.mjs NATIVE_LIBRARY ROUNDS [ROW...]

import assert from "node:assert/strict";
import koffi from "koffi";
import * as stockade from "stockade";

const LARGE = 64 << 20;
/** Each round is many short batches that take turns, so that a busy moment hits both sides. */
const BATCHES_PER_ROUND = 20;
const BATCH_NANOSECONDS = 1e6;

/**
 * Each is an expression and its value. `copies` is what the sandbox must copy and koffi need not.
 * @type {Record<string, { call: string, value: number, target?: number, copies?: string, size?: number, inGuest?: true }>}
 */
const ROWS = {
  "add": { call: "lib.add(1, 2)", value: 3, target: 0.6 },
  "string-in": { call: '+(lib.length("hello, world") === twelve)', value: 1 },
  "string-out": { call: "lib.greeting().length", value: 12, copies: "out" },
  "struct": { call: "lib.scale(point, 2).y", value: 3 },
  "struct-pointer": { call: "lib.norm(point)", value: 6.25 },
  "callback": { call: "lib.twice(triple, 2)", value: 18 },
  "new-callback": { call: "lib.twice((x) => 3 * x, 2)", value: 18 },
  "64B-read": { call: "lib.ends(bytes, 64)", value: 2, size: 64, copies: "in" },
  "64B-written": { call: "lib.stamp(bytes, 64)", value: 1, size: 64, copies: "in and out" },
  "64B-in-guest": { call: "lib.stamp(bytes, 64)", value: 1, size: 64, inGuest: true },
  "64MiB-read": { call: `lib.ends(bytes, ${LARGE})`, value: 2, size: LARGE, copies: "in" },
  "64MiB-written": { call: `lib.stamp(bytes, ${LARGE})`, value: 1, size: LARGE, copies: "in and out" },
  "64MiB-in-guest": { call: `lib.stamp(bytes, ${LARGE})`, value: 1, size: LARGE, inGuest: true },
};

/** @param {string} file */
function loadNative(file) {
  const library = koffi.load(file);
  koffi.struct("point", { x: "double", y: "double" });
  koffi.proto("int operation(int)");
  return {
    add: library.func("int add(int, int)"),
    length: library.func("size_t length(const char *)"),
    greeting: library.func("const char *greeting()"),
    scale: library.func("point scale(point, double)"),
    norm: library.func("double norm(const point *)"),
    twice: library.func("int twice(operation *, int)"),
    ends: library.func("int ends(const uint8_t *, size_t)"),
    stamp: library.func("int stamp(_Inout_ uint8_t *, size_t)"),
  };
}

/**
 * Returns a function that gives the time of one call, in nanoseconds, over one batch.
 * @param {string} name Makes the loop's text unique, so that the engine learns about each side alone.
 * @param {{ call: string, value: number }} row
 * @param {Record<string, unknown>} scope
 */
function timer(name, { call, value }, scope) {
  const source = `// ${name}\nreturn (count) => { let sum = 0; while (count-- > 0) sum += ${call}; return sum; };`;
  const loop = new Function(...Object.keys(scope), source)(...Object.values(scope));
  let count = 1;
  return () => {
    const start = process.hrtime.bigint();
    const sum = loop(count);
    const each = Number(process.hrtime.bigint() - start) / count;
    assert.equal(sum, count * value);
    count = Math.ceil(BATCH_NANOSECONDS / each);
    return each;
  };
}

/**
 * The shortest time of each.
 * @param {(() => number)[]} timers
 * @param {number} batches
 */
function race(timers, batches) {
  const times = Array.from({ length: batches }, () => timers.map((time) => time()));
  return timers.map((_, side) => Math.min(...times.map((batch) => batch[side])));
}

function main() {
  const [nativeLibrary, rounds, ...selected] = process.argv.slice(2);
  const [ours, theirs] = [stockade.load(new URL("calls.c", import.meta.url)), loadNative(nativeLibrary)];
  const shared = { point: { x: 2, y: 1.5 }, triple: (/** @type {number} */ x) => 3 * x };
  /** @type {(name: string, ...cells: string[]) => void} */
  const print = (name, ...cells) => console.log(name.padEnd(20) + cells.map((cell) => cell.padStart(13)).join(""));
  print(`\nNode ${process.versions.node}`.padEnd(21), "koffi ns", "stockade ns", "ratio");
  for (const [name, row] of Object.entries(ROWS).filter(([name]) => selected.length === 0 || selected.includes(name))) {
    const { size = 0, target = 1, copies } = row;
    const bytes = new Uint8Array(size).fill(1);
    const own = row.inGuest ? stockade.array(ours, Uint8Array, size) : bytes;
    const timers = [timer(`koffi ${name}`, row, { ...shared, lib: theirs, bytes, twelve: 12 }), timer(name, row, { ...shared, lib: ours, bytes: own, twelve: 12n })];
    const isLargeCopy = copies && size === LARGE;
    if (isLargeCopy) timers.push(timer("copy", { call: "(other.set(bytes), 1)", value: 1 }, { bytes, other: bytes.slice() }));
    const [peer, time, copy] = race(timers, Number(rounds) * (isLargeCopy ? 1 : BATCHES_PER_ROUND));
    const verdict = `${time <= target * peer ? "within" : "ABOVE"} the target of ${target.toFixed(2)}`;
    const note = copies ? `copied ${copies}${copy ? `; one plain copy takes ${copy.toFixed(0)}` : ""}` : verdict;
    print(name, peer.toFixed(1), time.toFixed(1), (time / peer).toFixed(2), `  ${note}`);
  }
}

main();
