"use strict";
// Checks that lldb shows the values of `values.json` for native -O0 builds. The tests hold Stockade to the same.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { test } = require("node:test");
const { ROOT, lineOf, program, scratch } = require("./client.js");
const expectations = require("./values.json");

/** @param {string} name */
const llvm = (name) => path.join(ROOT, "target/lib/stockade/llvm/bin", name);

/** @type {Record<string, string[]>} */
const COMPILERS = {
  "values.c": [llvm("clang"), "-O0"],
  "values.cpp": [llvm("clang++"), "-O0", "-fstandalone-debug", "-stdlib=libc++", "-static-libstdc++", "-l:libc++abi.a"],
  "values.rs": ["rustc", "--edition=2024"],
};

for (const [name, rows] of Object.entries(expectations)) {
  test(name, (t) => {
    const [[compiler, ...flags], executable] = [COMPILERS[name], path.join(scratch(t), "native")];
    execFileSync(compiler, [program(name), ...flags, "-g", "-o", executable]);
    const commands = [
      "settings set target.disable-aslr false",
      `breakpoint set --file ${name} --line ${lineOf(name, "stop")}`,
      "run",
      ...rows.map(([expression]) => `frame variable ${expression}`),
    ];
    const words = ["--batch", "--no-lldbinit", ...commands.flatMap((command) => ["-o", command]), executable];
    const answers = execFileSync(llvm("lldb"), words, { encoding: "utf8" }).split("(lldb) frame variable ").slice(1);
    const shown = answers.map((answer) => / = (.*)/.exec(answer)?.[1]);
    // lldb shows a character without its number.
    assert.deepEqual(shown, rows.map(([, value]) => value.replace(/^\d+ (?=')/, "")));
  });
}
