"use strict";
// Breakpoints, steps, pauses, threads and traps.

const assert = require("node:assert/strict");
const { after, test } = require("node:test");
const { Client, checkTranscript, lineOf, program } = require("./client.js");

after(checkTranscript);

test("the client's own breakpoint sequence works", async (t) => {
  const client = await Client.start(t);
  await client.hitBreakpoint({ program: program("list.c") }, { path: program("list.c"), line: lineOf("list.c", "print") });
  assert.equal(await client.finish(), 0);
});

test("a breakpoint moves to the next line with code, or says why it cannot be set", async (t) => {
  const client = await Client.launch(t, "list.c");
  const [moved, ...refused] = await client.breakAt({
    comment: {},
    print: { condition: "missing > 1" },
    sort: { hitCondition: "often" },
    last: { line: 999 },
  });
  assert.deepEqual([moved.verified, moved.line], [true, lineOf("list.c", "comment") + 1]);
  assert.deepEqual(refused.map((breakpoint) => breakpoint.verified), [false, false, false]);
  assert.match(refused.map((breakpoint) => breakpoint.message).join(), /`missing`.*`often`.*from line 999/);
  assert.match(String((await client.breakAt({ loop: {} }, program("threads.c")))[0].message), /no code from/);
  assert.deepEqual((await client.begin("breakpoint")).hitBreakpointIds, [moved.id]);
  assert.equal(await client.finish(), 0);
});

test("conditions, hit counts and log points", async (t) => {
  const client = await Client.launch(t, "list.c");
  const rules = {
    loop: { condition: "a[i] == 6" },
    square: { hitCondition: "% 4" },
    multiply: { logMessage: "{n} * {rest} is {n * rest}" },
    recurse: { hitCondition: "2" },
  };
  await client.breakAt(rules);
  await client.begin("breakpoint", "square");
  assert.equal(await client.value("n"), "2");
  // The counts survive when an editor sends the list again.
  await client.breakAt(rules);
  await client.go("continue", "breakpoint", "loop");
  assert.equal(await client.value("i"), "5");
  for (const n of ["3", "2"]) {
    await client.go("continue", "breakpoint", "recurse");
    assert.equal(await client.value("n"), n);
  }
  await client.finish();
  assert.equal(client.output.console, "2 * 1 is 2\n3 * 2 is 6\n4 * 6 is 24\n");
});

test("a condition that cannot be evaluated stops, and says so", async (t) => {
  const client = await Client.launch(t, "list.c");
  await client.breakAt({ print: { condition: "n->next->next->value" } });
  await client.begin("breakpoint", "print");
  assert.match(client.output.console, /condition failed: the memory at 0x0 cannot be read/);
});

test("function breakpoints take plain and qualified names", async (t) => {
  for (const [file, name, shown] of [
    ["list.c", "factorial", /^factorial$/],
    ["values.cpp", "Shape::measure", /geo::Shape::measure<long>/],
    ["values.rs", "show", /^values::show$/],
  ]) {
    const client = await Client.launch(t, String(file));
    const { body } = await client.setFunctionBreakpointsRequest({ breakpoints: [{ name: String(name) }, { name: "nope" }] });
    assert.deepEqual(body.breakpoints.map((breakpoint) => breakpoint.verified), [true, false]);
    await client.begin("function breakpoint");
    assert.match((await client.frame()).name, /** @type {RegExp} */ (shown));
    await client.stop();
  }
});

test("steps go in, over and out", async (t) => {
  const client = await Client.launch(t, "list.c", { stopOnEntry: true });
  await client.begin("entry", "entry");
  await client.breakAt({ loop: {} });
  await client.go("continue", "breakpoint", "loop");
  await client.breakAt({ print: {} });
  await client.go("stepIn", "step", "square");
  await client.go("next", "step", "return");
  await client.go("stepOut", "step", "loop");
  assert.equal((await client.values(await client.scope()))["(returned)"], "25");
  await client.go("continue", "breakpoint", "print");
  // Not into the C library, whose line is shown at once.
  await client.go("stepIn", "step", "factorial");
  assert.equal(client.output.stdout, "sums 91\n");
  await client.go("stepIn", "step", "base");
  await client.go("next", "step", "recurse");
  await client.go("next", "step", "multiply");
  assert.deepEqual(await client.values(await client.scope()), { n: "4", rest: "6" });
  await client.go("stepOut", "step", "factorial");
  await client.go("next", "step", "sort");
  await client.go("stepIn", "step", "compare");
  await client.go("next", "step", "compare");
  const names = (await client.frames()).map((frame) => frame.name);
  assert.match(names.join(), /^compare,.*sort.*,main$/);
  assert.equal(await client.value("product", 1), "24");
  await client.go("stepOut", "step", "last");
});

test("each frame of a recursion has its own variables", async (t) => {
  const client = await Client.at(t, "list.c", "multiply");
  assert.deepEqual(await Promise.all([0, 1, 2].map((depth) => client.value("n", depth))), ["2", "3", "4"]);
  const { body } = await client.stackTraceRequest({ threadId: 1, startFrame: 2, levels: 1 });
  assert.deepEqual([body.totalFrames, body.stackFrames.map((frame) => frame.line)], [4, [lineOf("list.c", "recurse")]]);
});

test("a data breakpoint sees writes by the program and by the C library", async (t) => {
  const client = await Client.at(t, "list.c", "entry");
  const { variablesReference } = await client.scope("Globals");
  const total = (await client.dataBreakpointInfoRequest({ variablesReference, name: "total" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId: String(total.dataId), condition: "total > 50" }] });
  assert.equal((await client.go("continue", "data breakpoint")).text, "changed from 50 to 54");
  const element = (await client.dataBreakpointInfoRequest({ name: "a[0]", frameId: (await client.frame()).id })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId: String(element.dataId), accessType: "write" }] });
  assert.match(String((await client.go("continue", "data breakpoint")).text), /^changed from 5 to [1-4]$/);
  assert.equal((await client.dataBreakpointInfoRequest({ name: "1 + 1" })).body.dataId, null);
});

test("a data breakpoint on a local ends with its function", async (t) => {
  const client = await Client.at(t, "list.c", "return");
  const { dataId } = (await client.dataBreakpointInfoRequest({ ...(await client.scope()), name: "result" })).body;
  await client.setDataBreakpointsRequest({ breakpoints: [{ dataId: String(dataId) }] });
  await client.breakAt({});
  const removal = client.next("breakpoint");
  await client.finish();
  assert.equal((await removal).reason, "removed");
});

test("threads stop together, and each has its own thread-locals", async (t) => {
  const client = await Client.at(t, "threads.c", "ready");
  const { threads } = (await client.threadsRequest()).body;
  assert.deepEqual(threads, [{ id: 1, name: "main" }, { id: 2, name: "spinner" }, { id: 3, name: "sleeper" }]);
  const own = threads.map(async ({ id }) => (await client.values(await client.scope("Thread-locals", 0, id))).own);
  assert.deepEqual(await Promise.all(own), ["0", "100", "200"]);
  await client.go("next", "step");
  await client.go("next", "step");
  assert.equal(client.thread, 3);

  await client.continueRequest({ threadId: 3 });
  await client.go("pause", "pause");
  const spins = await client.value("spins");
  assert.equal((await client.frame(0, 2)).name, "work");
  assert.equal(await client.value("spins"), spins);
  await client.value("done = 1");
  const ended = client.next("thread");
  assert.equal(await client.finish(), 0);
  assert.equal((await ended).reason, "exited");
});

test("a trap stops at its line with the variables alive, and then ends the program", async (t) => {
  for (const [how, status, text] of /** @type {const} */ ([
    ["null", 139, /write through a null pointer/],
    ["abort", 134, /aborted/],
    ["freed", 139, /free/],
  ])) {
    const client = await Client.launch(t, "endings.cpp", { args: [how], checked: how === "freed" });
    await client.begin("exception", how);
    assert.match(String((await client.exceptionInfoRequest({ threadId: 1 })).body.description), text);
    assert.deepEqual([await client.value("marker"), await client.value("how")], ["42", `"${how}"`]);
    assert.equal(await client.finish(), status);
    assert.match(client.output.stderr, text);
  }
});

test("a stack overflow stops, and the trap filter can be switched off", async (t) => {
  const client = await Client.launch(t, "endings.cpp", { args: ["overflow"] });
  assert.match(String((await client.begin("exception")).text), /stack overflow/);
  const { body } = await client.stackTraceRequest({ threadId: 1, levels: 20 });
  assert.ok(body.stackFrames.length === 20 && Number(body.totalFrames) > 10_000);

  const unguarded = await Client.launch(t, "endings.cpp", { args: ["null"] });
  await unguarded.setExceptionBreakpointsRequest({ filters: [] });
  assert.equal(await unguarded.finish("configurationDone"), 139);
});

test("a throw or a panic stops on request", async (t) => {
  for (const [how, type] of [["throw", "std::runtime_error"], ["library", "invalid_argument"]]) {
    const client = await Client.launch(t, "endings.cpp", { args: [how] });
    await client.setExceptionBreakpointsRequest({ filters: ["trap", "throw"] });
    assert.match(String((await client.begin("exception", how)).text), new RegExp(type));
    await client.breakAt({ catch: {} });
    await client.go("continue", "breakpoint", "catch");
    assert.deepEqual((await client.frames()).map((frame) => frame.name), ["main"]);
  }
  const rust = await Client.launch(t, "values.rs", { args: ["one too many"] });
  await rust.setExceptionBreakpointsRequest({ filters: ["throw"] });
  assert.equal((await rust.begin("exception", "panic")).text, "a Rust panic");
  assert.equal(await rust.finish(), 101);
});

test("the frames are right after a longjmp and after an exception", async (t) => {
  for (const how of ["jump", "throw"]) {
    const client = await Client.at(t, "endings.cpp", "recover", { args: [how] });
    const lines = (await client.frames()).map((frame) => frame.line);
    assert.deepEqual(lines, [lineOf("endings.cpp", "recover"), lineOf("endings.cpp", "after")]);
  }
});
