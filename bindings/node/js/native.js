// Loads the addon. Its functions are listed in src/lib.rs, and nothing outside this folder calls them.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** @typedef {{ readonly opaque: unique symbol }} External Something of the addon's. */

// The addon finds the compiler from its own path, so a link to it must be followed.
const addon = { exports: {} };
process.dlopen(addon, fs.realpathSync(path.join(__dirname, "..", "stockade.node")));

/** @type {Record<string, (sessionOrHost: object, ...rest: unknown[]) => any>} */
const native = addon.exports;

module.exports = { native };
