"use strict";
// VS Code's own test client, connected to `stockade dap`, with shorthands for the tests.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

/** @typedef {import("@vscode/debugprotocol").DebugProtocol.Variable} Variable */
/** @typedef {import("@vscode/debugprotocol").DebugProtocol.SourceBreakpoint} SourceBreakpoint */
/** @typedef {import("@vscode/debugprotocol").DebugProtocol.StoppedEvent["body"]} Stop */
/** @typedef {import("node:test").TestContext} TestContext */

const ROOT = path.resolve(__dirname, "../..");
const STOCKADE = process.env.STOCKADE ?? path.join(ROOT, "target/release/stockade");

/** @type {Set<string>} Each message so far, as a declaration with its type in the protocol. */
const transcript = new Set();

/** @param {string} name */
const program = (name) => path.join(__dirname, "programs", name);

/** The line of a program that ends in `// [mark]`. @param {string} name @param {string} mark */
function lineOf(name, mark) {
  const lines = fs.readFileSync(program(name), "utf8").split("\n");
  const line = lines.findIndex((text) => text.endsWith(`// [${mark}]`)) + 1;
  assert.notEqual(line, 0, `${name} has no mark ${mark}`);
  return line;
}

/** A folder that goes when the test ends. @param {TestContext} test */
function scratch(test) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "stockade tést "));
  test.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** Has TypeScript check every message against the declarations that are generated from the protocol's schema. */
function checkTranscript() {
  assert.ok(transcript.size > 0);
  const folder = fs.mkdtempSync(path.join(ROOT, "target", "transcript-"));
  const lines = ['import type { DebugProtocol } from "@vscode/debugprotocol";', ...transcript];
  fs.writeFileSync(path.join(folder, "messages.ts"), lines.join("\n"));
  const options = { strict: true, noEmit: true, skipLibCheck: true, module: "node16", types: [] };
  fs.writeFileSync(path.join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions: options }));
  try {
    execFileSync(path.join(ROOT, "node_modules/.bin/tsc"), ["--project", folder], { stdio: "inherit" });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

class Client extends DebugClient {
  output = { stdout: "", stderr: "", console: "" };
  /** The thread that stopped last. */
  thread = 1;
  /** The program's name, for marks. */
  name = "";
  #count = 0;

  /** @param {TestContext} test */
  static async start(test) {
    const client = new Client(STOCKADE, "dap", "stockade", undefined, true);
    client.defaultTimeout = 120_000;
    // The client has no public way to see every message.
    const internals = /** @type {any} */ (client);
    const dispatch = internals.dispatch.bind(client);
    internals.dispatch = (/** @type {string} */ text) => (client.#record(JSON.parse(text)), dispatch(text));
    await client.start();
    test.after(() => internals.stopAdapter());
    await client.initializeRequest();
    return client;
  }

  /**
   * Launches a program, which runs once the test calls `begin`.
   * @param {TestContext} test @param {string} name @param {object} [settings]
   */
  static async launch(test, name, settings = {}) {
    const client = await Client.start(test);
    await client.open("launch", name, { program: program(name), ...settings });
    return client;
  }

  /**
   * Runs a program to a marked line.
   * @param {TestContext} test @param {string} name @param {string} mark @param {object} [settings]
   */
  static async at(test, name, mark, settings) {
    const client = await Client.launch(test, name, settings);
    await client.breakAt({ [mark]: {} });
    await client.begin("breakpoint", mark);
    return client;
  }

  /** @param {"launch" | "attach"} request @param {string} name @param {object} settings */
  async open(request, name, settings) {
    this.name = name;
    await Promise.all([this.next("initialized"), this.customRequest(request, settings)]);
  }

  /** Unlike `waitForEvent`, this leaves no timer behind. @param {string} event @returns {Promise<any>} */
  next(event) {
    return new Promise((resolve) => this.once(event, (message) => resolve(message.body)));
  }

  /** Replaces the breakpoints. @param {Record<string, Partial<SourceBreakpoint>>} marks @param {string} [file] */
  async breakAt(marks, file = program(this.name)) {
    const breakpoints = Object.entries(marks).map(([mark, rule]) => ({ line: lineOf(this.name, mark), ...rule }));
    return (await this.setBreakpointsRequest({ source: { path: file }, breakpoints })).body.breakpoints;
  }

  /** @param {string} reason @param {string} [mark] */
  begin(reason, mark) {
    return this.go("configurationDone", reason, mark);
  }

  /**
   * Sends a request, and expects a stop with this reason, perhaps at a marked line of the user's code.
   * @param {string} command @param {string} reason @param {string} [mark] @returns {Promise<Stop>}
   */
  async go(command, reason, mark) {
    const ending = this.next("terminated").then(() => ({ reason: "the end" }));
    const stopping = Promise.race([this.next("stopped"), ending]);
    await this.customRequest(command, command === "configurationDone" ? {} : { threadId: this.thread });
    const stop = await stopping;
    this.removeAllListeners("terminated");
    assert.equal(stop.reason, reason);
    this.thread = stop.threadId;
    if (mark) assert.equal((await this.frame()).line, lineOf(this.name, mark), mark);
    return stop;
  }

  /** Expects no further stop, and returns the exit status. */
  async finish(command = "continue") {
    const stopping = this.next("stopped").then((stop) => assert.fail(`stopped: ${stop.reason}`));
    const ending = Promise.race([Promise.all([this.next("exited"), this.next("terminated")]), stopping]);
    await this.customRequest(command, { threadId: this.thread });
    return (await ending)[0].exitCode;
  }

  async frames(threadId = this.thread) {
    return (await this.stackTraceRequest({ threadId })).body.stackFrames;
  }

  /** One of the user's own frames. */
  async frame(depth = 0, threadId = this.thread) {
    return (await this.frames(threadId)).filter((frame) => frame.presentationHint !== "subtle")[depth];
  }

  async scope(name = "Locals", depth = 0, threadId = this.thread) {
    const { scopes } = (await this.scopesRequest({ frameId: (await this.frame(depth, threadId)).id })).body;
    return scopes.find((scope) => scope.name === name) ?? assert.fail(`no scope ${name}`);
  }

  /** @param {{variablesReference: number}} parent @returns {Promise<Record<string, Variable>>} */
  async children({ variablesReference }, options = {}) {
    const { variables } = (await this.variablesRequest({ variablesReference, ...options })).body;
    return Object.fromEntries(variables.map((variable) => [variable.name, variable]));
  }

  /** @param {{variablesReference: number}} parent */
  async values(parent, options = {}) {
    const children = Object.values(await this.children(parent, options));
    return Object.fromEntries(children.map(({ name, value }) => [name, value]));
  }

  /** @param {string} expression */
  async value(expression, depth = 0) {
    return (await this.evaluateRequest({ expression, frameId: (await this.frame(depth)).id })).body.result;
  }

  /** @param {any} message */
  #record(message) {
    assert.equal(message.seq, ++this.#count);
    const word = message.event ?? (message.success ? message.command : "error");
    const type = word[0].toUpperCase() + word.slice(1) + (message.event ? "Event" : "Response");
    transcript.add(`(${JSON.stringify(message)}) satisfies DebugProtocol.${type};`);
    if (message.event === "output") {
      this.output[/** @type {"stdout"} */ (message.body.category)] += message.body.output;
    }
  }
}

module.exports = { Client, ROOT, STOCKADE, checkTranscript, lineOf, program, scratch };
