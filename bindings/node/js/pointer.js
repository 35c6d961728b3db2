// Pointers into the guest. Their properties are the guest's elements and members, and nothing else.
"use strict";

const { inspect } = require("node:util");
const { native } = require("./native.js");

/**
 * @typedef {object} Parts
 * @property {import("./host.js").Host} host
 * @property {import("./native.js").External} external
 * @property {bigint} address
 * @property {number} target The addon's number for the type behind it.
 * @property {{ text: string, members: string[], length?: number }} [description]
 */

/** Those of function pointers, which are functions. @type {WeakMap<object, Parts>} */
const adopted = new WeakMap();

/** `undefined` for all but pointers. @type {(value: unknown) => Parts | undefined} */
let partsOfPointer;

class Pointer {
  #parts;

  /** @param {Parts} parts */
  constructor(parts) {
    this.#parts = parts;
  }

  static {
    partsOfPointer = (value) => (typeof value === "object" && value !== null && #parts in value ? value.#parts : undefined);
  }

  *[Symbol.iterator]() {
    const { host, external } = this.#parts;
    const { length } = describe(this.#parts);
    if (length === undefined) throw new TypeError("the pointer's length is unknown; give one to stockade.cast");
    for (let index = 0; index < length; index++) yield native.get(host.session, external, index);
  }

  [Symbol.toPrimitive]() {
    return describe(this.#parts).text;
  }

  [inspect.custom]() {
    return `[Pointer ${describe(this.#parts).text}]`;
  }
}

// As the prototype, the proxy is asked only for what a pointer lacks, and a pointer stays a plain object.
const members = new Proxy({}, {
  get(target, key, pointer) {
    const parts = partsOfPointer(pointer);
    const part = parts && partNamed(parts, key);
    if (parts && part !== undefined) return native.get(parts.host.session, parts.external, part);
    return parts && key === "length" ? describe(parts).length : Reflect.get(target, key, pointer);
  },
  set(_, key, value, pointer) {
    const parts = expectPointer(pointer);
    native.write(parts.host.session, parts.external, partNamed(parts, key) ?? String(key), value);
    parts.host.sweep();
    return true;
  },
});
Object.setPrototypeOf(Pointer.prototype, members);

/** @param {unknown} value */
function partsOf(value) {
  return typeof value === "function" ? adopted.get(value) : partsOfPointer(value);
}

/** @param {unknown} value */
function expectPointer(value) {
  const parts = partsOf(value);
  if (!parts) throw new TypeError(`expected a pointer of the guest's, found ${inspect(value, { depth: 0 })}`);
  return parts;
}

/**
 * @param {Function} call
 * @param {Parts} parts
 */
function adopt(call, parts) {
  adopted.set(call, parts);
}

/**
 * @param {Parts} parts
 * @returns {NonNullable<Parts["description"]>}
 */
function describe(parts) {
  return (parts.description ??= native.describe(parts.host.session, parts.external));
}

/**
 * @param {Parts} parts
 * @param {string | symbol} key
 */
function partNamed(parts, key) {
  if (typeof key === "symbol") return undefined;
  if (/^-?\d+$/.test(key)) return Number(key);
  return describe(parts).members.includes(key) ? key : undefined;
}

module.exports = { Pointer, partsOf, partsOfPointer, expectPointer, adopt };
