/* Stockade runs C, C++ and Rust inside your process, sandboxed, at native speed.
 *
 *     stockade_module *module = NULL;      // code that has been compiled and verified
 *     stockade_isolate *isolate = NULL;    // one running copy of it, with its own memory
 *     stockade_value arguments[] = {stockade_integer(1), stockade_integer(2)}, sum;
 *     stockade_error *error = stockade_module_load("guest.c", &module);
 *     if (!error) error = stockade_isolate_new(module, &isolate);
 *     if (!error) error = stockade_call(isolate, "add", arguments, 2, &sum);
 *     if (error) puts(stockade_error_message(error));
 *     else printf("%d\n", (int)sum.integer);
 *     stockade_error_free(error);
 *     stockade_isolate_free(isolate);
 *     stockade_module_free(module);
 *
 * Errors. A function that can fail returns a stockade_error, or null for success. A null argument is an
 *     error, except where a comment allows it. Setters return nothing: the function that uses the
 *     compiler or the builder reports their first mistake.
 * Ownership. What you get from a `_new` function, as an error, or through `result` is yours, to give to
 *     its `_free` function. Free in any order. After a failure `*result` is empty, and to free that or
 *     null does nothing. Functions copy what they need of their arguments. They keep only `data`, which
 *     must outlive the isolates that can use it.
 * Threads. A compiler, a builder, a value and a stockade_isolate serve one thread at a time, any thread.
 *     All else can be shared. Any thread of a guest can call your functions, which must return: no
 *     exception and no longjmp may leave them.
 */

#ifndef STOCKADE_H
#define STOCKADE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STOCKADE_CHECK __attribute__((__warn_unused_result__))

typedef struct stockade_buffer stockade_buffer;
typedef struct stockade_builder stockade_builder;
typedef struct stockade_capture stockade_capture;
typedef struct stockade_compiler stockade_compiler;
typedef struct stockade_error stockade_error;
typedef struct stockade_export stockade_export;
typedef struct stockade_function stockade_function;
typedef struct stockade_inspector stockade_inspector;
typedef struct stockade_isolate stockade_isolate;
typedef struct stockade_module stockade_module;
typedef struct stockade_object stockade_object;
typedef struct stockade_profile stockade_profile;
typedef struct stockade_profiler stockade_profiler;
typedef struct stockade_snapshot stockade_snapshot;
typedef struct stockade_tensor stockade_tensor;
typedef struct stockade_value stockade_value;

/* An address in the guest, or a handle. It means nothing in your memory, and each use is checked. */
typedef uint64_t stockade_pointer;

/* Takes text that is safe to print. */
typedef void stockade_line_function(void *data, const char *line);

/* The library's release, such as "0.1.0". */
const char *stockade_version(void);

/* ---- Errors ------------------------------------------------------------------------------------------ */

typedef enum stockade_error_kind {
    STOCKADE_OK,              /* the kind of null */
    STOCKADE_COMPILE_ERROR,   /* an input could not be read, compiled or linked */
    STOCKADE_LOAD_ERROR,      /* the verifier rejected an image, or this machine cannot run it */
    STOCKADE_GRANT_ERROR,     /* a grant or a limit cannot be given */
    STOCKADE_HOST_ERROR,      /* you misused this API, or the process lacks a resource */
    STOCKADE_SIGNATURE_ERROR, /* a function is missing, or a type is not the guest's */
    STOCKADE_RANGE_ERROR,     /* a number does not fit */
    STOCKADE_MEMORY_ERROR,    /* a pointer leads to no guest memory, or the guest has no room */
    STOCKADE_CALLBACK_ERROR,  /* a function of yours returned stockade_error_new */
    STOCKADE_RAISED,          /* a packed function failed, and the isolate goes on */
    STOCKADE_EXITED,          /* a library called exit */
    STOCKADE_STOPPED,         /* an earlier failure stopped the isolate, which needs a reset */
    STOCKADE_TRAPPED,         /* the guest crashed or aborted */
    STOCKADE_TIMED_OUT,
    STOCKADE_CANCELLED
} stockade_error_kind;

stockade_error_kind stockade_error_get_kind(const stockade_error *error);
/* The cause and the way out. It is safe to print, and lives as long as the error. */
const char *stockade_error_message(const stockade_error *error);
/* The status with which the `stockade` command would exit, such as 139 for a bad access. */
int stockade_error_status(const stockade_error *error);
/* A list of the names of the functions that were running at a trap, innermost first. */
STOCKADE_CHECK stockade_error *stockade_error_backtrace(const stockade_error *error, stockade_value *result);
/* A trap's crash report, as text to print or in full as JSON. Null for another kind of error. */
STOCKADE_CHECK stockade_error *stockade_error_report(const stockade_error *error, bool as_json,
                                                     stockade_value *result);
void stockade_error_free(stockade_error *error);

/* For a function of yours to return. Like any error that it returns, this is no longer yours, stops the
 * isolate, and comes out of the call that entered the guest. */
stockade_error *stockade_error_new(const char *message);
/* For a packed function of yours to return. The guest can handle it. `kind` is like "ValueError". */
stockade_error *stockade_error_raise(const char *kind, const char *message);

/* ---- Values ------------------------------------------------------------------------------------------ */

/* Each kind, with the members of stockade_value that it uses. */
typedef enum stockade_kind {
    STOCKADE_NULL,     /* a null pointer, or the result of a void function */
    STOCKADE_BOOL,     /* boolean */
    STOCKADE_INTEGER,  /* integer: the kind of each integer or enum result that fits */
    STOCKADE_UNSIGNED, /* natural */
    STOCKADE_INT128,   /* halves, the low one first */
    STOCKADE_UINT128,  /* halves */
    STOCKADE_REAL,     /* real */
    STOCKADE_COMPLEX,  /* parts, the real one first */
    STOCKADE_TEXT,     /* text, length: a string or an enumerator's name. A result ends with a NUL */
    STOCKADE_ARRAY,    /* data, length, element. A string that is not UTF-8 comes back as bytes */
    STOCKADE_LIST,     /* items, length: an array, or a struct's members in order */
    STOCKADE_RECORD,   /* items, length, and the name of each: a struct or a union */
    STOCKADE_OUT,      /* items: the one value that an out-parameter points at */
    STOCKADE_POINTER,  /* pointer */
    STOCKADE_FUNCTION, /* function: a function pointer, or a packed function */
    STOCKADE_OBJECT,   /* object */
    STOCKADE_TENSOR    /* tensor */
} stockade_kind;

/* The type of an array's numbers: DLPack's code in the low byte, and the width in bits in the high one. */
typedef uint16_t stockade_element;

enum {
    STOCKADE_INT8 = 0x0800,
    STOCKADE_INT16 = 0x1000,
    STOCKADE_INT32 = 0x2000,
    STOCKADE_INT64 = 0x4000,
    STOCKADE_UINT8 = 0x0801,
    STOCKADE_UINT16 = 0x1001,
    STOCKADE_UINT32 = 0x2001,
    STOCKADE_UINT64 = 0x4001,
    STOCKADE_FLOAT16 = 0x1002,
    STOCKADE_FLOAT32 = 0x2002,
    STOCKADE_FLOAT64 = 0x4002
};

/* An argument or a result, converted by the guest's own types. One that you make only borrows what it
 * points at. A result is the guest's choice: check its kind before you follow its pointers. */
struct stockade_value {
    stockade_kind kind;
    stockade_element element;
    bool is_writable; /* whether the guest's writes come back to an array, a list or a record */
    size_t length;

    union {
        uint64_t halves[2];
        bool boolean;
        int64_t integer;
        uint64_t natural;
        double real;
        double parts[2];
        const char *text;
        void *data;
        stockade_value *items;
        stockade_pointer pointer;
        const stockade_function *function;
        const stockade_object *object;
        stockade_tensor *tensor;
    };

    const char *name; /* of a record's member */
    void *owner;      /* the library's; null in a value of yours */
};

/* For packed functions. */
struct stockade_tensor {
    stockade_element element;
    size_t rank;
    const uint64_t *shape;
    const uint64_t *strides; /* in elements; null for row-major with no gaps */
    stockade_value data;     /* an array, which is copied, or a pointer, which is not */
};

/* The member of a record that has this name, or null. */
const stockade_value *stockade_value_member(const stockade_value *record, const char *name);
/* A copy that borrows nothing. */
STOCKADE_CHECK stockade_error *stockade_value_copy(const stockade_value *value, stockade_value *result);
/* Text that is safe to print, such as {x: 4.0, y: 3.0}. */
STOCKADE_CHECK stockade_error *stockade_value_describe(const stockade_value *value, stockade_value *result);
/* Frees what a result points at, and makes it null. Numbers and pointers do not need this. */
void stockade_value_free(stockade_value *value);

#define STOCKADE_MAKE(KIND, ...)                                                                             \
    stockade_value value;                                                                                    \
    memset(&value, 0, sizeof value);                                                                         \
    value.kind = KIND;                                                                                       \
    __VA_ARGS__;                                                                                             \
    return value

static inline stockade_value stockade_null(void) { STOCKADE_MAKE(STOCKADE_NULL, value.pointer = 0); }

static inline stockade_value stockade_bool(bool boolean) {
    STOCKADE_MAKE(STOCKADE_BOOL, value.boolean = boolean);
}

static inline stockade_value stockade_integer(int64_t integer) {
    STOCKADE_MAKE(STOCKADE_INTEGER, value.integer = integer);
}

static inline stockade_value stockade_unsigned(uint64_t natural) {
    STOCKADE_MAKE(STOCKADE_UNSIGNED, value.natural = natural);
}

static inline stockade_value stockade_real(double real) { STOCKADE_MAKE(STOCKADE_REAL, value.real = real); }

static inline stockade_value stockade_address(stockade_pointer pointer) {
    STOCKADE_MAKE(STOCKADE_POINTER, value.pointer = pointer);
}

static inline stockade_value stockade_text(const char *text) {
    STOCKADE_MAKE(text ? STOCKADE_TEXT : STOCKADE_NULL, value.text = text,
                  value.length = text ? strlen(text) : 0);
}

/* `length` numbers, which are copied into the guest for the call. */
static inline stockade_value stockade_array(const void *data, size_t length, stockade_element element) {
    STOCKADE_MAKE(STOCKADE_ARRAY, value.text = (const char *)data, value.length = length,
                  value.element = element);
}

/* Also serves a pointer to structs, if they hold no pointers. */
static inline stockade_value stockade_bytes(const void *data, size_t length) {
    return stockade_array(data, length, STOCKADE_UINT8);
}

static inline stockade_value stockade_list(stockade_value *items, size_t length) {
    STOCKADE_MAKE(STOCKADE_LIST, value.items = items, value.length = length);
}

/* Members that you leave out are zero. */
static inline stockade_value stockade_record(stockade_value *members, size_t length) {
    STOCKADE_MAKE(STOCKADE_RECORD, value.items = members, value.length = length);
}

static inline stockade_value stockade_member(const char *name, stockade_value value) {
    value.name = name;
    return value;
}

/* An array, a list or a record to which the guest's writes come back. An item that changes is freed, and
 * replaced by a result. */
static inline stockade_value stockade_writable(stockade_value value) {
    value.is_writable = true;
    return value;
}

/* An out-parameter. The guest finds `*target`, which can be stockade_null(); a result then replaces it. */
static inline stockade_value stockade_out(stockade_value *target) {
    STOCKADE_MAKE(STOCKADE_OUT, value.items = target);
}

static inline stockade_value stockade_function_value(const stockade_function *function) {
    STOCKADE_MAKE(STOCKADE_FUNCTION, value.function = function);
}

static inline stockade_value stockade_object_value(const stockade_object *object) {
    STOCKADE_MAKE(STOCKADE_OBJECT, value.object = object);
}

static inline stockade_value stockade_tensor_value(stockade_tensor *tensor) {
    STOCKADE_MAKE(STOCKADE_TENSOR, value.tensor = tensor);
}

#undef STOCKADE_MAKE

/* ---- Modules ----------------------------------------------------------------------------------------- */

/* Loads an image. Source or bitcode is compiled first, to a library if it has no `main`. */
STOCKADE_CHECK stockade_error *stockade_module_load(const char *path, stockade_module **result);
/* The same, but refuses all code except that with this measurement. */
STOCKADE_CHECK stockade_error *stockade_module_load_measured(const char *path, const char *measurement,
                                                             stockade_module **result);
void stockade_module_free(stockade_module *module);

bool stockade_module_is_library(const stockade_module *module);
/* As text: the SHA-256 of all that decides its behaviour. */
STOCKADE_CHECK stockade_error *stockade_module_measurement(const stockade_module *module,
                                                           stockade_value *result);
/* Lists of symbols. They are the guest's text, which may not be safe to print. */
STOCKADE_CHECK stockade_error *stockade_module_exports(const stockade_module *module, stockade_value *result);
STOCKADE_CHECK stockade_error *stockade_module_imports(const stockade_module *module, stockade_value *result);
/* An enumerator, or a #define that is a number or a string. */
STOCKADE_CHECK stockade_error *stockade_module_constant(const stockade_module *module, const char *name,
                                                        stockade_value *result);
/* The address of an exported variable, in each isolate. */
STOCKADE_CHECK stockade_error *stockade_module_global(const stockade_module *module, const char *name,
                                                      stockade_pointer *result);

/* For several inputs, or options. The default is -O2 for this processor, and a library if there is no `main`.
 */
stockade_compiler *stockade_compiler_new(void);
/* Adds C, C++, Rust, LLVM IR, bitcode, an archive of bitcode, or an image. */
void stockade_compiler_file(stockade_compiler *compiler, const char *path);
/* The same from memory. `name` is for messages, and its ending tells the language of source. */
void stockade_compiler_bytes(stockade_compiler *compiler, const char *name, const void *bytes, size_t length);
/* One argument for clang, such as "-Iinclude". */
void stockade_compiler_flag(stockade_compiler *compiler, const char *flag);
void stockade_compiler_optimisation_level(stockade_compiler *compiler, unsigned level);
/* By LLVM's name, such as "x86-64-v3". */
void stockade_compiler_processor(stockade_compiler *compiler, const char *name);
/* Of Rust sources. */
void stockade_compiler_edition(stockade_compiler *compiler, const char *name);
/* Runs this function in place of `main`. */
void stockade_compiler_entry_function(stockade_compiler *compiler, const char *name);
void stockade_compiler_as_library(stockade_compiler *compiler);
/* Makes a library that exports only the symbols that are named so. */
void stockade_compiler_export(stockade_compiler *compiler, const char *name);
/* Leaves this function for you to supply, even if the guest's C library has it. */
void stockade_compiler_import(stockade_compiler *compiler, const char *name);
/* Traps each access outside its object, each use after free and each bad free, inside the guest too. */
void stockade_compiler_checked(stockade_compiler *compiler, bool lists_leaks);
/* Makes code that a debugger can attach to. */
void stockade_compiler_for_debugging(stockade_compiler *compiler);
void stockade_compiler_without_cache(stockade_compiler *compiler);
void stockade_compiler_on_warning(stockade_compiler *compiler, stockade_line_function *function, void *data);
/* Compiles, unless the only input is an image, and then loads the result or writes it as a .stk file. */
STOCKADE_CHECK stockade_error *stockade_compiler_load(const stockade_compiler *compiler,
                                                      stockade_module **result);
STOCKADE_CHECK stockade_error *stockade_compiler_write(const stockade_compiler *compiler, const char *path);
void stockade_compiler_free(stockade_compiler *compiler);

/* ---- Grants and limits ------------------------------------------------------------------------------- */

/* Describes isolates. By default they have no file, no variable and no network. They have your standard
 * streams, except that a library's input is empty. */
stockade_builder *stockade_builder_new(const stockade_module *module);
/* Isolates that start from a snapshot. Its imports, streams and limits can change, and its grants cannot. */
stockade_builder *stockade_builder_from_snapshot(const stockade_snapshot *snapshot);
/* Makes an isolate, and runs a library's constructors. A builder can do so many times. */
STOCKADE_CHECK stockade_error *stockade_builder_build(const stockade_builder *builder,
                                                      stockade_isolate **result);
void stockade_builder_free(stockade_builder *builder);

/* Grants a folder. If `guest_path` is null, the guest finds it under `path`. */
void stockade_builder_dir(stockade_builder *builder, const char *path, const char *guest_path,
                          bool is_writable);
/* Gives a file that exists only in memory. The guest's writes stay in its own isolate. */
void stockade_builder_file(stockade_builder *builder, const char *path, const void *bytes, size_t length,
                           bool is_writable);
void stockade_builder_env(stockade_builder *builder, const char *name, const char *value);
/* Grants one of your environment variables, if it is set. */
void stockade_builder_inherit_env(stockade_builder *builder, const char *name);
/* Grants TCP and UDP to or on "ADDRESS" or "ADDRESS:PORT". */
void stockade_builder_net(stockade_builder *builder, const char *address);
/* Supplies an import from a native library, as in "libm.so.6:double cbrt(double)". It runs outside the
 * sandbox: you vouch that it is safe for all arguments that the prototype allows. */
void stockade_builder_allow_native(stockade_builder *builder, const char *grant);
/* Makes the guest's malloc return null once it has this many bytes. */
void stockade_builder_max_memory(stockade_builder *builder, uint64_t bytes);
/* Limits a program's whole run, or each call of a library, its constructors included. */
void stockade_builder_timeout(stockade_builder *builder, double seconds);
/* Promises that this process holds no POSIX file lock, which makes closing a guest's file cheaper. */
void stockade_builder_host_takes_no_file_locks(stockade_builder *builder);
/* Gives `function` a line for each system call, with any grant that it lacked. */
void stockade_builder_trace_system_calls(stockade_builder *builder, stockade_line_function *function,
                                         void *data);

/* Like read and write, these return how many bytes they moved, or -1. A timeout cannot interrupt them. */
typedef ptrdiff_t stockade_read_function(void *data, void *bytes, size_t length);
typedef ptrdiff_t stockade_write_function(void *data, const void *bytes, size_t length);

void stockade_builder_input_bytes(stockade_builder *builder, const void *bytes, size_t length);
void stockade_builder_input_from(stockade_builder *builder, stockade_read_function *function, void *data);
void stockade_builder_inherit_input(stockade_builder *builder);
/* `stream` is 1 for standard output, and 2 for standard error. */
void stockade_builder_output_to(stockade_builder *builder, int stream, stockade_write_function *function,
                                void *data);
void stockade_builder_capture_output(stockade_builder *builder, int stream, const stockade_capture *capture);
void stockade_builder_discard_output(stockade_builder *builder, int stream);

/* Memory for a guest's output. While it holds `limit` bytes, the guest's writes fail. */
stockade_capture *stockade_capture_new(size_t limit);
/* Removes what has been written. The result is an array of bytes, and a NUL follows them. */
STOCKADE_CHECK stockade_error *stockade_capture_take(const stockade_capture *capture, stockade_value *result);
void stockade_capture_free(stockade_capture *capture);

/* ---- Isolates ---------------------------------------------------------------------------------------- */

/* An isolate with no grants and no imports. */
STOCKADE_CHECK stockade_error *stockade_isolate_new(const stockade_module *module, stockade_isolate **result);
/* Another way into the same isolate, for another thread, with its own stack and thread-locals. */
STOCKADE_CHECK stockade_error *stockade_isolate_thread(stockade_isolate *isolate, stockade_isolate **result);
/* Changes the limit of later calls through this way in. INFINITY removes it. */
STOCKADE_CHECK stockade_error *stockade_isolate_set_timeout(stockade_isolate *isolate, double seconds);
/* Ends the calls that are running, or else the next one. Any thread can do this at any time. */
STOCKADE_CHECK stockade_error *stockade_isolate_cancel(stockade_isolate *isolate);
/* Runs a library's destructors, and frees it. One that is in a call stays. Only `close` reports a failure. */
STOCKADE_CHECK stockade_error *stockade_isolate_close(stockade_isolate *isolate);
void stockade_isolate_free(stockade_isolate *isolate);

/* The rest of this section needs the stockade_isolate that was built, not a thread's or a host function's. */

/* Runs a program to its end, and gives its exit status. The first of `arguments` is its name. */
STOCKADE_CHECK stockade_error *stockade_isolate_run(stockade_isolate *isolate, const char *const *arguments,
                                                    size_t count, int *result);
/* Makes it usable again after a trap, as it was at its last snapshot, or else when it was built. */
STOCKADE_CHECK stockade_error *stockade_isolate_reset(stockade_isolate *isolate);
/* Saves a library as it is now. It must have no other thread, timer, socket, pipe or file lock. */
STOCKADE_CHECK stockade_error *stockade_isolate_snapshot(stockade_isolate *isolate,
                                                         stockade_snapshot **result);
/* Text about a path or an address that the guest was refused, or null. */
STOCKADE_CHECK stockade_error *stockade_isolate_refusal(stockade_isolate *isolate, stockade_value *result);
/* Sends the guest SIGINT and its kin, for a process that exists only to run it. */
STOCKADE_CHECK stockade_error *stockade_isolate_forward_signals(stockade_isolate *isolate);
/* Opens a Unix socket, which only this user can use, for `stockade debug --attach`. With `wait`, this
 * returns once a debugger has set its breakpoints. See stockade_compiler_for_debugging. */
STOCKADE_CHECK stockade_error *stockade_isolate_listen_for_debugger(stockade_isolate *isolate,
                                                                    const char *path, bool wait);

void stockade_snapshot_free(stockade_snapshot *snapshot);

/* ---- Calls by the guest's types ---------------------------------------------------------------------- */

/* Calls an export. A value that does not fit is an error, and leaves the isolate running; a trap stops it.
 * `result` may be null. */
STOCKADE_CHECK stockade_error *stockade_call(stockade_isolate *isolate, const char *name,
                                             const stockade_value *arguments, size_t count,
                                             stockade_value *result);
/* The same in two steps, which is much faster. The function serves every isolate of its module. */
STOCKADE_CHECK stockade_error *stockade_function_find(const stockade_module *module, const char *name,
                                                      stockade_function **result);
STOCKADE_CHECK stockade_error *stockade_function_call(stockade_isolate *isolate,
                                                      const stockade_function *function,
                                                      const stockade_value *arguments, size_t count,
                                                      stockade_value *result);
/* Makes each `const char *` from the guest arrive as a pointer, and not as text. */
STOCKADE_CHECK stockade_error *stockade_function_keep_pointers(stockade_function *function);
void stockade_function_free(stockade_function *function);

/* A function of yours. `isolate` and `arguments` are lent until it returns; reach the guest only through
 * that `isolate`. The library copies and frees `*result` after the return, so it must not point at your
 * locals: use stockade_value_copy for those. */
typedef stockade_error *stockade_host_function(stockade_isolate *isolate, void *data,
                                               const stockade_value *arguments, size_t count,
                                               stockade_value *result);

/* It serves as an import, as a packed function, and as an argument for a function pointer of any type.
 * A guest that keeps such a pointer can call it until you free this. Null if `function` is null. */
stockade_function *stockade_function_new(stockade_host_function *function, void *data);
/* States its types where the guest does not, as in "double (double)": behind a `void *`, or for an import
 * with no debug information. */
STOCKADE_CHECK stockade_error *stockade_function_set_prototype(stockade_function *function,
                                                               const char *prototype);
/* Supplies a function that the guest leaves undefined. */
void stockade_builder_import(stockade_builder *builder, const char *name, const stockade_function *function);

/* ---- Typed calls ------------------------------------------------------------------------------------- */

/* The fastest calls, which need no debug information. You state the types once, in a prototype such as
 * "int add(int, int)", with C's number types, those of <stdint.h>, and `void *` for any pointer. */
typedef union stockade_word {
    int64_t i64;
    int32_t i32;
    int16_t i16;
    int8_t i8;
    uint64_t u64;
    uint32_t u32;
    uint16_t u16;
    uint8_t u8;
    bool boolean;
    float f32;
    double f64;
    stockade_pointer pointer;
} stockade_word;

/* Checks the prototype against the export that it names. The result serves every isolate of the module. */
STOCKADE_CHECK stockade_error *stockade_export_find(stockade_isolate *isolate, const char *prototype,
                                                    stockade_export **result);
/* The same for a function pointer from the guest. The prototype needs no name. */
STOCKADE_CHECK stockade_error *stockade_export_at(stockade_isolate *isolate, stockade_pointer pointer,
                                                  const char *prototype, stockade_export **result);
/* `result` may be null. */
STOCKADE_CHECK stockade_error *stockade_export_call(stockade_isolate *isolate,
                                                    const stockade_export *function,
                                                    const stockade_word *arguments, size_t count,
                                                    stockade_word *result);
void stockade_export_free(stockade_export *function);

/* Like stockade_host_function. It has one argument for each parameter of its prototype. */
typedef stockade_error *stockade_typed_function(stockade_isolate *isolate, void *data,
                                                const stockade_word *arguments, stockade_word *result);

/* Supplies the import that the prototype names. */
void stockade_builder_import_typed(stockade_builder *builder, const char *prototype,
                                   stockade_typed_function *function, void *data);
/* A handle that the guest can call as a function pointer, until it is released. */
STOCKADE_CHECK stockade_error *stockade_handle_callback(stockade_isolate *isolate, const char *prototype,
                                                        stockade_typed_function *function, void *data,
                                                        stockade_pointer *result);

/* ---- Packed functions -------------------------------------------------------------------------------- */

typedef void stockade_registration_function(void *data, uint32_t id, const char *name);

/* Offers the guest a function of yours, by name. */
void stockade_builder_packed(stockade_builder *builder, const char *name, const stockade_function *function);
/* Tells `function` each time that the guest registers or overrides one. */
void stockade_builder_on_registration(stockade_builder *builder, stockade_registration_function *function,
                                      void *data);
/* A list of the names that the guest has registered, in the order of their ids. */
STOCKADE_CHECK stockade_error *stockade_packed_names(stockade_isolate *isolate, stockade_value *result);
/* For stockade_function_call. An unknown name or id is no error: `*result` is then null. */
STOCKADE_CHECK stockade_error *stockade_packed_find(stockade_isolate *isolate, const char *name,
                                                    stockade_function **result);
STOCKADE_CHECK stockade_error *stockade_packed_by_id(stockade_isolate *isolate, uint32_t id,
                                                     stockade_function **result);

/* ---- Guest memory ------------------------------------------------------------------------------------ */

/* These copy. A bad pointer is an error, and never a fault. */
STOCKADE_CHECK stockade_error *stockade_read(stockade_isolate *isolate, stockade_pointer pointer, void *bytes,
                                             size_t length);
STOCKADE_CHECK stockade_error *stockade_write(stockade_isolate *isolate, stockade_pointer pointer,
                                              const void *bytes, size_t length);
STOCKADE_CHECK stockade_error *stockade_read_text(stockade_isolate *isolate, stockade_pointer pointer,
                                                  stockade_value *result);
/* By one of the guest's types, such as "struct point". */
STOCKADE_CHECK stockade_error *stockade_read_value(stockade_isolate *isolate, stockade_pointer pointer,
                                                   const char *type_name, stockade_value *result);
STOCKADE_CHECK stockade_error *stockade_write_value(stockade_isolate *isolate, stockade_pointer pointer,
                                                    const char *type_name, const stockade_value *value);
STOCKADE_CHECK stockade_error *stockade_read_global(stockade_isolate *isolate, const char *name,
                                                    stockade_value *result);
STOCKADE_CHECK stockade_error *stockade_write_global(stockade_isolate *isolate, const char *name,
                                                     const stockade_value *value);

/* The guest's own malloc and free. stockade_copy_in is a malloc and a write. */
STOCKADE_CHECK stockade_error *stockade_guest_malloc(stockade_isolate *isolate, size_t length,
                                                     stockade_pointer *result);
STOCKADE_CHECK stockade_error *stockade_guest_free(stockade_isolate *isolate, stockade_pointer block);
STOCKADE_CHECK stockade_error *stockade_copy_in(stockade_isolate *isolate, const void *bytes, size_t length,
                                                stockade_pointer *result);

/* Bytes that both sides use with no copy: new zeroed ones, a file's, or some that the guest already has.
 * They stay mapped until the buffer is freed, even past a reset or the end of the isolate. */
STOCKADE_CHECK stockade_error *stockade_buffer_new(stockade_isolate *isolate, size_t length,
                                                   stockade_buffer **result);
STOCKADE_CHECK stockade_error *stockade_buffer_map_file(stockade_isolate *isolate, const char *path,
                                                        bool is_writable, stockade_buffer **result);
STOCKADE_CHECK stockade_error *stockade_buffer_view(stockade_isolate *isolate, stockade_pointer pointer,
                                                    size_t length, stockade_buffer **result);
/* Where you find the bytes. The guest can change them whenever it runs, so copy before you check. */
void *stockade_buffer_data(const stockade_buffer *buffer);
/* Where the guest finds them. */
stockade_pointer stockade_buffer_pointer(const stockade_buffer *buffer);
size_t stockade_buffer_length(const stockade_buffer *buffer);
bool stockade_buffer_is_writable(const stockade_buffer *buffer);
void stockade_buffer_free(stockade_buffer *buffer);

/* ---- Objects and handles ----------------------------------------------------------------------------- */

typedef void stockade_release_function(void *data);
typedef size_t stockade_length_function(void *data);

/* What the guest can reach through <graalvm/llvm/polyglot.h>. Each function gets the object's data. */
typedef struct stockade_class_member {
    const char *name;
    stockade_host_function *get;
    stockade_host_function *set;  /* gets the new value; null if the member is read-only */
    stockade_host_function *call; /* for a method, in place of the other two */
} stockade_class_member;

/* A type of object, known by its address: make it static. Any member can be zero, and with all zero its
 * objects are opaque. */
typedef struct stockade_class {
    stockade_release_function *release; /* called once neither you nor any isolate has the object */
    const stockade_class_member *members;
    size_t member_count;
    stockade_length_function *length;    /* lets the guest use it as an array */
    stockade_host_function *get_element; /* gets an index below the length */
    stockade_host_function *set_element; /* gets such an index, and the new value */
} stockade_class;

/* As an argument for a `void *`, it becomes a handle, which comes back as the object. Null if `type` is null.
 */
stockade_object *stockade_object_new(const stockade_class *type, void *data);
/* Null unless the object is of this type. */
void *stockade_object_data(const stockade_object *object, const stockade_class *type);
void stockade_object_free(stockade_object *object);

/* The object's handle in this isolate. It keeps the object until it is released, or the isolate is reset. */
STOCKADE_CHECK stockade_error *stockade_handle_new(stockade_isolate *isolate, const stockade_object *object,
                                                   stockade_pointer *result);
/* In a function of yours, a handle that is stale, forged, foreign or of another type traps the guest. */
STOCKADE_CHECK stockade_error *stockade_handle_data(stockade_isolate *isolate, stockade_pointer handle,
                                                    const stockade_class *type, void **result);
STOCKADE_CHECK stockade_error *stockade_handle_release(stockade_isolate *isolate, stockade_pointer handle);

/* Offers a value to the guest's polyglot_import; and gets what it gave to polyglot_export, or null. */
void stockade_builder_polyglot_value(stockade_builder *builder, const char *name,
                                     const stockade_value *value);
STOCKADE_CHECK stockade_error *stockade_polyglot_value(stockade_isolate *isolate, const char *name,
                                                       stockade_value *result);

/* ---- Looking at a live guest ------------------------------------------------------------------------- */

/* Text about this thread's thread-locals, and in a function of yours its backtrace. */
STOCKADE_CHECK stockade_error *stockade_thread_report(stockade_isolate *isolate, bool as_json,
                                                      stockade_value *result);
/* Where this thread's copy of a thread-local is; and how far each copy is from its thread pointer. */
STOCKADE_CHECK stockade_error *stockade_thread_local(stockade_isolate *isolate, const char *name,
                                                     stockade_pointer *result);
STOCKADE_CHECK stockade_error *stockade_thread_local_offset(const stockade_module *module, const char *name,
                                                            int64_t *result);

/* Lets any thread look at the isolate, until that is reset or freed. */
STOCKADE_CHECK stockade_error *stockade_inspector_new(stockade_isolate *isolate, stockade_inspector **result);
/* A list with a thread report for each thread that is running guest code or waiting in a system call. */
STOCKADE_CHECK stockade_error *stockade_inspector_threads(const stockade_inspector *inspector, bool as_json,
                                                          stockade_value *result);
void stockade_inspector_free(stockade_inspector *inspector);

/* ---- Profiling --------------------------------------------------------------------------------------- */

/* Records each crossing in this process until the profiler is freed, and samples the guests' stacks `rate`
 * times a second: 1000 is usual, and 0 is never. */
STOCKADE_CHECK stockade_error *stockade_profiler_start(uint32_t rate, stockade_profiler **result);
/* All that it has recorded. With `resets`, it then starts again from zero. */
STOCKADE_CHECK stockade_error *stockade_profiler_read(const stockade_profiler *profiler, bool resets,
                                                      stockade_profile **result);
void stockade_profiler_free(stockade_profiler *profiler);

/* A table to print, or JSON. */
STOCKADE_CHECK stockade_error *stockade_profile_describe(const stockade_profile *profile, bool as_json,
                                                         stockade_value *result);
/* The ending of `path` chooses the format: .txt, .json, .html, .pftrace or .folded. */
STOCKADE_CHECK stockade_error *stockade_profile_write(const stockade_profile *profile, const char *path);
void stockade_profile_free(stockade_profile *profile);
/* In a function of yours: gives the current call this name in a profile. */
STOCKADE_CHECK stockade_error *stockade_profile_as(stockade_isolate *isolate, const char *name);

#undef STOCKADE_CHECK

#ifdef __cplusplus
}
#endif

#endif
