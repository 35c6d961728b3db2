// The exceptions. stockade.d.ts says what each means.
"use strict";

class StockadeError extends Error {}
class CompileError extends StockadeError {}
class LoadError extends StockadeError {}
class GrantError extends StockadeError {}
class GuestMemoryError extends StockadeError {}
class Exited extends StockadeError {}
class Stopped extends StockadeError {}
class Trap extends StockadeError {}
class Timeout extends Trap {}

const errors = {
  StockadeError,
  CompileError,
  LoadError,
  GrantError,
  GuestMemoryError,
  Exited,
  Stopped,
  Trap,
  Timeout,
};

for (const [name, { prototype }] of Object.entries(errors)) {
  Object.defineProperty(prototype, "name", { value: name, writable: true, configurable: true });
}

const CLASSES = { ...errors, TypeError, RangeError };

/**
 * @param {keyof typeof CLASSES} kind
 * @param {string} message
 * @param {{ report?: object, reportText?: string }} details
 * @param {Function} [maker] The stack starts at its caller.
 */
function exception(kind, message, { report, reportText, ...details }, maker = exception) {
  const error = Object.assign(new CLASSES[kind](message), details);
  Error.captureStackTrace(error, maker);
  if (report) {
    // An uncaught trap then prints the report as text, and not as data.
    Object.defineProperty(error, "report", { value: report });
    error.stack = error.stack?.replace(message, () => `${message}\n${reportText?.trimEnd()}\n`);
  }
  return error;
}

module.exports = { errors, exception };
