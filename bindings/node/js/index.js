// The package's entry point. stockade.d.ts documents each name.
"use strict";

const { errors } = require("./errors.js");
const { Host, Handle, Double } = require("./host.js");
const { createLibrary, hostOf } = require("./library.js");
const memory = require("./memory.js");
const { native } = require("./native.js");
const { amount, checkLoad, path, text } = require("./options.js");
const { Pointer } = require("./pointer.js");
const { profile } = require("./profile.js");

/** @typedef {typeof import("../stockade.js")} Api */

/** @type {Api["load"]} */
const load = (/** @type {unknown[]} */ ...values) => createLibrary(new Host(...checkLoad(values)));

/** @type {Api["reset"]} */
const reset = (library) => {
  const { session, timeout } = hostOf(library);
  native.reset(session);
  if (timeout) native.setTimeout(session, ...timeout);
};

/** @type {Api["setTimeout"]} */
const setTimeout = (library, milliseconds) => {
  const host = hostOf(library);
  native.setTimeout(host.session, milliseconds === undefined ? undefined : amount(milliseconds, "the timeout"));
  host.timeout = [milliseconds];
};

/** @type {Api["release"]} */
const release = (library, object) => {
  const { session, kept } = hostOf(library);
  if (kept.has(object)) native.release(session, kept.get(object));
  return kept.delete(object);
};

/** @type {Api["handle"]} */
const handle = (object) => {
  if (Object(object) !== object) throw new TypeError("a handle stands for an object; put the value in one");
  return new Handle(object);
};

/** @type {Api["double"]} */
const double = (value) => new Double(Number(value));
/** @type {Api["snapshot"]} */
const snapshot = (library) => native.snapshot(hostOf(library).session);
/** @type {Api["close"]} */
const close = (library) => native.close(hostOf(library).session);
/** @type {Api["takeOutput"]} */
const takeOutput = (library) => native.takeOutput(hostOf(library).session);
/** @type {Api["constants"]} */
const constants = (library) => native.constants(hostOf(library).session);
/** @type {Api["packed"]} */
const packed = (library, name) => native.packed(hostOf(library).session, text(name, "the name"));
/** @type {Api["packedNames"]} */
const packedNames = (library) => native.packedNames(hostOf(library).session);
/** @type {Api["threads"]} */
const threads = (library) => native.threads(hostOf(library).session);
/** @type {Api["threadLocalOffset"]} */
const threadLocalOffset = (library, name) => native.threadLocalOffset(hostOf(library).session, text(name, "the name"));
/** @type {Api["listenForDebugger"]} */
const listenForDebugger = (library, socket, { wait } = {}) =>
  native.listenForDebugger(hostOf(library).session, path(socket, "the socket"), Boolean(wait));

const { allocate, array, view, free, address, addressOf, sizeof, cast, read, write, string, bytes } = memory;
const { StockadeError, CompileError, LoadError, GrantError, GuestMemoryError } = errors;
const { Exited, Stopped, Trap, Timeout } = errors;

// `import` finds the names only in a plain list like this.
module.exports = {
  load, reset, snapshot, close, setTimeout, takeOutput, constants, packed, packedNames, handle, release, double,
  allocate, array, view, free, address, addressOf, sizeof, cast, read, write, string, bytes, Pointer,
  threads, threadLocalOffset, listenForDebugger, profile,
  StockadeError, CompileError, LoadError, GrantError, GuestMemoryError, Exited, Stopped, Trap, Timeout,
};
