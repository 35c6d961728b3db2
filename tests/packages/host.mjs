// A program that uses the installed npm package.

import { load, Trap } from "stockade";

const lib = load("geometry.c");
const triple = (/** @type {number} */ x) => x * 3;
console.log(`${lib.scale({ x: 2, y: 1.5 }, 2).x} ${lib.twice(triple, 2)}`);
try {
  lib.parse(null);
} catch (error) {
  console.log(error instanceof Trap && error.message.includes("parse") ? "trapped" : error);
}
