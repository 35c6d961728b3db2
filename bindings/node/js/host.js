// The JavaScript half of one library. The addon calls the methods under "For the addon" by name.
"use strict";

const { exception } = require("./errors.js");
const { guestFunction, functionPointer, externalOfFunction } = require("./function.js");
const { native } = require("./native.js");
const { Pointer, partsOf } = require("./pointer.js");
const { CallQueue } = require("./queue.js");

/** @import { External } from "./native.js" */
/** @import { Description } from "./function.js" */

/** A sweep reads all of the guest's memory, so it waits for this many new functions and objects at least. */
const SWEEP_INTERVAL = 1024;
/** And for this many more for each millisecond that the last one took. */
const SWEEP_INTERVAL_PER_MILLISECOND = 1000;

/** What `stockade.handle` makes. */
class Handle {
  /** @param {object} object */
  constructor(object) {
    this.object = object;
  }
}

/** What `stockade.double` makes. */
class Double {
  /** @param {number} value */
  constructor(value) {
    this.value = value;
  }
}

class Host {
  /** The functions and objects that the guest may use, with their numbers. @type {Map<object, number>} */
  kept = new Map();
  /** What `stockade.setTimeout` was last given, which a reset must not undo. @type {[number?] | undefined} */
  timeout;
  #lastNumber = 0;
  #nextSweep = SWEEP_INTERVAL;
  #runningCalls = 0;
  /** What a callback threw. @type {unknown} */
  #thrown;

  /**
   * @param {(string | Uint8Array)[]} inputs
   * @param {object} options
   */
  constructor(inputs, options) {
    /** @type {External} */
    this.session = native.open(this, inputs, options);
    this.queue = new CallQueue(this);
    /** @type {import("./flat.js").SharedMemory} */
    this.sharedMemory = native.sharedMemory(this.session);
    native.start(this.session, options);
  }

  /**
   * The general way into the guest.
   * @param {External} callable
   * @param {unknown[]} values
   */
  call(callable, values) {
    this.#runningCalls++;
    try {
      return native.call(this.session, callable, values);
    } finally {
      this.#runningCalls--;
      this.sweep();
    }
  }

  /** Now and then, lets go of the functions and objects that the guest has not stored. */
  sweep() {
    if (this.kept.size < this.#nextSweep || this.#runningCalls > 0 || !this.queue.isEmpty) return;
    const start = performance.now();
    const entries = this.kept.size;
    for (const unused of native.sweep(this.session)) this.kept.delete(unused);
    // The entries pay for themselves. To wait for them too would let ever more pile up.
    const patience = (performance.now() - start) * SWEEP_INTERVAL_PER_MILLISECOND - 3 * entries;
    this.#nextSweep = 2 * this.kept.size + Math.max(SWEEP_INTERVAL, patience);
  }

  // For the addon.

  /** @param {object} object */
  keep(object) {
    if (!this.kept.has(object)) this.kept.set(object, ++this.#lastNumber);
    return this.kept.get(object);
  }

  /**
   * What stands behind an argument that is not a plain object.
   * @param {object} value
   */
  unwrap(value) {
    if (typeof value === "function") return externalOfFunction(value, this);
    if (value instanceof Double) return value.value;
    if (value instanceof Handle) return value;
    if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) return new Uint8Array(value);
    if (value instanceof DataView) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    return partsOf(value)?.external;
  }

  /**
   * Stores what the guest wrote to a part of the arguments.
   * @param {unknown[]} values
   * @param {(string | number)[]} path
   * @param {any} value
   */
  update(values, path, value) {
    const key = path[path.length - 1];
    const parent = path.slice(0, -1).reduce((/** @type {any} */ whole, part) => whole[part], values);
    const inner = typeof parent[key] === "object" && parent[key] !== null && this.unwrap(parent[key]);
    const old = inner || parent[key];
    if (ArrayBuffer.isView(old) && value instanceof Uint8Array && old.byteLength === value.length) {
      new Uint8Array(old.buffer, old.byteOffset, old.byteLength).set(value);
    } else if (parent === values) {
      if (ArrayBuffer.isView(old)) throw new RangeError("a typed array changed its length during the call");
      for (const name of Object.keys(old)) delete old[name];
      Object.defineProperties(old, Object.getOwnPropertyDescriptors(value));
    } else if (key === "__proto__") {
      Object.defineProperty(parent, key, { value, writable: true, enumerable: true, configurable: true });
    } else if (!Object.is(parent[key], value)) {
      parent[key] = value;
    }
  }

  /**
   * @param {External} external
   * @param {bigint} address
   * @param {number} target
   */
  pointer(external, address, target) {
    return new Pointer({ host: this, external, address, target });
  }

  /**
   * @param {External} external
   * @param {bigint} address
   * @param {number} target
   */
  functionPointer(external, address, target) {
    return functionPointer({ host: this, external, address, target });
  }

  /**
   * @param {External} callable
   * @param {Description} description
   */
  function(callable, description) {
    return guestFunction(this, callable, description);
  }

  /** @param {unknown} thrown */
  stash(thrown) {
    this.#thrown = thrown;
    return thrown instanceof Error ? `a callback threw: ${thrown.message}` : "a callback threw";
  }

  /**
   * @param {Parameters<typeof exception>[0] | "Thrown"} kind
   * @param {string} message
   * @param {object} details
   */
  exception(kind, message, details) {
    return kind === "Thrown" ? this.#thrown : exception(kind, message, details, this.exception);
  }

  /** @param {string} message */
  warn(message) {
    process.emitWarning(message, "CompilerWarning");
  }

  runningArguments() {
    return this.queue.runningArguments;
  }

  /**
   * @param {boolean} isSuccess
   * @param {unknown} outcome
   */
  settle(isSuccess, outcome) {
    this.queue.settle(isSuccess, outcome);
  }
}

exports.Host = Host;
exports.Handle = Handle;
exports.Double = Double;
