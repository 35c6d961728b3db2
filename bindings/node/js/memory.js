// Memory that lives in the guest. stockade.d.ts documents each function.
"use strict";

const { hostOf } = require("./library.js");
const { native } = require("./native.js");
const { amount, text } = require("./options.js");
const { expectPointer, partsOf } = require("./pointer.js");

/** @typedef {typeof import("../stockade.js")} Api */

/** @type {WeakMap<object, { session: object, pages: object }>} */
const guestBuffers = new WeakMap();

/** @type {Api["allocate"]} */
const allocate = (library, type, value, { count } = {}) => {
  const { session } = hostOf(library);
  const pointer = native.allocate(session, text(type, "the type"), optional(count, "count"));
  try {
    if (value !== undefined) write(pointer, value);
  } catch (error) {
    free(pointer);
    throw error;
  }
  return pointer;
};

/** @type {Api["array"]} */
const array = (library, type, length) => {
  const { session } = hostOf(library);
  return over(session, type, native.buffer(session, sizeOfArray(type, length)));
};

/** @type {Api["view"]} */
const view = (pointer, type, length) => {
  const { host, external } = expectPointer(pointer);
  return over(host.session, type, native.view(host.session, external, sizeOfArray(type, length)));
};

/** @type {Api["free"]} */
const free = (memory) => {
  if (ArrayBuffer.isView(memory)) {
    const lent = guestBuffers.get(memory.buffer);
    if (!lent) throw new TypeError("the array is not from stockade.array or stockade.view");
    native.freePages(lent.session, memory.buffer, lent.pages);
  } else if (memory !== null) {
    ask("free", memory);
  }
};

/** @type {Api["addressOf"]} */
const addressOf = (owner, key) => {
  if (partsOf(owner)) {
    if (!Number.isInteger(key)) text(key, "the key");
    return ask("locate", owner, key);
  }
  const { variable } = native.find(hostOf(owner).session, text(key, "the name"));
  if (!variable) throw new TypeError(`the guest exports no variable ${JSON.stringify(key)}`);
  return variable;
};

/** @type {Api["address"]} */
const address = (pointer) => (pointer === null ? 0n : expectPointer(pointer).address);
/** @type {Api["sizeof"]} */
const sizeof = (library, type) => native.sizeof(hostOf(library).session, text(type, "the type"));
/** @type {Api["cast"]} */
const cast = (pointer, type, length) => ask("cast", pointer, text(type, "the type"), optional(length, "the length"));
/** @type {Api["read"]} */
const read = (pointer) => ask("read", pointer);
/** @type {Api["write"]} */
const write = (pointer, value) => ask("write", pointer, undefined, value);
/** @type {Api["string"]} */
const string = (pointer) => ask("string", pointer);
/** @type {Api["bytes"]} */
const bytes = (pointer, length) => ask("bytes", pointer, sizeOfArray(Uint8Array, length));

/**
 * @param {string} method
 * @param {unknown} pointer
 * @param {unknown[]} rest
 */
function ask(method, pointer, ...rest) {
  const { host, external } = expectPointer(pointer);
  return native[method](host.session, external, ...rest);
}

/**
 * @param {number | bigint | undefined} value
 * @param {string} name
 */
function optional(value, name) {
  return value === undefined ? undefined : amount(typeof value === "bigint" ? Number(value) : value, name);
}

/**
 * @param {any} type
 * @param {number | bigint} length
 */
function sizeOfArray(type, length) {
  if (!Number.isInteger(type?.BYTES_PER_ELEMENT)) throw new TypeError("give a class of typed arrays, such as Uint8Array");
  if (!Number.isInteger(optional(length, "the length"))) throw new TypeError("the length must be an integer");
  return type.BYTES_PER_ELEMENT * Number(length);
}

/**
 * @param {object} session
 * @param {any} type
 * @param {[ArrayBuffer, object]} lent
 */
function over(session, type, [buffer, pages]) {
  guestBuffers.set(buffer, { session, pages });
  return type === Buffer ? Buffer.from(buffer) : new type(buffer);
}

module.exports = { allocate, array, view, free, address, addressOf, sizeof, cast, read, write, string, bytes };
