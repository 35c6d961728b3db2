"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { setTimeout: sleep } = require("node:timers/promises");
const stockade = require("stockade");
const { guest, inNewProcess } = require("./support.js");

const load = () => stockade.load(guest("control.c"));

test("calls run in order, with the arguments that they had", async () => {
  const [lib, text] = [load(), Buffer.from("a")];
  const calls = [lib.count.async(), lib.parse.async(text), lib.count.async({}), lib.add.async(1, 2, undefined)];
  text.write("b");
  assert.throws(() => lib.count(), /busy with an asynchronous call/);
  assert.deepEqual(await Promise.all(calls), [1, 97, 2, 3]);
  assert.equal(lib.count(), 3);
});

test("the event loop runs during a call, and a signal ends it", async () => {
  const lib = load();
  for (const [name, ...values] of [["spin"], ["doze", 1e6]]) {
    const controller = new AbortController();
    const call = lib[name].async(...values, { signal: controller.signal });
    await sleep(5);
    controller.abort();
    await assert.rejects(call, { name: "AbortError" });
    assert.throws(() => lib.count(), stockade.Stopped);
    stockade.reset(lib);
  }
});

test("a call that is aborted before its turn does no harm", async () => {
  const [lib, controller, reason] = [load(), new AbortController(), new Error("mine")];
  const [first, second] = [lib.count.async(), lib.count.async(controller.signal)];
  controller.abort(reason);
  for (const call of [second, lib.count.async(controller.signal)]) await assert.rejects(call, (error) => error === reason);
  assert.deepEqual([await first, await lib.count.async()], [1, 2]);
});

test("callbacks run on this thread, and can use the library", async () => {
  const lib = load();
  const numbers = Int32Array.of(3, 1, 2);
  await lib.sort.async(numbers, 3, (/** @type {number[]} */ a, /** @type {number[]} */ b) => lib.add(a[0], -b[0]));
  assert.deepEqual([...numbers], [1, 2, 3]);
  assert.equal(await lib.twice.async((/** @type {number} */ x) => lib.twice(() => x + 1, 0), 1), 3);
  const thrown = new SyntaxError("mine");
  await assert.rejects(lib.twice.async(() => assert.fail(thrown), 1), (error) => error === thrown);
});

test("a call that a callback starts waits for the outer one", async () => {
  const lib = load();
  /** @type {Promise<number>[]} */
  const inner = [];
  const start = () => inner.push(lib.count.async());
  lib.twice(start, 0);
  await lib.twice.async(start, 0);
  assert.deepEqual(await Promise.all(inner), [1, 2, 3, 4]);
});

test("a trap rejects, and so do the calls behind it", async () => {
  const lib = load();
  await Promise.all([assert.rejects(lib.parse.async(null), stockade.Trap), assert.rejects(lib.count.async(), stockade.Stopped)]);
});

test("a guest's own thread calls back during an asynchronous call, and a deadlock is an error", async () => {
  const lib = load();
  lib.listen_with((/** @type {number} */ x) => lib.add(x, 1));
  assert.equal(await lib.notify_from_thread.async(), 2);
  assert.throws(() => lib.notify_from_thread(), /use the asynchronous form/);
});

test("a process waits for a call, and for nothing else", () => {
  const script = 'require("stockade").load(guest("control.c")).doze.async(50).then(() => console.log("done")); gc();';
  assert.deepEqual(inNewProcess(script, ["--expose-gc"]), { status: 0, stdout: "done\n", stderr: "" });
  assert.equal(inNewProcess('require("stockade").load(guest("control.c")).spin.async(); process.exit(3);').status, 3);
});
