// Checks what `load` was given, and brings it into the one form that the addon reads.
"use strict";

const { fileURLToPath } = require("node:url");
const { inspect } = require("node:util");

/** @typedef {(value: any, name: string) => unknown} Rule Returns the value's plain form, or throws. */

/** @type {(what: string, test: (value: any) => boolean) => Rule} */
const expecting = (what, test) => (value, name) => {
  if (!test(value)) throw new TypeError(`${name} must be ${what}, not ${inspect(value, { depth: 0 })}`);
  return value;
};
const text = expecting("a string", (value) => typeof value === "string");
const flag = expecting("true or false", (value) => typeof value === "boolean");
const amount = expecting("a number that is not negative", (value) => Number.isFinite(value) && value >= 0);
const callback = expecting("a function", (value) => typeof value === "function");
const plainObject = expecting("an object", (value) => typeof value === "object" && value !== null && !(Symbol.iterator in value));
const macro = expecting("a string, a number or a boolean", (value) => /string|number|bigint|boolean/.test(typeof value));
const stringOrBytes = expecting("a string or a Uint8Array", (value) => typeof value === "string" || value instanceof Uint8Array);

/** @type {Rule} */
const path = (value, name) => (value instanceof URL ? fileURLToPath(value) : text(value, name));
/** @type {Rule} */
const bytes = (value, name) => (typeof stringOrBytes(value, name) === "string" ? Buffer.from(value) : value);
/** @type {(...choices: unknown[]) => Rule} */
const oneOf = (...choices) => expecting(`one of ${choices.map((it) => inspect(it)).join(", ")}`, (it) => choices.includes(it));
/** @type {(rule: Rule) => (value: any, name: string) => any[]} */
const listOf = (rule) => (value, name) => [value].flat().map((element) => rule(element, name));
/** @type {(rule: Rule) => Rule} */
const tableOf = (rule) => (value, name) => {
  const entries = Object.entries(/** @type {object} */ (plainObject(value, name))).filter(([, it]) => it !== undefined);
  return Object.fromEntries(entries.map(([key, element]) => [key, rule(element, `${name}[${inspect(key)}]`)]));
};

/** @type {Record<keyof import("../stockade.js").Options, Rule>} */
const RULES = {
  flags: (value, name) => listOf(text)(typeof value === "string" ? (value.match(/\S+/g) ?? []) : value, name),
  include: listOf(path),
  define: tableOf(macro),
  libraries: listOf(text),
  libraryDirs: listOf(path),
  exports: listOf(text),
  optimise: oneOf(0, 1, 2, 3),
  cpu: text,
  language: oneOf("c", "c++", "rust", "llvm"),
  debug: flag,
  checked: flag,
  leaks: flag,
  measurement: text,
  imports: tableOf(callback),
  packed: tableOf(callback),
  dirs: listOf(path),
  readOnlyDirs: listOf(path),
  files: tableOf(bytes),
  env: tableOf(text),
  net: listOf(text),
  allowNative: listOf(text),
  maxMemory: amount,
  timeout: amount,
  stdin: bytes,
  stdout: oneOf("inherit", "ignore", "capture"),
  stderr: oneOf("inherit", "ignore", "capture"),
};

/**
 * @param {unknown[]} values Inputs or lists of them, and perhaps the options last.
 * @returns {[(string | Uint8Array)[], object]}
 */
function checkLoad(values) {
  const last = values.at(-1);
  const isInput = typeof last === "string" || last instanceof URL || last instanceof Uint8Array || Array.isArray(last);
  const given = isInput ? {} : (values.pop() ?? {});
  const inputs = listOf((input, name) => (input instanceof Uint8Array ? input : path(input, name)))(values.flat(), "an input");
  if (inputs.length === 0) throw new TypeError("load needs a file: source, bitcode or an image");

  // With no prototype, nothing that was put on Object.prototype can become a grant.
  const options = Object.create(null);
  for (const [name, value] of Object.entries(/** @type {object} */ (plainObject(given, "the options")))) {
    if (!Object.hasOwn(RULES, name)) {
      throw new TypeError(`there is no option ${inspect(name)}; there are ${Object.keys(RULES).join(", ")}`);
    }
    if (value !== undefined) options[name] = Reflect.get(RULES, name)(value, name);
  }
  options.flags = [
    ...(options.include ?? []).map((/** @type {string} */ folder) => `-I${folder}`),
    ...Object.entries(options.define ?? {}).map(([name, it]) => `-D${name}=${typeof it === "boolean" ? Number(it) : it}`),
    ...(options.flags ?? []),
  ];
  return [inputs, options];
}

module.exports = { checkLoad, text, path, amount };
