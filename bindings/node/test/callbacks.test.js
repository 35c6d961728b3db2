"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const stockade = require("stockade");
const { guest, inNewProcess } = require("./support.js");

const load = () => stockade.load(guest("control.c"));
const triple = (/** @type {number} */ x) => 3 * x;

test("a callback's values convert by the guest's types", () => {
  const lib = load();
  for (let round = 0; round < 2; round++) assert.equal(lib.twice(triple, 2), 18);
  const describe = (/** @type {unknown[]} */ ...values) => {
    assert.deepEqual(values, ["text", 7n, 0.5]);
    return { first: 1, second: 2n };
  };
  assert.equal(lib.describe(describe), 3n);
  const numbers = Int32Array.of(3, 1, 2);
  lib.sort(numbers, 3, (/** @type {number[]} */ a, /** @type {number[]} */ b) => a[0] - b[0]);
  assert.deepEqual([...numbers], [1, 2, 3]);
});

test("calls nest in both directions, until a limit that is an error", () => {
  const lib = load();
  const outer = (/** @type {number} */ x) => lib.twice(triple, lib.add(x, 1));
  for (let round = 0; round < 2; round++) assert.equal(lib.twice(outer, 0), 90);
  const forever = () => lib.twice(forever, 0);
  assert.throws(forever, (error) => error instanceof stockade.Trap || error instanceof RangeError);
});

test("what a callback throws comes out as itself", () => {
  const lib = load();
  for (const thrown of [new SyntaxError("mine"), "text", undefined]) {
    const fail = () => {
      throw thrown;
    };
    assert.throws(() => lib.twice(() => lib.twice(fail, 1), 1), (/** @type {unknown} */ error) => error === thrown);
    assert.throws(() => lib.add(1, 2), { name: "Stopped", message: /a callback threw.*stockade\.reset/ });
    stockade.reset(lib);
  }
});

test("a callback's result must fit", () => {
  const lib = load();
  for (const [result, name] of [[undefined, "TypeError"], [0.5, "TypeError"], [2 ** 31, "RangeError"]]) {
    assert.throws(() => lib.twice(() => result, 1), { name, message: /result of a callback/ });
    stockade.reset(lib);
  }
});

test("a callback cannot pull the library or an array from under its guest", () => {
  const lib = load();
  const refuse = () => [stockade.reset, stockade.close].forEach((end) => assert.throws(() => end(lib), /after the call/));
  lib.fill(new Uint8Array(2), refuse);
  let bytes = new Uint8Array(2);
  const detach = () => void structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  for (let round = 0; round < 2; round++, bytes = new Uint8Array(2)) {
    assert.throws(() => lib.fill(bytes, detach), RangeError);
  }
});

test("function pointers go both ways", () => {
  const lib = load();
  const increment = lib.incrementer();
  assert.deepEqual([increment(1), lib.twice(increment, 1), load().twice(increment, 1)], [2, 3, 3]);
});

test("any object is a handle, until it is released", () => {
  const lib = load();
  const bytes = new Uint8Array(1);
  for (const object of [{ x: 1 }, new Map(), [1], triple]) {
    lib.hold(object);
    assert.equal(lib.give_back(), object);
    assert.equal(lib.visit((/** @type {unknown} */ seen) => seen === object, object), 1);
  }
  lib.hold(stockade.handle(bytes));
  assert.equal(lib.give_back(), bytes);
  assert.deepEqual([stockade.release(lib, bytes), stockade.release(lib, bytes)], [true, false]);
  assert.ok(lib.give_back() instanceof stockade.Pointer);
  lib.listen_with(triple);
  stockade.release(lib, triple);
  assert.throws(() => lib.notify(1), stockade.Trap);
});

test("callbacks and handles live as long as the guest or its snapshot stores them", () => {
  const script = `
    const stockade = require("stockade"), lib = stockade.load(guest("control.c")), passing = [];
    lib.listen_with((x) => x + 1);
    stockade.snapshot(lib);
    lib.listen_with((x) => x + 2);
    lib.hold({ name: "stored" });
    for (let round = 0; round < 3000; round++) {
      const object = {};
      passing.push(new WeakRef(object));
      lib.visit(() => 0, object);
    }
    setImmediate(() => {
      gc();
      console.log(passing[0].deref(), lib.notify(0), lib.give_back().name, (stockade.reset(lib), lib.notify(0)));
    });`;
  assert.deepEqual(inNewProcess(script, ["--expose-gc"]), { status: 0, stdout: "undefined 2 stored 1\n", stderr: "" });
});

test("a library is collected though its callback mentions it", () => {
  const script = `
    (() => {
      const lib = require("stockade").load(guest("world.c"), { imports: { tick: (x) => (x ? lib.variable("") : 0) } });
      lib.ticks(0);
    })();
    let rounds = 0;
    const timer = setInterval(() => (++rounds < 20 ? gc() : (clearInterval(timer), console.error(" before the end"))));`;
  assert.equal(inNewProcess(script, ["--expose-gc"]).stderr, "closed before the end\n");
});
