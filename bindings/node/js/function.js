// A guest's function, as a JavaScript one.
"use strict";

const { inspect } = require("node:util");
const { flatten } = require("./flat.js");
const { native } = require("./native.js");
const { adopt, partsOf } = require("./pointer.js");

/** @import { Host } from "./host.js" */
/** @import { External } from "./native.js" */
/** @import { Parts } from "./pointer.js" */
/** @typedef {{ name: string, prototype: string, length?: number, isVariadic?: boolean, isPacked?: boolean }} Description */
/** @typedef {((...values: any[]) => any) & { async: (...values: any[]) => Promise<unknown> }} GuestFunction */

/** @type {WeakMap<object, { host: Host, callable: External }>} */
const packedFunctions = new WeakMap();

/**
 * @param {Host} host
 * @param {External} callable
 * @param {Description} description
 * @returns {GuestFunction}
 */
function guestFunction(host, callable, { name, prototype, length, isVariadic, isPacked }) {
  const general = (/** @type {unknown[]} */ ...values) => host.call(callable, values);
  const call = flatten(host, callable, general) ?? general;
  const async = (/** @type {unknown[]} */ ...values) => {
    const signal = takeSignal(values, isVariadic ? undefined : length);
    return host.queue.add(callable, values, signal);
  };
  if (isPacked) packedFunctions.set(call, { host, callable });
  return dress(call, async, { name, length: length ?? 0 }, () => prototype);
}

/**
 * Finding the function is left to the first call, which most such pointers never see.
 * @param {Parts} parts
 */
function functionPointer(parts) {
  /** @type {GuestFunction | undefined} */
  let found;
  const find = () => (found ??= /** @type {GuestFunction} */ (native.functionAt(parts.host.session, parts.external)));
  const call = (/** @type {unknown[]} */ ...values) => find()(...values);
  const async = async (/** @type {unknown[]} */ ...values) => find().async(...values);
  adopt(call, parts);
  return dress(call, async, {}, () => native.describe(parts.host.session, parts.external).text);
}

/**
 * What `value` is to the guest of `host`. Another library's function is a callback like any other.
 * @param {object} value
 * @param {Host} host
 */
function externalOfFunction(value, host) {
  const [packed, pointer] = [packedFunctions.get(value), partsOf(value)];
  if (packed?.host === host) return packed.callable;
  return pointer?.host === host ? pointer.external : undefined;
}

/**
 * @param {Function} call
 * @param {Function} async
 * @param {object} properties
 * @param {() => string} describe
 */
function dress(call, async, properties, describe) {
  const all = { ...properties, async, toString: describe, [inspect.custom]: () => `[${describe()}]` };
  for (const key of Reflect.ownKeys(all)) {
    Object.defineProperty(call, key, { value: Reflect.get(all, key), configurable: true });
  }
  return /** @type {GuestFunction} */ (call);
}

/**
 * Removes the options from the end of `values`.
 * @param {any[]} values
 * @param {number | undefined} count How many the guest takes, if that is fixed.
 * @returns {AbortSignal | undefined}
 */
function takeSignal(values, count) {
  const last = values.at(-1);
  if (count !== undefined && values.length !== count + 1) return undefined;
  if (last instanceof AbortSignal) return values.pop();
  if (last === undefined) return count === undefined ? undefined : values.pop();
  if (last === null || Object.getPrototypeOf(last) !== Object.prototype) return undefined;
  const isEmpty = count !== undefined && Object.values(last).every((option) => option === undefined);
  return last.signal instanceof AbortSignal || isEmpty ? values.pop().signal : undefined;
}

module.exports = { guestFunction, functionPointer, externalOfFunction };
