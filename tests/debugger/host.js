"use strict";
// A host with two isolates, of which one can be debugged. It does what its parent says, and sends the result.

const stockade = require("../../bindings/node");
const { program } = require("./client.js");

/** @returns {any} */
const load = () => {
  /** @type {any} */
  const library = stockade.load(program("library.c"), {
    debug: true,
    imports: { relay: (/** @type {number} */ number) => library.add(number, 1) },
  });
  return library;
};
const [watched, other] = [load(), load()];
stockade.listenForDebugger(watched, process.argv[2]);

/** @type {Record<string, () => unknown>} */
const orders = {
  other: () => other.add(1, 2),
  call: () => watched.add.async(20, 1),
  "reset and call": () => (stockade.reset(watched), orders.call()),
  "call back": () => watched.twice(4),
  close: () => (stockade.close(watched), "closed"),
};
process.on("message", async (order) => process.send?.(await orders[String(order)]()));
