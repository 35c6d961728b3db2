// A library's asynchronous calls. They run one at a time and in order, because most C is not thread-safe.
"use strict";

const { native } = require("./native.js");

/** @import { Host } from "./host.js" */
/** @import { External } from "./native.js" */

/**
 * @typedef {object} Call
 * @property {External} prepared
 * @property {unknown[]} values
 * @property {AbortSignal | undefined} signal
 * @property {() => void} onAbort
 * @property {(result: unknown) => void} resolve
 * @property {(reason: unknown) => void} reject
 * @property {Call} [next]
 */

/** The addon's references are weak, so this keeps a library alive while it works. @type {Set<CallQueue>} */
const working = new Set();

class CallQueue {
  #host;
  /** @type {Call | undefined} */
  #running;
  /** @type {Call | undefined} */
  #first;
  /** @type {Call | undefined} */
  #last;

  /** @param {Host} host */
  constructor(host) {
    this.#host = host;
  }

  get isEmpty() {
    return !this.#running && !this.#first;
  }

  get runningArguments() {
    return this.#running?.values;
  }

  /**
   * @param {External} callable
   * @param {unknown[]} values
   * @param {AbortSignal | undefined} signal
   */
  add(callable, values, signal) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const prepared = native.prepare(this.#host.session, callable, values);
      const onAbort = () => (call === this.#running ? native.cancel(this.#host.session) : reject(signal?.reason));
      /** @type {Call} */
      const call = { prepared, values, signal, onAbort, resolve, reject };
      signal?.addEventListener("abort", onAbort, { once: true });
      if (this.#first && this.#last) this.#last.next = call;
      else this.#first = call;
      this.#last = call;
      this.#advance();
    });
  }

  /**
   * @param {boolean} isSuccess
   * @param {unknown} outcome
   */
  settle(isSuccess, outcome) {
    const call = /** @type {Call} */ (this.#running);
    this.#running = undefined;
    call.signal?.removeEventListener("abort", call.onAbort);
    // An abort has stopped the isolate even if it came as the call returned, so it always shows.
    if (call.signal?.aborted) call.reject(call.signal.reason);
    else if (isSuccess) call.resolve(outcome);
    else call.reject(outcome);
    this.#advance();
    this.#host.sweep();
  }

  #advance() {
    while (!this.#running && this.#first) {
      const call = this.#first;
      try {
        if (!call.signal?.aborted) {
          // A callback is running, and its guest must return first.
          if (!native.launch(this.#host.session, call.prepared)) return void setImmediate(() => this.#advance());
          this.#running = call;
        }
      } catch (error) {
        call.signal?.removeEventListener("abort", call.onAbort);
        call.reject(error);
      }
      this.#first = call.next;
    }
    if (!this.#first) this.#last = undefined;
    if (this.#running) working.add(this);
    else working.delete(this);
  }
}

module.exports = { CallQueue };
