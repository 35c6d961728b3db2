"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** The `stockade` command, which the build leaves beside the addon. */
const command = path.join(fs.realpathSync(path.join(__dirname, "../stockade.node")), "../stockade");

/** @param {string} name */
const guest = (name) => path.join(__dirname, "guests", name);

/** A source file's contents, which `load` tells from a path by their type. @param {string} text */
const source = (text) => Buffer.from(text);

/**
 * Runs a script in a process of its own, where `guest` is defined.
 * @param {string} script
 * @param {string[]} flags
 * @param {Record<string, string>} variables
 */
function inNewProcess(script, flags = [], variables = {}) {
  const prelude = 'const { guest } = require("./test/support.js");';
  const options = { cwd: path.dirname(__dirname), env: { ...process.env, ...variables }, timeout: 60_000 };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, "-e", prelude + script], options);
  return { status, stdout: String(stdout), stderr: String(stderr) };
}

module.exports = { command, guest, source, inNewProcess };
