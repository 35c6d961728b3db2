"use strict";
// Launching, attaching and ending, and what a client or a guest can do wrong.

const assert = require("node:assert/strict");
const { execFileSync, fork, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { after, test } = require("node:test");
const { Client, ROOT, STOCKADE, checkTranscript, program, scratch } = require("./client.js");

after(checkTranscript);

test("a launch passes arguments, a folder and grants, and nothing else", async (t) => {
  const cwd = scratch(t);
  fs.writeFileSync(path.join(cwd, "notes"), "noted\n");
  const grants = { readOnlyDir: ["."], env: { GREETING: "hello" }, stdin: "notes" };
  for (const [settings, printed] of /** @type {const} */ ([[grants, "hello noted\nnoted\n"], [{}, "unset refused\nnothing\n"]])) {
    const client = await Client.launch(t, "grants.c", { cwd, args: ["--dir", "notes"], ...settings });
    assert.equal(await client.finish("configurationDone"), 0);
    assert.equal(client.output.stdout, printed);
  }
});

test("bitcode and images with debug information are rebuilt, wherever they were made", async (t) => {
  const [folder, clang] = [scratch(t), path.join(ROOT, "target/lib/stockade/llvm/bin/clang")];
  const options = { cwd: path.dirname(program("list.c")) };
  execFileSync(clang, ["-g", "-c", "-emit-llvm", "list.c", "-o", path.join(folder, "plain.bc")], options);
  execFileSync(STOCKADE, ["build", "-g", "-O0", "list.c", "-o", path.join(folder, "plain.stk")], options);
  execFileSync(STOCKADE, ["build", "--debug", "list.c", "-o", path.join(folder, "debug.stk")], options);
  for (const name of ["plain.bc", "plain.stk", "debug.stk"]) {
    const client = await Client.at(t, "list.c", "return", { program: name, cwd: folder });
    assert.equal(await client.value("result"), "25");
    assert.equal((await client.frame()).source?.path, program("list.c"));
  }

  execFileSync(STOCKADE, ["build", "-g", "-O1", "-fno-inline", "list.c", "-o", path.join(folder, "fast.stk")], options);
  const client = await Client.at(t, "list.c", "square", { program: "fast.stk", cwd: folder });
  assert.deepEqual(await client.values(await client.scope()), { n: "5", result: "<optimised out>" });
  await assert.rejects(client.value("n = 1"), /cannot be changed/);

  execFileSync(clang, ["-c", "-emit-llvm", "list.c", "-o", path.join(folder, "bare.bc")], options);
  await assert.rejects(Client.launch(t, "", { program: "bare.bc", cwd: folder }), /no debug information.*-g/);
});

test("a source with Windows line ends is found through a link to its folder", async (t) => {
  const folder = scratch(t);
  fs.mkdirSync(path.join(folder, "real"));
  fs.symlinkSync("real", path.join(folder, "link"));
  const text = fs.readFileSync(program("list.c"), "utf8");
  fs.writeFileSync(path.join(folder, "real/list.c"), `\ufeff${text.replaceAll("\n", "\r\n")}`);
  const client = await Client.launch(t, "list.c", { program: "real/list.c", cwd: folder });
  await client.breakAt({ print: {} }, path.join(folder, "link/list.c"));
  await client.begin("breakpoint", "print");
  assert.equal((await client.frame()).source?.path, path.join(folder, "link/list.c"));
});

test("the guest's output cannot pass for a message", async (t) => {
  const client = await Client.launch(t, "endings.cpp", { args: ["noise"], noDebug: true });
  await client.breakAt({ recover: {} });
  assert.equal(await client.finish("configurationDone"), 0);
  assert.equal(client.output.stdout, "Content-Length: 5\r\n\r\n\ufffd hé\nrecovered 1\n");
});

test("a mistaken request gets an error, and the session goes on", async (t) => {
  const [client, folder] = [await Client.start(t), scratch(t)];
  fs.writeFileSync(path.join(folder, "broken.c"), "int main(void) { return missing; }");
  for (const [command, settings, message] of /** @type {const} */ ([
    ["stackTrace", { threadId: 1 }, /no program/],
    ["launch", {}, /needs a `program`/],
    ["launch", { program: "absent.c" }, /absent\.c/],
    ["launch", { program: "broken.c", cwd: folder }, /undeclared identifier 'missing'/],
    ["launch", { program: program("list.c"), maxMemory: "much" }, /much/],
    ["attach", { socket: path.join(folder, "absent") }, /cannot attach/],
    ["stepBack", {}, /does not support/],
  ])) {
    await assert.rejects(client.customRequest(command, settings), message);
  }
  await client.open("launch", "threads.c", { program: program("threads.c") });
  await client.configurationDoneRequest();
  await assert.rejects(client.nextRequest({ threadId: 1 }), /not stopped/);
  await assert.rejects(client.variablesRequest({ variablesReference: 7 }), /not from the current stop/);
  await client.go("pause", "pause");
  assert.equal(await client.finish("terminate"), 130);
  await client.stop();
});

test("input that is not the protocol ends the adapter with a message", () => {
  const { status, stdout, stderr } = spawnSync(STOCKADE, ["dap"], { input: "break main\n", encoding: "utf8" });
  assert.deepEqual([status, stdout], [125, ""]);
  assert.match(stderr, /Content-Length.*stockade debug/);
});

test("a debugger attaches to one isolate of a host, while another runs on", async (t) => {
  const socket = path.join(scratch(t), "socket");
  const host = fork(path.join(__dirname, "host.js"), [socket]);
  t.after(() => host.kill());
  /** @param {string} order */
  const ask = async (order) => (host.send(order), (await once(host, "message"))[0]);
  assert.equal(await ask("other"), 3);
  assert.equal(fs.statSync(socket).mode & 0o777, 0o600);

  const client = await Client.start(t);
  await client.open("attach", "library.c", { socket });
  await assert.rejects((await Client.start(t)).attachRequest(/** @type {{}} */ ({ socket })), /another debugger/);
  await client.breakAt({ add: {} });
  await client.configurationDoneRequest();
  for (const order of ["call", "reset and call"]) {
    const stop = client.next("stopped");
    host.send(order);
    client.thread = (await stop).threadId;
    assert.deepEqual(await client.values(await client.scope()), { a: "20", b: "1" });
    assert.equal(await client.value("calls"), "1");
    assert.equal(await ask("other"), 3);
    await client.value("b = 5");
    const result = once(host, "message");
    await (order === "call" ? client.continueRequest({ threadId: client.thread }) : client.stop());
    assert.equal((await result)[0], 25);
  }
  assert.equal(await ask("call"), 21);

  const later = await Client.start(t);
  await later.open("attach", "library.c", { socket });
  await later.breakAt({ add: {} });
  const stop = later.next("stopped");
  host.send("call back");
  later.thread = (await stop).threadId;
  assert.deepEqual((await later.frames()).map((frame) => frame.name), ["add", "[host]", "twice"]);
  await Promise.all([once(host, "message"), later.continueRequest({ threadId: later.thread })]);
  await Promise.all([later.next("terminated"), ask("close")]);
  assert.ok(!fs.existsSync(socket));
});
