/// <reference types="node" />

/** A path, or the contents of a file: C, C++, Rust, LLVM IR, bitcode, an archive of bitcode, or an image. */
export type Input = string | URL | Uint8Array;

type Several<T> = T | readonly T[];
type Path = string | URL;
type Stream = "inherit" | "ignore" | "capture";

/** The guest gets no file, variable or address that is not granted here. */
export interface Options {
  /** For clang. One string is split at its spaces. */
  flags?: Several<string>;
  /** Folders of headers. */
  include?: Several<Path>;
  /** Macros. */
  define?: Record<string, string | number | bigint | boolean>;
  /** Names of bitcode archives, as for `-l`. */
  libraries?: Several<string>;
  /** Where those are. */
  libraryDirs?: Several<Path>;
  /** The only symbols to export. */
  exports?: Several<string>;
  /** The default is 2. */
  optimise?: 0 | 1 | 2 | 3;
  /** The processor to compile for, by LLVM's name. The default is this one. */
  cpu?: string;
  /** For sources whose names do not tell. */
  language?: "c" | "c++" | "rust" | "llvm";
  /** Build for {@link listenForDebugger}. */
  debug?: boolean;
  /** Trap at the guest's own memory errors too. */
  checked?: boolean;
  /** Also report unreachable blocks when the library closes. */
  leaks?: boolean;
  /** Refuse any code but that with this measurement. */
  measurement?: string;
  /** The functions that the guest leaves undefined. */
  imports?: Record<string, (...values: any[]) => unknown>;
  /** The packed functions that the guest may look up. */
  packed?: Record<string, (...values: any[]) => unknown>;
  /** Folders to read and write, each `PATH` or `PATH::GUEST_PATH`. */
  dirs?: Several<Path>;
  /** The same, to read. */
  readOnlyDirs?: Several<Path>;
  /** Files that exist only in memory, by their path in the guest. */
  files?: Record<string, string | Uint8Array>;
  /** Environment variables. */
  env?: Record<string, string | undefined>;
  /** Each `ADDRESS[:PORT]` that the guest may use. */
  net?: Several<string>;
  /** Each `LIBRARY:PROTOTYPE` of a native function. It runs outside the sandbox, so you vouch for both. */
  allowNative?: Several<string>;
  /** In bytes. Past it, `malloc` returns null. */
  maxMemory?: number;
  /** In milliseconds, for each call. */
  timeout?: number;
  /** The default is empty. */
  stdin?: string | Uint8Array;
  /** The default is the process's own. {@link takeOutput} returns what was captured. */
  stdout?: Stream;
  /** The same. */
  stderr?: Stream;
}

export interface CallOptions {
  /** Rejects the call with its reason. If the call had begun, the library then needs a {@link reset}. */
  signal?: AbortSignal;
}

export interface GuestFunction<Values extends unknown[] = any[], Result = any> {
  (...values: Values): Result;
  /** Runs on another thread, after the library's earlier asynchronous calls. */
  async(...values: Values | [...Values, CallOptions | AbortSignal | undefined]): Promise<Result>;
}

/** The guest's functions, variables and constants. Give `load` an interface for exact types. */
export type Library<Exports = Record<string, any>> = {
  [Name in keyof Exports]: 0 extends 1 & Exports[Name]
    ? any
    : Exports[Name] extends (...values: infer Values) => infer Result
      ? GuestFunction<Values, Result>
      : Exports[Name];
};

/** An address in the guest. Its properties are the elements and the members of what lies there. */
export class Pointer {
  private constructor();
  [key: string | number]: any;
  /** Only if its length is known. */
  [Symbol.iterator](): Iterator<any>;
}

/** Compiles the inputs if need be, links them, and runs the constructors. */
export function load<Exports = Record<string, any>>(...inputs: Several<Input>[]): Library<Exports>;
export function load<Exports = Record<string, any>>(
  ...inputsAndOptions: [...Several<Input>[], Options | undefined]
): Library<Exports>;

/** Makes the library usable again, as it was at its {@link snapshot}, or else when it was loaded. */
export function reset(library: object): void;
/** Makes the present state the one that {@link reset} returns to. */
export function snapshot(library: object): void;
/** Runs the destructors and frees the guest now, instead of when the library is collected. */
export function close(library: object): void;
/** Changes the limit on each later call. `undefined` removes it. */
export function setTimeout(library: object, milliseconds: number | undefined): void;
/** What the guest has written to its captured streams since the last time. */
export function takeOutput(library: object): { stdout: Buffer; stderr: Buffer };
/** The names of the enumerators and macros, except for the macros of system headers. */
export function constants(library: object): string[];
/** A packed function that the guest has registered. */
export function packed(library: object, name: string): GuestFunction | undefined;
/** The names of those. */
export function packedNames(library: object): string[];

/** Passes an object as a handle where it would be converted otherwise, as a typed array is. */
export function handle(object: object): object;
/** Takes a callback or a handle back from the guest, and says whether it had one. */
export function release(library: object, object: object): boolean;
/** Passes a whole number as a `double` where the guest gives no type: to `...` or a packed function. */
export function double(value: number): object;

/** A class of typed arrays, such as `Float64Array` or `Buffer`. */
export type ArrayClass = BufferConstructor | { readonly prototype: ArrayBufferView; readonly BYTES_PER_ELEMENT: number };
type Instance<Class> = Class extends BufferConstructor ? Buffer : Class extends { prototype: infer Array } ? Array : never;

/** A zeroed typed array in the guest, which calls do not copy. It keeps its memory until it is collected. */
export function array<Class extends ArrayClass>(
  library: object,
  type: Class,
  length: number | bigint,
): Instance<Class>;
/** The same over writable memory that the guest already has. */
export function view<Class extends ArrayClass>(
  pointer: Pointer,
  type: Class,
  length: number | bigint,
): Instance<Class>;
/** One value of a guest's type, or `count` of them, from its `malloc`. They are zero unless `value` is given. */
export function allocate(library: object, type: string, value?: unknown, options?: { count?: number | bigint }): Pointer;
/** Calls the guest's `free`; or empties the result of {@link array} or {@link view}, and lets its memory go. */
export function free(memory: Pointer | ArrayBufferView | null): void;
/** The size of a guest's type, in bytes. */
export function sizeof(library: object, type: string): number;
/** A pointer to a library's variable, or to an element or a member behind a pointer. */
export function addressOf(owner: object, key: string | number): Pointer;
/** Equal for pointers to the same place. */
export function address(pointer: Pointer | GuestFunction | null): bigint;
/** `type` is that of a pointer, such as `"int *"`. A length bounds the indices. */
export function cast(pointer: Pointer | GuestFunction, type: string, length?: number | bigint): Pointer;
/** A plain copy of the value, or of the whole array. */
export function read(pointer: Pointer): any;
/** Replaces the value, or the whole array. What `value` leaves out becomes zero. */
export function write(pointer: Pointer, value: unknown): void;
/** The UTF-8 text that starts there, as far as its NUL. */
export function string(pointer: Pointer): string;
/** A copy of the bytes that start there. */
export function bytes(pointer: Pointer, length: number | bigint): Buffer;

/** During an asynchronous call, the threads that run guest code. Otherwise, the one that calls run on. */
export function threads(library: object): ThreadReport[];
/** How far a thread-local is from each thread's thread pointer. */
export function threadLocalOffset(library: object, name: string): number | undefined;
/** Opens a Unix socket for `stockade debug --attach`. With `wait`, it returns once a debugger is ready. */
export function listenForDebugger(library: object, socket: Path, options?: { wait?: boolean }): void;

/** Records every crossing in the process, and samples the guests `rate` times a second. One runs at a time. */
export function profile(options?: { rate?: number }): Profiler;

export interface Profiler {
  /** All so far. */
  snapshot(): Profile;
  /** The same, and it starts again from zero. */
  reset(): Profile;
  /** The same, and it ends. */
  stop(): Profile;
}

/** It prints as a table. */
export interface Profile {
  crossings: {
    name: string;
    direction: "host-to-guest" | "guest-to-host";
    kind: string;
    calls: number;
    total_ns: number;
    self_ns: number;
    median_ns: number;
    p99_ns: number;
    max_ns: number;
    bytes_copied: number;
    conversion_ns: number;
  }[];
  /** The extension is `.txt`, `.json`, `.html`, `.pftrace` or `.folded`. */
  save(file: Path): void;
}

/** What `--crash-report` writes, under the same names. */
export interface CrashReport {
  reason: string;
  status: number;
  fault: { address: number; region: string } | null;
  /** The one that crashed comes first. */
  threads: ThreadReport[];
  memory_map: { start: number; end: number; protection: string; region: string }[];
  measurement: string;
}

export interface ThreadReport {
  number: number;
  has_crashed: boolean;
  /** Innermost first. */
  backtrace: (
    | GuestFrame
    | { kind: "host"; function: string }
    | { kind: "repeated"; frames: number; times: number }
    | { kind: "omitted"; frames: number }
  )[];
  thread_locals: ThreadLocal[];
  thread_pointer: number;
  registers: Record<string, number | bigint>;
}

export interface GuestFrame {
  kind: "guest";
  function: string;
  file: string | null;
  line: number | null;
  column: number | null;
  source: string | null;
  is_inlined: boolean;
  code_offset: number;
}

export interface ThreadLocal {
  name: string;
  offset: number;
  size: number;
  bits: number;
  type: string | null;
  value: string | null;
  bytes: number[];
  members: ThreadLocal[];
  is_from_library: boolean;
}

/** Any failure of Stockade or of a guest. A value that does not fit is a `TypeError` or a `RangeError`. */
export class StockadeError extends Error {
  /** For the error of a packed function, its kind. */
  readonly code?: string;
}
/** An input could not be read, compiled or linked. */
export class CompileError extends StockadeError {}
/** The verifier rejected an image, or it is not the one that was expected. */
export class LoadError extends StockadeError {}
/** A folder, an address or a native function cannot be granted. */
export class GrantError extends StockadeError {}
/** A pointer leads to no memory of the guest's, or the guest has no room. */
export class GuestMemoryError extends StockadeError {}
/** The library is closed, or an earlier call failed and there has been no {@link reset} since. */
export class Stopped extends StockadeError {}
/** The guest called `exit`. Its library needs a {@link reset}. */
export class Exited extends StockadeError {
  readonly status: number;
}
/** The guest did what it may not. Its library needs a {@link reset}. */
export class Trap extends StockadeError {
  /** The guest's functions, innermost first. */
  readonly backtrace: string[];
  /** Lines, thread-locals, registers and the memory map. `stack` has it as text. */
  readonly report: CrashReport;
  /** What a shell reports for a native program that ends this way. */
  readonly status: number;
}
/** A call took longer than its library's timeout. */
export class Timeout extends Trap {}

export {};
