"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { inspect } = require("node:util");
const stockade = require("stockade");
const { guest } = require("./support.js");

const load = () => stockade.load(guest("values.c"));

test("macros and enumerators are constants", () => {
  const lib = load();
  assert.deepEqual([lib.SIDES, lib.RATIO, lib.TITLE, lib.HUGE_MASK, lib.BLUE], [12, 1.5, "values", 2n ** 64n - 1n, -1]);
  assert.deepEqual(["EOF" in lib, "MISSING" in lib, lib.MISSING], [true, false, undefined]);
  assert.ok(stockade.constants(lib).includes("SIDES"));
  assert.throws(() => (lib.SIDES = 1), /not a variable/);
  assert.throws(() => (lib.countre = 1), /no variable 'countre'/);
});

test("globals are live, down to their parts", () => {
  const lib = load();
  lib.counter += 2;
  assert.equal(lib.read_counter(), 7);
  lib.unit.high.x = 5;
  assert.equal(lib.unit_width(), 5);
  lib.totals[1] = 20;
  assert.deepEqual([[...lib.totals], lib.totals.length], [[1n, 20n, 3n], 3]);
  assert.throws(() => lib.totals[3], RangeError);
  lib.label = "second";
  assert.equal(lib.label, "second");
  assert.deepEqual(lib.scale(lib.unit.high, 2), { x: 10, y: 2 });
  assert.throws(() => (lib.counter = 2 ** 31), RangeError);
  assert.throws(() => (lib.answer = 1), stockade.GuestMemoryError);
  lib.divide(7, 4, stockade.addressOf(lib, "counter"));
  assert.equal(lib.counter, 3);
});

test("pointers have the guest's members, and keep their type", () => {
  const lib = load();
  /** @type {any[]} */
  const list = [null];
  lib.push(list, 1);
  lib.push(list, 2);
  const [head] = list;
  assert.ok(head instanceof stockade.Pointer);
  head.next.value = 10;
  assert.deepEqual([lib.depth(head), head.value, head.next.value, head.next.next, head.other], [2, 2, 10, null, undefined]);
  assert.throws(() => (head.valeu = 1), /no member `valeu`/);
  assert.throws(() => lib.mirror(head), /expected struct point \*, found a pointer to struct node/);
  assert.throws(() => load().depth(head), /another module/);
  assert.equal(stockade.address(stockade.addressOf(head, "next")) - stockade.address(head), 8n);
  assert.throws(() => stockade.cast(head, "char *")[2 ** 31], stockade.GuestMemoryError);
});

test("the host allocates, casts and frees", () => {
  const lib = load();
  const points = stockade.allocate(lib, "struct point", [{ x: 1 }, { x: 2, y: 3 }], { count: 2 });
  lib.mirror(points[1]);
  assert.deepEqual(stockade.read(points), [{ x: 1, y: 0 }, { x: 3, y: 2 }]);
  assert.deepEqual([...stockade.cast(points, "double *", 4)], [1, 0, 3, 2]);
  assert.equal(stockade.sizeof(lib, "struct point"), 16);
  stockade.free(points);

  const copy = lib.duplicate("text");
  stockade.view(copy, Uint8Array, 4)[0] = "n".charCodeAt(0);
  assert.deepEqual([stockade.string(copy), stockade.bytes(copy, 2)], ["next", Buffer.from("ne")]);
  assert.throws(() => stockade.view(stockade.addressOf(lib, "answer"), Int32Array, 1), /read-only/);
});

test("an array outlives its guest, and then has its memory to itself", () => {
  const lib = load();
  const numbers = stockade.array(lib, Float64Array, 2).fill(4);
  stockade.reset(lib);
  const others = stockade.array(lib, Float64Array, 2).fill(1);
  assert.deepEqual([lib.sum(numbers, 2), lib.sum(others, 2)], [8, 2]);
  stockade.close(lib);
  assert.deepEqual([...numbers, ...others], [4, 4, 1, 1]);
});

test("freeing an array empties it and returns its memory", () => {
  const lib = stockade.load(guest("values.c"), { maxMemory: 100 << 20 });
  for (let round = 0; round < 4; round++) {
    const bytes = stockade.array(lib, Buffer, 64 << 20);
    assert.throws(() => stockade.array(lib, Uint8Array, 64 << 20), stockade.GuestMemoryError);
    stockade.free(bytes);
    assert.equal(bytes.length, 0);
  }
  assert.throws(() => stockade.free(new Uint8Array(1)), TypeError);
});

test("a library, its functions and its pointers describe themselves", () => {
  const lib = load();
  assert.ok(Object.keys(lib).includes("scale"));
  assert.match(inspect(lib), /add: \[int add\(int a, int b\)\]/);
  assert.deepEqual([lib.add.name, lib.add.length, `${lib.add}`], ["add", 2, "int add(int a, int b)"]);
  assert.match(inspect(lib.unit), /^\[Pointer \(struct box \*\)0x[0-9a-f]+\]$/);
});
