// The profiler. stockade.d.ts documents it.
"use strict";

const { inspect } = require("node:util");
const { exception } = require("./errors.js");
const { native } = require("./native.js");
const { amount, path } = require("./options.js");

/** What the addon needs of a host, to throw. */
const host = { exception };

/** It runs until it is stopped, whoever still has it. @type {Set<object>} */
const running = new Set();

/** @type {typeof import("../stockade.js").profile} */
const profile = ({ rate } = {}) => {
  const profiler = native.startProfiler(host, rate === undefined ? undefined : amount(rate, "the rate"));
  running.add(profiler);
  const take = (/** @type {string} */ how) => {
    const [taken, crossings, text] = native.takeProfile(host, profiler, how);
    const save = (/** @type {string | URL} */ file) => native.saveProfile(host, taken, path(file, "the file"));
    return { crossings, save, toString: () => text, [inspect.custom]: () => text };
  };
  return {
    snapshot: () => take("snapshot"),
    reset: () => take("reset"),
    stop() {
      running.delete(profiler);
      return take("stop");
    },
  };
};

module.exports = { profile };
