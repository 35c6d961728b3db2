"use strict";

const assert = require("node:assert/strict");
const { test } = require("node:test");
const stockade = require("stockade");
const { guest, inNewProcess, source } = require("./support.js");

/** A WebAssembly module with one page of memory, whose function `f` reads at the address that it is given. */
const READER = "0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b";

test("a trap names the function, and a reset starts afresh", () => {
  const lib = stockade.load(guest("control.c"));
  lib.count();
  assert.throws(() => lib.parse(null), { name: "Trap", message: /parse/, status: 139, backtrace: ["parse"] });
  assert.throws(() => lib.count(), { name: "Stopped", message: /stockade\.reset/ });
  stockade.reset(lib);
  assert.equal(lib.count(), 1);
  assert.throws(() => lib.recurse(0), stockade.Trap);
  stockade.reset(lib);
  assert.throws(() => lib.quit(3), { name: "Exited", status: 3 });
});

test("a timeout ends a call, also after a reset", async () => {
  const lib = stockade.load(guest("control.c"), { timeout: 3_600_000 });
  stockade.setTimeout(lib, 10);
  assert.throws(() => lib.spin(), stockade.Timeout);
  stockade.reset(lib);
  await assert.rejects(lib.spin.async(), stockade.Timeout);
});

test("checked mode finds an overflow inside the guest", () => {
  const overflow = "#include <stdlib.h>\nchar *block; void poke(int at) { (block = malloc(13))[at] = 1; }";
  const lib = stockade.load(source(overflow), { checked: true });
  lib.poke(12);
  assert.throws(() => lib.poke(13), { name: "Trap", message: /13 bytes/ });
});

test("WebAssembly's traps and the guest's each reach their owner", () => {
  const script = `
    const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from("${READER}", "hex"))).exports;
    const stockade = require("stockade"), lib = stockade.load(guest("control.c"));
    for (const fault of [() => f(1 << 20), () => lib.parse(null), () => lib.twice(f, 1 << 20), () => lib.parse(null)]) {
      try { fault(); } catch (error) { console.log(error.name); stockade.reset(lib); }
    }`;
  assert.equal(inNewProcess(script).stdout, "RuntimeError\nTrap\nRuntimeError\nTrap\n");
});

test("workers load, trap and end, and leave the process's handlers whole", () => {
  const work = `
    const stockade = require("stockade"), { parentPort, workerData } = require("node:worker_threads");
    const lib = stockade.load(workerData.path);
    try { lib.recurse(0); } catch { stockade.reset(lib); }
    lib.twice.async((x) => x + 1, 0).then((two) => {
      if (workerData.stays) lib.spin.async();
      parentPort.postMessage(two);
    });`;
  // The main thread never loads the addon, so each worker's end would unload it.
  const script = `
    const { Worker } = require("node:worker_threads"), { once } = require("node:events");
    const run = async (stays) => {
      const worker = new Worker(${JSON.stringify(work)}, { eval: true, workerData: { stays, path: guest("control.c") } });
      const [ended, [two]] = [once(worker, "exit"), await once(worker, "message")];
      if (stays) worker.terminate();
      await ended;
      return two;
    };
    Promise.all([run(false), run(true)]).then(async (results) => {
      const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from("${READER}", "hex"))).exports;
      try { f(1 << 20); } catch (error) { console.log(...results, error.name, await run(false)); }
    });`;
  assert.deepEqual(inNewProcess(script), { status: 0, stdout: "2 2 RuntimeError 2\n", stderr: "" });
});
