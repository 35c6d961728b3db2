// The object that `load` returns. It has the guest's names and nothing else, so that none is hidden.
"use strict";

const { inspect } = require("node:util");
const { native } = require("./native.js");
const { expectPointer } = require("./pointer.js");

/** @import { Host } from "./host.js" */
/** @typedef {{ value?: unknown, variable?: object }} Found */

/** @type {WeakMap<object, Host>} */
const hosts = new WeakMap();

/**
 * Each name is looked up at its first use, because a large library has thousands.
 * @param {Host} host
 */
function createLibrary(host) {
  // The prototype answers for constants and for other spellings of C++ names.
  const others = new Proxy(Object.create(null), {
    get(_, name) {
      if (name === inspect.custom) return () => describe(library);
      return typeof name === "string" && learn(name) ? library[name] : Reflect.get(Object.prototype, name);
    },
    has: (_, name) => typeof name === "string" && learn(name),
    set(_, name, value) {
      if (typeof name === "string" && learn(name)) return Reflect.set(library, name, value);
      throw new TypeError(`the guest exports no variable ${inspect(name)}`);
    },
  });
  /** @type {any} */
  const library = Object.create(others);
  const learn = (/** @type {string} */ name) => {
    const found = find(host, name);
    const isKnown = found.value !== undefined || found.variable !== undefined;
    if (isKnown) Object.defineProperty(library, name, accessor(host, name, found));
    return isKnown;
  };
  for (const name of new Set(/** @type {string[]} */ (native.exports(host.session)))) {
    Object.defineProperty(library, name, { ...accessor(host, name), enumerable: true });
  }
  hosts.set(library, host);
  return library;
}

/** @param {object} library */
function hostOf(library) {
  const host = hosts.get(library);
  if (!host) throw new TypeError(`expected a library from stockade.load, found ${inspect(library, { depth: 0 })}`);
  return host;
}

/**
 * A function whose types are unknown or cannot cross says so when it is called, so that it can be listed.
 * @param {Host} host
 * @param {string} name
 * @returns {Found}
 */
function find(host, name) {
  try {
    return native.find(host.session, name);
  } catch (error) {
    const refuse = () => {
      throw error;
    };
    return { value: Object.assign(refuse, { async: async () => refuse() }) };
  }
}

/**
 * @param {Host} host
 * @param {string} name
 * @param {Found} [found]
 * @returns {PropertyDescriptor}
 */
function accessor(host, name, found) {
  let value = found?.value;
  const variable = () => {
    ({ value } = found ??= find(host, name));
    return found.variable && expectPointer(found.variable).external;
  };
  const read = () => {
    const external = variable();
    return external ? native.get(host.session, external) : value;
  };
  return {
    get: () => value ?? read(),
    set(contents) {
      const external = variable();
      if (!external) throw new TypeError(`${inspect(name)} is not a variable of the guest's`);
      native.write(host.session, external, undefined, contents);
      host.sweep();
    },
  };
}

/** @param {Record<string, unknown>} library */
function describe(library) {
  const host = hostOf(library);
  const entry = (/** @type {string} */ name) => {
    const { value, variable } = find(host, name);
    return [name, value ?? variable];
  };
  return Object.defineProperty(Object.fromEntries(Object.keys(library).map(entry)), Symbol.toStringTag, { value: "Library" });
}

module.exports = { createLibrary, hostOf };
