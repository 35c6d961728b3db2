// Generates the quick form of a call, whose other half is src/flat.rs.
//
// The code takes only arguments that plainly fit. It leaves all others to the general way, which alone
// decides what else converts and words the errors. Of the guest's text, only member names get into the code,
// and only as string literals.
"use strict";

const { native } = require("./native.js");
const { partsOfPointer } = require("./pointer.js");

/**
 * @typedef {object} SharedMemory The buffer, offsets in it, and the modes of a pointer.
 * @property {ArrayBuffer} buffer
 * @property {number} modes
 * @property {number} blocks
 * @property {number} blockSize
 * @property {number} callbacks
 * @property {number} isAddress
 * @property {number} isArray
 * @property {number} isString
 * @property {number} isCallback
 * @property {object} [views]
 */
/** @typedef {{ kind: "number", offset: number, type: keyof typeof NUMBERS }} NumberShape */
/** @typedef {{ kind: "record", members: [string, NumberShape | RecordShape][] }} RecordShape */
/**
 * @typedef {{ kind: "pointer", offset: number, target: number, size: number, isConst: boolean, isNullable: boolean,
 *   isText: boolean, isFunction: boolean, arrays: string[], record?: RecordShape }} PointerShape
 */
/** @typedef {NumberShape | RecordShape | PointerShape} Shape */
/** @typedef {{ property: string, variable: string, loaded: string }} Leaf The code for one number in a struct. */

/** Past this many characters, the engine's own encoder wins despite the call. */
const MAX_SHORT_STRING = 32;
const MAX_FLOAT32 = 3.4028234663852886e38;

/** For each type: its size, and the test that `$` fits. */
const NUMBERS = /** @type {const} */ ({
  void: [1, ""],
  bool: [1, 'typeof $ === "boolean"'],
  i8: [1, 'typeof $ === "number" && $ << 24 >> 24 === $'],
  u8: [1, 'typeof $ === "number" && ($ & 0xff) === $'],
  i16: [2, 'typeof $ === "number" && $ << 16 >> 16 === $'],
  u16: [2, 'typeof $ === "number" && ($ & 0xffff) === $'],
  i32: [4, 'typeof $ === "number" && ($ | 0) === $'],
  u32: [4, 'typeof $ === "number" && $ >>> 0 === $'],
  i64: [8, 'typeof $ === "bigint" ? BigInt.asIntN(64, $) === $ : Number.isSafeInteger($)'],
  u64: [8, 'typeof $ === "bigint" ? BigInt.asUintN(64, $) === $ : Number.isSafeInteger($) && $ >= 0'],
  f32: [4, `typeof $ === "number" && Math.abs($) <= ${MAX_FLOAT32}`],
  f64: [8, 'typeof $ === "number"'],
});

let generatedFunctions = 0;

/**
 * `undefined` if the function has no quick form.
 * @param {import("./host.js").Host} host
 * @param {import("./native.js").External} callable
 * @param {(...values: unknown[]) => unknown} general
 * @returns {Function | undefined}
 */
function flatten(host, callable, general) {
  /** @type {{ parameters: Shape[], result: Shape, enter: Function } | undefined} */
  const flat = native.flatten(host.session, callable);
  if (!flat) return undefined;
  const views = (host.sharedMemory.views ??= viewsOf(host.sharedMemory.buffer));
  const scope = { ...views, enter: flat.enter, general, kept: host.kept, partsOfPointer };
  // The engine shares what it learns among functions of equal text, and would then inline nothing.
  const source = `"use strict"; // ${generatedFunctions++}\n${new Generator(host.sharedMemory).function(flat)}`;
  try {
    return new Function(...Object.keys(scope), source)(...Object.values(scope));
  } catch (error) {
    // Node was started with --disallow-code-generation-from-strings.
    if (error instanceof EvalError) return undefined;
    throw error;
  }
}

/** @param {ArrayBuffer} buffer */
function viewsOf(buffer) {
  return {
    i8: new Int8Array(buffer),
    u8: new Uint8Array(buffer),
    i16: new Int16Array(buffer),
    u16: new Uint16Array(buffer),
    i32: new Int32Array(buffer),
    u32: new Uint32Array(buffer),
    i64: new BigInt64Array(buffer),
    u64: new BigUint64Array(buffer),
    f32: new Float32Array(buffer),
    f64: new Float64Array(buffer),
  };
}

class Generator {
  #memory;
  #variables = 0;
  /** All reading comes before any store, because a getter could call the library. @type {string[]} */
  #reads = [];
  /** @type {string[]} */
  #pointers = [];

  /** @param {SharedMemory} memory */
  constructor(memory) {
    this.#memory = memory;
  }

  /** @param {{ parameters: Shape[], result: Shape }} signature */
  function({ parameters, result }) {
    const names = parameters.map((_, position) => `a${position}`);
    const passed = parameters.map((shape, position) =>
      shape.kind === "pointer" ? this.#pointer(shape, names[position]) : this.#value(shape, names[position], 0, true),
    );
    return `return function (${names}) {
      quick: {
        if (arguments.length !== ${names.length} || i32[${this.#memory.callbacks / 4}] !== 0) break quick;
        ${this.#reads.join("\n")}
        ${passed.map(({ store }) => store).join("\n")}
        const returned = enter(${this.#pointers});
        if (returned === false) break quick;
        const result = ${result.kind === "pointer" ? "returned" : load(result, 0)};
        ${passed.map(({ after }) => after ?? "").join("\n")}
        ${passed.map(({ update }) => update ?? "").join("\n")}
        return result;
      }
      return general(...arguments);
    };`;
  }

  /**
   * Checks the variable `name`, and returns the code that stores it.
   * @param {NumberShape | RecordShape} shape
   * @param {string} name
   * @param {number} start
   * @param {boolean} isWhole
   * @returns {{ store: string, after?: string, update?: string, leaves: Leaf[] }}
   */
  #value(shape, name, start, isWhole) {
    if (shape.kind === "number") {
      this.#reads.push(`if (!(${NUMBERS[shape.type][1].replaceAll("$", name)})) break quick;`);
      return { store: store(shape, name, start, isWhole), leaves: [] };
    }
    // A list gives the members by position, and may have properties of their names too.
    const mayBeList = shape.members.every(([member]) => member in Array.prototype || member in Uint8Array.prototype);
    const isList = mayBeList ? ` || Array.isArray(${name}) || ArrayBuffer.isView(${name})` : "";
    this.#reads.push(`if (typeof ${name} !== "object" || ${name} === null${isList}) break quick;`);
    const members = shape.members.map(([member, inner]) => {
      const [variable, property] = [`v${this.#variables++}`, `${name}[${JSON.stringify(member)}]`];
      this.#reads.push(`var ${variable} = ${property};`);
      const { store, leaves } = this.#value(inner, variable, start, false);
      if (inner.kind === "number") leaves.push({ property, variable, loaded: load(inner, start) });
      return { store, leaves };
    });
    return { store: members.map(({ store }) => store).join("\n"), leaves: members.flatMap(({ leaves }) => leaves) };
  }

  /**
   * @param {PointerShape} shape
   * @param {string} name
   * @returns {{ store: string, after?: string, update?: string }}
   */
  #pointer(shape, name) {
    const { modes, blocks, blockSize, isAddress, isArray, isString, isCallback } = this.#memory;
    const index = this.#pointers.push(name) - 1;
    const [mode, block, word] = [`i32[${modes / 4 + index}]`, blocks + index * blockSize, shape.offset / 8];
    const cases = [];
    let [after, update] = ["", ""];
    if (shape.isText) {
      cases.push(`if (typeof ${name} === "string") {
        let length = ${name}.length <= ${MAX_SHORT_STRING} ? ${name}.length : ${isString};
        for (let index = 0; index < length; index++) {
          const code = ${name}.charCodeAt(index);
          if (code > 0 && code < 0x80) u8[${block} + index] = code;
          else length = ${isString};
        }
        ${mode} = length;
      }`);
    }
    if (shape.arrays.length > 0) {
      cases.push(`if (${shape.arrays.map((array) => `${name} instanceof ${array}`).join(" || ")}) ${mode} = ${isArray};`);
    }
    if (shape.isFunction) {
      this.#reads.push(`const number_${name} = kept.get(${name});`);
      cases.push(`if (number_${name} !== undefined) {
        ${store({ kind: "number", offset: shape.offset, type: "u64" }, `number_${name}`, 0, true)}
        ${mode} = ${isCallback};
      }`);
    }
    if (shape.record) {
      const isRecord = `is_${name}`;
      this.#reads.push(`const ${isRecord} = ${name} !== null && !partsOfPointer(${name});`, `if (${isRecord}) {`);
      const { store, leaves } = this.#value(shape.record, name, block, false);
      this.#reads.push("}");
      const zeros = Array.from({ length: Math.ceil(shape.size / 8) }, (_, part) => `f64[${block / 8 + part}] = 0;`);
      // Only what the guest changed goes back. All is loaded first, because a setter could call the library.
      const written = shape.isConst ? [] : leaves;
      const olds = written.map(({ variable, loaded }) => `var old_${variable} = ${loaded};`);
      cases.push(`if (${isRecord}) { ${[...zeros, store, ...olds].join("\n")} ${mode} = ${shape.size}; }`);
      after = written.map(({ variable, loaded }) => `const new_${variable} = ${loaded};`).join("\n");
      const assign = (/** @type {Leaf} */ { property, variable }) =>
        `if (${isRecord} && !Object.is(new_${variable}, old_${variable})) ${property} = new_${variable};`;
      update = written.map(assign).join("\n");
    }
    if (shape.isNullable) cases.push(`if (${name} === null) { f64[${word}] = 0; ${mode} = ${isAddress}; }`);
    cases.push(`if (partsOfPointer(${name})?.target === ${shape.target}) {
      u64[${word}] = partsOfPointer(${name}).address;
      ${mode} = ${isAddress};
    }`);
    return { store: `${cases.join(" else ")} else break quick;`, after, update };
  }
}

/**
 * @param {NumberShape} shape
 * @param {string} value
 * @param {number} start
 * @param {boolean} isWhole Whether it has a register to itself.
 */
function store({ type, offset }, value, start, isWhole) {
  const [at, [size]] = [start + offset, NUMBERS[type]];
  if (type === "i64" || type === "u64") {
    const halves = `i32[${at / 4}] = ${value}, i32[${at / 4 + 1}] = Math.floor(${value} / 2 ** 32)`;
    return `if (typeof ${value} === "bigint") ${type}[${at / 8}] = ${value}; else ${halves};`;
  }
  const number = type === "bool" ? `${value} ? 1 : 0` : value;
  return isWhole && size < 4 ? `i32[${at / 4}] = ${number};` : `${type === "bool" ? "u8" : type}[${at / size}] = ${number};`;
}

/**
 * @param {NumberShape | RecordShape} shape
 * @param {number} start
 * @returns {string}
 */
function load(shape, start) {
  if (shape.kind === "record") {
    return `{ ${shape.members.map(([name, member]) => `${JSON.stringify(name)}: ${load(member, start)}`)} }`;
  }
  const { type, offset } = shape;
  if (type === "void") return "undefined";
  return type === "bool" ? `u8[${start + offset}] !== 0` : `${type}[${(start + offset) / NUMBERS[type][0]}]`;
}

module.exports = { flatten };
