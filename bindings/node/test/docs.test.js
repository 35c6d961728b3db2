// Runs the examples of docs/node.md. Each must print what its "prints:" comments say.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");

test("the manual's examples print what it says", (context) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade-"));
  context.after(() => fs.rmSync(folder, { recursive: true }));
  fs.mkdirSync(path.join(folder, "node_modules"));
  fs.symlinkSync(path.dirname(__dirname), path.join(folder, "node_modules/stockade"));

  const manual = fs.readFileSync(path.join(__dirname, "../../../docs/node.md"), "utf8");
  const blocks = [...manual.matchAll(/^```(\w+)(?: file=(.*))?\n([^]*?)^```$/gm)];
  for (const [, , name, text] of blocks) if (name) fs.writeFileSync(path.join(folder, name), text);
  const examples = blocks.filter(([, language]) => language === "js").map(([, , , text]) => text);
  assert.notEqual(examples.length, 0);
  for (const example of examples) {
    const type = `--input-type=${example.startsWith("import") ? "module" : "commonjs"}`;
    const printed = execFileSync(process.execPath, [type], { cwd: folder, input: example, encoding: "utf8" });
    assert.equal(printed, [...example.matchAll(/\/\/ prints: (.*\n)/g)].map(([, line]) => line).join(""));
  }
});
