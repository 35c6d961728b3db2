"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { text } = require("node:stream/consumers");
const { test } = require("node:test");
const { setImmediate: nextTurn } = require("node:timers/promises");
const stockade = require("stockade");
const { command, guest, inNewProcess } = require("./support.js");

/** @param {stockade.ThreadReport} thread */
const functionsOf = (thread) => thread.backtrace.flatMap((step) => (step.kind === "guest" ? [step.function] : []));

test("a trap carries the crash report, as data and as text", () => {
  const lib = stockade.load(guest("control.c"));
  lib.count();
  assert.throws(
    () => lib.parse(null),
    (/** @type {stockade.Trap} */ { report, stack }) => {
      const [{ backtrace, thread_locals }] = report.threads;
      const frame = /** @type {stockade.GuestFrame} */ (backtrace[0]);
      assert.match(`${frame.file}: ${frame.source}`, /control\.c: int parse\(/);
      assert.match(String(stack), new RegExp(`control\\.c:${frame.line}[^]*inspection\\.test\\.js`));
      const calls = thread_locals.find(({ name }) => name === "calls");
      assert.deepEqual([calls?.bytes, calls?.offset], [[1, 0, 0, 0], stockade.threadLocalOffset(lib, "calls")]);
      return true;
    },
  );
});

test("a live guest shows where it is", async () => {
  const [lib, controller] = [stockade.load(guest("control.c")), new AbortController()];
  /** @type {string[]} */
  const seen = [];
  lib.fill(new Uint8Array(2), () => seen.push(...functionsOf(stockade.threads(lib)[0])));
  assert.deepEqual(seen, ["fill"]);
  const call = assert.rejects(lib.doze.async(1e6, controller.signal));
  while (!stockade.threads(lib).some((thread) => functionsOf(thread).some((name) => /sleep/.test(name)))) await nextTurn();
  controller.abort();
  await call;
});

test("a debugger attaches to a library", async (context) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  const [lib, socket] = [stockade.load(guest("control.c"), { debug: true }), path.join(folder, "socket")];
  stockade.listenForDebugger(lib, socket);
  const client = spawn(command, ["debug", "--attach", socket], { timeout: 60_000 });
  client.stdin.end("break add\ncontinue\nprint a\ndetach\n");
  let isAttached = true;
  const ended = Promise.all([text(client.stdout), once(client, "exit").finally(() => (isAttached = false))]);
  while (isAttached) assert.equal(await lib.add.async(41, 1), 42);
  assert.match((await ended)[0], /\$1 = 41/);
});

test("a profile counts crossings, and names the JavaScript function", async (context) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  const [lib, profiler] = [stockade.load(guest("control.c")), stockade.profile()];
  const triple = (/** @type {number} */ x) => 3 * x;
  lib.count();
  assert.match(String(profiler.reset()), /count/);
  for (let round = 0; round < 3; round++) lib.twice(triple, lib.add(1, 2));
  await lib.twice.async(triple, 1);
  const profile = profiler.stop();
  const calls = Object.fromEntries(profile.crossings.map(({ name, calls }) => [name, calls]));
  assert.deepEqual(calls, { add: 3, twice: 4, triple: 8 });
  profile.save(path.join(folder, "profile.json"));
  assert.equal(JSON.parse(fs.readFileSync(path.join(folder, "profile.json"), "utf8")).crossings.length, 3);
  assert.throws(() => profiler.stop(), stockade.StockadeError);
});

test("STOCKADE_PROFILE profiles a script that does not ask for it", (context) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  const file = path.join(folder, "profile.json");
  inNewProcess('require("stockade").load(guest("control.c")).twice(Math.abs, 1)', [], { STOCKADE_PROFILE: file });
  /** @type {stockade.Profile} */
  const { crossings } = JSON.parse(fs.readFileSync(file, "utf8"));
  assert.equal(crossings.find(({ name }) => name === "abs")?.calls, 2);
});
