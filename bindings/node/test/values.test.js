// A synchronous call takes the quick way where it can, and an asynchronous one never does. So most cases
// run both ways, which must agree.
"use strict";

const assert = require("node:assert/strict");
const { describe, test } = require("node:test");
const stockade = require("stockade");
const { guest } = require("./support.js");

const lib = stockade.load(guest("values.c"));

/** @type {Record<string, (name: string, ...values: unknown[]) => Promise<any>>} */
const WAYS = {
  synchronous: async (name, ...values) => lib[name](...values),
  asynchronous: (name, ...values) => lib[name].async(...values),
};

for (const [way, call] of Object.entries(WAYS)) {
  describe(`${way} calls`, () => {
    test("take each integer that fits, and no other", async () => {
      for (const bits of [8n, 16n, 32n, 64n, 128n]) {
        const signed = [`same_i${bits}`, -(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
        const ranges = bits > 64n ? [signed] : [signed, [`same_u${bits}`, 0n, 2n ** bits - 1n]];
        for (const [name, low, high] of /** @type {[string, bigint, bigint][]} */ (ranges)) {
          const own = bits < 64n ? Number : BigInt;
          for (const value of [low, 1n, high]) assert.equal(await call(name, own(value)), own(value));
          for (const value of [low - 1n, high + 1n]) await assert.rejects(call(name, own(value)), RangeError);
        }
      }
      assert.equal(await call("widen_i8", -3), -3);
      assert.equal(await call("add", 1n, true), 2);
    });

    test("take a number for 64 bits only while it is exact", async () => {
      for (const value of [0, -1, 2 ** 32, -(2 ** 40) - 5, Number.MAX_SAFE_INTEGER]) {
        assert.equal(await call("same_i64", value), BigInt(value));
      }
      await assert.rejects(call("same_i64", 2 ** 53), { name: "RangeError", message: /pass a BigInt/ });
      await assert.rejects(call("same_u64", -1), RangeError);
    });

    test("name the argument that is wrong, and leave the library usable", async () => {
      for (const wrong of [1.5, NaN, "12", null, undefined, {}, [], Symbol(), () => 1]) {
        await assert.rejects(call("add", wrong, 2), { name: "TypeError", message: /add: argument 1 \(a\)/ });
      }
      await assert.rejects(call("add", 1), /takes 2 arguments, not 1/);
      await assert.rejects(call("add", 1, 2, 3), /takes 2 arguments, not 3/);
      assert.equal(await call("add", 1, 2), 3);
    });

    test("carry floats, booleans, enums and complex numbers", async () => {
      for (const value of [-0, 0.1, Infinity, NaN]) assert.equal(await call("same_double", value), value);
      for (const value of [-0, 0.1, -Infinity]) assert.equal(await call("same_float", value), Math.fround(value));
      await assert.rejects(call("same_float", 1e39), RangeError);
      assert.equal(await call("negate", false), true);
      assert.equal(await call("next_colour", lib.RED), lib.GREEN);
      assert.equal(await call("next_colour", "GREEN"), -1);
      assert.deepEqual(await call("conjugate", [1, 2]), [1, -2]);
      assert.equal(await call("many", 1, 2, 3, 4, 5, 6, -7, 8, 0.5, 0.25), 7321.75);
    });

    test("carry strings of any length and alphabet", async () => {
      for (const text of ["", "plain", "grüße 😀", "x".repeat(33), "é".repeat(100_000)]) {
        assert.equal(await call("length", text), BigInt(Buffer.byteLength(text)));
        assert.equal(await call("same_text", text), text);
      }
      await assert.rejects(call("length", "cut\0short"), /NUL/);
      assert.equal(await call("same_text", null), null);
      assert.equal(await call("find", "key=value", "="), "=value");
      assert.deepEqual(await call("same_text", Buffer.from([0xff])), Buffer.from([0xff]));
    });

    test("carry variadic arguments", async () => {
      assert.equal(await call("format", "%d %s %.1f %.1f %ld", 1, "a", 0.5, stockade.double(2), -3n), "1 a 0.5 2.0 -3");
    });

    test("carry structs by value", async () => {
      assert.deepEqual(await call("scale", { x: 2, y: 1.5 }, 2), { x: 4, y: 3 });
      assert.deepEqual(await call("scale", [2, 1.5], 2), { x: 4, y: 3 });
      assert.deepEqual(await call("scale", { y: 1 }, 2), { x: 0, y: 2 });
      const mixed = { small: -2, ratio: 0.5, wide: -(2n ** 60n) };
      assert.deepEqual(await call("same_mixed", mixed), mixed);
      const box = { low: { x: 1, y: 2 }, high: { x: 3, y: 4 }, is_open: true, count: 7 };
      assert.deepEqual(await call("grow", box), { ...box, high: { x: 6, y: 8 }, is_open: false, count: 8 });
      const person = { name: "Ada", id: 1n, scores: [1, 2], age: 36 };
      assert.deepEqual(await call("older", person), { ...person, age: 37 });
      await assert.rejects(call("older", { age: 128 }), RangeError);
    });

    test("read a struct from any object that has its members, and notice a misspelt one", async () => {
      const Point = class {
        colour = "red";
        x = 1;
        get y() {
          return this.x + 1;
        }
      };
      assert.deepEqual(await call("scale", new Point(), 1), { x: 1, y: 2 });
      await assert.rejects(call("scale", { x: 1, why: 2 }, 1), /no member `why`; it has x, y/);
    });

    test("treat a member's name as a name, whatever it means to JavaScript", async () => {
      const odd = await call("same_odd", JSON.parse('{"__proto__": 3}'));
      assert.deepEqual(Object.entries(odd), [["__proto__", 3], ["constructor", 0]]);
    });

    test("bring back what the guest writes through a pointer", async () => {
      const [point, mixed] = [{ x: 1, y: 2 }, { small: 1, ratio: 0.1, wide: 2 }];
      await call("mirror", point);
      await call("widen", mixed);
      assert.deepEqual([point, mixed], [{ x: 2, y: 1 }, { small: 1, ratio: 0.1, wide: 4n }]);
      assert.equal(await call("norm", Object.freeze({ x: 3, y: 4 })), 25);
      const [remainder, total] = [[0], [4]];
      assert.equal(await call("divide", 7, 2, remainder), 3);
      await call("count_into", total);
      assert.deepEqual([remainder, total], [[1], [5n]]);
    });

    test("copy typed arrays in and back", async () => {
      for (const size of [0, 3, 1 << 20]) {
        const whole = Buffer.alloc(size + 2, "a");
        await call("shout", whole.subarray(1, -1), size);
        assert.equal(String(whole), `a${"A".repeat(size)}a`);
      }
      const { buffer } = new TextEncoder().encode("abc");
      await call("shout", buffer, 1);
      await call("shout_slice", { bytes: new DataView(buffer, 2), length: 1 });
      assert.equal(String(Buffer.from(buffer)), "AbC");
      assert.equal(await call("sum", Float64Array.of(1, 2), 2), 3);
      assert.equal(await call("sum", [1, 2], 2), 3);
      await assert.rejects(call("sum", Float32Array.of(1, 2), 2), TypeError);
    });

    test("keep an array that is passed twice as one", async () => {
      const numbers = Float64Array.of(1, 2);
      await call("accumulate", numbers, numbers, 2);
      assert.deepEqual([...numbers], [2, 4]);
    });

    test("do not copy an array that lives in the guest", async () => {
      const numbers = stockade.array(lib, Float64Array, 3);
      await call("remember", numbers.subarray(1));
      numbers[2] = 9;
      assert.equal(await call("recall", 1), 9);
      await assert.rejects(call("sum", stockade.array(lib, Int32Array, 2), 1), TypeError);
    });

    test("refuse a list that holds itself", async () => {
      const node = { value: 1, next: {} };
      node.next = node;
      await assert.rejects(call("depth", node), /holds itself/);
    });

    test("pass on what a getter throws", async () => {
      const thrown = new SyntaxError("mine");
      const point = Object.defineProperty({ y: 1 }, "x", { get: () => assert.fail(thrown) });
      await assert.rejects(call("scale", point, 1), (error) => error === thrown);
    });
  });
}

test("a getter may call the library in the middle of a conversion", () => {
  const point = Object.defineProperty({ x: 1 }, "y", { get: () => lib.scale({ x: 7, y: 8 }, 1).y });
  assert.deepEqual(lib.scale(point, 2), { x: 2, y: 16 });
});
