"use strict";
// Scopes, expressions, assignments and memory.

const assert = require("node:assert/strict");
const { after, test } = require("node:test");
const { Client, checkTranscript } = require("./client.js");
const expectations = require("./values.json");

after(checkTranscript);

for (const [name, rows] of Object.entries(expectations)) {
  test(`the values in ${name} are those of lldb`, async (t) => {
    const client = await Client.at(t, name, "stop");
    for (const [expression, value] of rows) assert.equal(await client.value(expression), value, expression);
  });
}

test("the three scopes, in decimal or in hex", async (t) => {
  const client = await Client.at(t, "list.c", "print");
  const locals = await client.children(await client.scope());
  assert.deepEqual(Object.keys(locals), ["count", "arguments", "second", "first", "n", "a", "shade", "ratio", "product"]);
  assert.deepEqual([locals.n.type, locals.a.type, locals.a.indexedVariables], ["struct node *", "int[6]", 6]);
  assert.equal((await client.values((await client.children(locals.n)).next)).value, "20");
  assert.deepEqual(await client.values(locals.a, { filter: "indexed", start: 4, count: 2 }), { "[4]": "1", "[5]": "6" });
  assert.deepEqual(await client.values(locals.a, { filter: "named" }), {});
  const globals = await client.scope("Globals");
  assert.deepEqual(Object.keys(await client.values(globals)), ["title", "total"]);
  assert.equal((await client.values(globals)).total, "91");
  assert.equal((await client.values(globals, { format: { hex: true } })).total, "0x5b");
  assert.deepEqual(await client.values(await client.scope("Thread-locals")), { depth: "3" });
  assert.equal((await client.evaluateRequest({ expression: "a[5] * 3", format: { hex: true } })).body.result, "0x12");
});

test("containers expand, and only the program's own statics are listed", async (t) => {
  const cxx = await Client.at(t, "values.cpp", "stop");
  assert.deepEqual(await cxx.values((await cxx.children(await cxx.scope())).ages), { "[1]": "10", "[2]": "20" });
  assert.deepEqual(await cxx.values(await cxx.scope("Globals")), { "geo::made": "2" });
  assert.equal(await cxx.value('name == "circle" && numbers[1] == 5 && owner->id == id && kind == Round'), "true");
  const rust = await Client.at(t, "values.rs", "stop");
  assert.deepEqual(await rust.values((await rust.children(await rust.scope())).list), { "[0]": "7", "[1]": "8" });
  assert.deepEqual(await rust.values(await rust.scope("Globals")), { "values::LIMIT": "500" });
  assert.deepEqual([await rust.value("maybe"), await rust.value('name == "crab" && pair.0 < 0')], ["Some(-4)", "true"]);
});

test("expressions follow C's rules", async (t) => {
  const client = await Client.at(t, "list.c", "print");
  for (const [expression, value] of [
    ["n->next->value", "20"],
    ["(*n).value + first.next[0].value", "30"],
    ["a[5] == 6", "true"],
    ["((struct node *)(void *)&second)->value", "20"],
    ["(unsigned char)-1 + (short)65537", "256"],
    ["(double)total / 2", "45.5"],
    ["(int)(ratio * 7)", "3"],
    ["-7 / 2 + -7 % 2", "-4"],
    ["-1 < 1u", "false"],
    ["0xffffffff + 1", "0"],
    ["4294967295 + 1", "4294967296"],
    ["1 << 4 | 3 & ~1 ^ 8", "26"],
    ["&a[4] - a", "4"],
    ["*(a + 2)", "3"],
    ["*a@3", "{5, 4, 3}"],
    ["sizeof a + sizeof(struct node)", "40"],
    ["shade == GREEN ? BLUE : RED", "BLUE"],
    ["(enum colour)0", "RED"],
    ["second.next && second.next->value", "false"],
    ["title[0] == 's' && !strcmp(title, \"sums\") && strlen(title) == 4", "true"],
    ["second.next == NULL && EXIT_FAILURE", "true"],
  ]) {
    assert.equal(await client.value(expression), value, expression);
  }
  for (const [expression, message] of /** @type {const} */ ([
    ["nothing", /no variable called `nothing`/],
    ["first.size", /no member called `size`/],
    ["second.next->value", /memory at 0x0 cannot be read/],
    ["total / 0", /division by zero/],
    ["square(2)", /can call only/],
    ["first + 1", /neither a number nor a pointer/],
    ["a[1", /expected `]`/],
    ["", /expected a name/],
    ["'", /quote/],
    ["(".repeat(5000), /more than 400 tokens/],
    ["*title = 1", /cannot be written/],
  ])) {
    await assert.rejects(client.value(expression), message);
  }
  const { targets } = (await client.completionsRequest({ text: "1 + n->ne", column: 10 })).body;
  assert.deepEqual(targets, [{ label: "next" }]);
});

test("the program sees what the debugger sets", async (t) => {
  const client = await Client.at(t, "list.c", "last");
  /** @param {{variablesReference: number}} parent @param {string} name @param {string} value */
  const set = async ({ variablesReference }, name, value) =>
    (await client.setVariableRequest({ variablesReference, name, value })).body.value;
  const locals = await client.scope();
  assert.equal(await set(locals, "product", "product * 2"), "48");
  assert.equal(await set(locals, "shade", "BLUE"), "BLUE");
  assert.equal(await set((await client.children(locals)).second, "value", "-0x10"), "-16");
  assert.equal(await set((await client.children(locals)).a, "[2]", "9.9"), "9");
  assert.equal(await set(await client.scope("Thread-locals"), "depth", "8"), "8");
  await client.customRequest("setExpression", { expression: "ratio", value: "3", frameId: (await client.frame()).id });
  assert.equal(await client.value("product += 1"), "49");
  await assert.rejects(set(locals, "first", "1"), /cannot become a `struct node`/);
  await client.finish();
  assert.equal(client.output.stdout, "sums 91\n-16 49 6 3.00 8\n");
});

test("setting a bit-field leaves its neighbours alone", async (t) => {
  const client = await Client.at(t, "values.c", "stop");
  assert.deepEqual([await client.value("packet.delta = 17"), await client.value("packet.kind")], ["-15", "5"]);
  assert.equal((await client.values(await client.scope())).calls, "11");
});

test("memory can be read and written, as far as it is mapped", async (t) => {
  const client = await Client.at(t, "list.c", "print");
  const { memoryReference } = (await client.children(await client.scope())).a;
  const { body } = await client.customRequest("readMemory", { memoryReference, offset: 4, count: 8 });
  assert.deepEqual([...Buffer.from(body.data, "base64")], [4, 0, 0, 0, 3, 0, 0, 0]);
  await client.customRequest("writeMemory", { memoryReference, data: Buffer.from([0, 1]).toString("base64") });
  assert.equal(await client.value("a[0]"), "256");
  const atNull = await client.customRequest("readMemory", { memoryReference: "0x0", count: 16 });
  assert.deepEqual(atNull.body, { address: "0x0", data: "", unreadableBytes: 16 });
  await assert.rejects(client.customRequest("readMemory", { memoryReference: "0", offset: -1, count: 1 }), /no guest address/);
});
