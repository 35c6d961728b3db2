import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import everything, * as stockade from "stockade";
import { command, guest, inNewProcess, source } from "./support.js";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade é "));
after(() => fs.rmSync(folder, { recursive: true }));

/** @param {stockade.Options} options */
const loadWorld = (options) => stockade.load(guest("world.c"), { imports: { tick: (x) => x + 1 }, stderr: "ignore", ...options });

test("`import` gives what `require` does, and the types declare just that", () => {
  const types = fs.readFileSync(new URL("../stockade.d.ts", import.meta.url), "utf8");
  const declared = new Set([...types.matchAll(/^export (?:function|class) (\w+)/gm)].map(([, name]) => name));
  assert.deepEqual(Object.keys(everything).sort(), [...declared].sort());
  for (const name of declared) assert.equal(Reflect.get(stockade, name), Reflect.get(everything, name));
});

test("an interface gives a library exact types", async () => {
  /** @type {stockade.Library<{ add(a: number, b: number): number }>} */
  const lib = stockade.load(new URL("guests/control.c", import.meta.url));
  assert.equal((await lib.add.async(1, 2, { signal: new AbortController().signal })).toFixed(), "3");
  // @ts-expect-error The compiler refuses it too.
  assert.throws(() => lib.add(1, null), TypeError);
});

test("source, bitcode and images load, alone and together", () => {
  const [bitcode, image] = [path.join(folder, "control.o"), path.join(folder, "control.stk")];
  execFileSync(command, ["cc", "-g", "-O2", "-c", guest("control.c"), "-o", bitcode]);
  execFileSync(command, ["build", "--library", guest("control.c"), "-o", image]);
  for (const input of [image, fs.readFileSync(image)]) assert.equal(stockade.load(input).add(1, 2), 3);
  const lib = stockade.load(bitcode, source("int add(int, int); int four(void) { return add(2, 2); }"), { exports: "four" });
  assert.deepEqual([lib.four(), Object.keys(lib)], [4, ["four"]]);
  assert.throws(() => stockade.load(image, { measurement: "0".repeat(64) }), stockade.LoadError);
});

test("C++ functions go by their names, and an exception is a trap", () => {
  const cxx = "namespace geo { int area(int a) { return a * a; } int area(int a, int b) { return a * b; } void fail() { throw 1; } }";
  const lib = stockade.load(source(cxx), { language: "c++", stderr: "ignore" });
  assert.equal(lib["geo::area(int, int)"](2, 3), 6);
  assert.throws(() => lib["geo::area"](2), /overloaded/);
  assert.throws(() => lib["geo::fail"](), stockade.Trap);
});

test("a name that is code in JavaScript stays a name", () => {
  const name = '"+process.exit(9)+`${\\';
  const module = `
    define i32 @first(i32 %x) !dbg !3 { ret i32 %x }
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, retainedTypes: !{!5})
    !1 = !DIFile(filename: "odd.c", directory: "/")
    !2 = !{i32 2, !"Debug Info Version", i32 3}
    !3 = distinct !DISubprogram(name: "first", file: !1, type: !4, unit: !0, spFlags: DISPFlagDefinition, retainedNodes: !{!7})
    !4 = !DISubroutineType(types: !{!5, !5})
    !5 = !DICompositeType(tag: DW_TAG_structure_type, name: "odd", size: 32, elements: !{!6})
    !6 = !DIDerivedType(tag: DW_TAG_member, name: "\\22+process.exit(9)+\`\${\\5C", baseType: !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed), size: 32)
    !7 = !DILocalVariable(name: "x", arg: 1, scope: !3, type: !5)`;
  const located = module.replace("ret i32 %x", "ret i32 %x, !dbg !DILocation(line: 1, scope: !3)");
  assert.deepEqual(stockade.load(source(located), { language: "llvm" }).first({ [name]: 5 }), { [name]: 5 });
});

test("packed functions go both ways", () => {
  const lib = stockade.load(guest("packed.cpp"), { packed: { shout: (text) => text.toUpperCase() } });
  assert.deepEqual(stockade.packedNames(lib), ["greet"]);
  assert.equal(stockade.packed(lib, "greet")?.("you"), "HELLO, YOU");
  assert.equal(stockade.packed(lib, "missing"), undefined);
});

test("imports serve constructors too, and a missing one is named", () => {
  assert.equal(loadWorld({ define: { FACTOR: 10 } }).ticks(1), 21);
  assert.throws(() => loadWorld({ imports: {} }), /`tick`/);
  assert.throws(() => loadWorld({ imports: { tick: () => assert.fail(new URIError()) } }), URIError);
});

test("the guest gets only what it is granted", () => {
  const note = path.join(folder, "note");
  fs.writeFileSync(note, "a");
  const bare = loadWorld({});
  assert.deepEqual([bare.first_byte(note), bare.variable("PATH"), bare.can_allocate(64 << 20)], [-1, null, 1]);
  const lib = loadWorld({ readOnlyDirs: folder, files: { "/in": "b" }, env: { NAME: "value" }, maxMemory: 32 << 20 });
  assert.deepEqual([lib.first_byte(note), lib.first_byte("/in"), lib.variable("NAME")], [97, 98, "value"]);
  assert.equal(lib.can_allocate(64 << 20), 0);
  assert.equal(loadWorld({ dirs: [`${folder}::/data`] }).first_byte("/data/note"), 97);
});

test("streams are captured, and closing runs the destructors once", () => {
  const lib = loadWorld({ stdin: "hello", stdout: "capture", stderr: "capture" });
  lib.echo();
  stockade.close(lib);
  stockade.close(lib);
  assert.deepEqual(stockade.takeOutput(lib), { stdout: Buffer.from("hello"), stderr: Buffer.from("closed") });
  assert.throws(() => lib.ticks(1), { name: "Stopped", message: /closed/ });
});

test("mistakes in loading say what is wrong", () => {
  assert.throws(() => stockade.load("missing.c"), { name: "CompileError", message: /missing\.c/ });
  assert.throws(() => stockade.load(source("int f( {")), stockade.CompileError);
  assert.throws(() => stockade.load(), /needs a file/);
  assert.throws(() => loadWorld({ dirs: path.join(folder, "missing") }), stockade.GrantError);
  assert.throws(() => loadWorld({ timeout: -1 }), /timeout must be a number/);
  // @ts-expect-error It is misspelt.
  assert.throws(() => loadWorld({ timeOut: 1 }), /no option 'timeOut'/);
  assert.throws(() => stockade.reset({}), /expected a library/);
});

test("calls work where code may not be generated", () => {
  const script = 'console.log(require("stockade").load(guest("control.c")).add(1, 2))';
  assert.equal(inNewProcess(script, ["--disallow-code-generation-from-strings"]).stdout, "3\n");
});
