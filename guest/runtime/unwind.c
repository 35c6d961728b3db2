// The unwinder of the Itanium ABI. The host finds the frames and enters the landing pads; the two
// phases and the personality routines run here.
// Headers: glibc
#include <stdlib.h>

#include "unwind_context.h"

// An exception's private_1 holds the stop function of a forced unwinding, or zero. Its private_2 holds
// that function's argument, or else names the frame that catches.

__attribute__((always_inline)) static inline bool next_frame(struct _Unwind_Context *context,
                                                             bool handlers_only) {
    return __stockade_service_next_frame(&context->frame, handlers_only);
}

static _Unwind_Reason_Code ask_personality(struct _Unwind_Context *context, _Unwind_Action actions,
                                           struct _Unwind_Exception *exception) {
    _Unwind_Personality_Fn personality = (_Unwind_Personality_Fn)(uintptr_t)context->frame.personality;
    if (!personality) return _URC_CONTINUE_UNWIND;
    return personality(1, actions, exception->exception_class, exception, context);
}

// Returns, with true, if the frame has nothing to do.
static bool clean_up(struct _Unwind_Context *context, _Unwind_Action actions,
                     struct _Unwind_Exception *exception) {
    _Unwind_Reason_Code answer = ask_personality(context, actions | _UA_CLEANUP_PHASE, exception);
    if (answer == _URC_INSTALL_CONTEXT && context->address == CODE_BASE + context->frame.landing_pad)
        __stockade_service_land(context->frame.return_slot, context->values[0], context->values[1]);
    return answer == _URC_CONTINUE_UNWIND;
}

static _Unwind_Reason_Code unwind_to_handler(struct _Unwind_Exception *exception) {
    struct _Unwind_Context context = {0};
    while (next_frame(&context, true)) {
        bool catches = context.frame.return_slot == exception->private_2;
        if (!clean_up(&context, catches ? _UA_HANDLER_FRAME : 0, exception) || catches) break;
    }
    return _URC_FATAL_PHASE2_ERROR;
}

static _Unwind_Reason_Code unwind_by_force(struct _Unwind_Exception *exception) {
    _Unwind_Stop_Fn stop = (_Unwind_Stop_Fn)exception->private_1;
    struct _Unwind_Context context = {0};
    for (;;) {
        bool is_end = !next_frame(&context, false);
        _Unwind_Action actions = _UA_FORCE_UNWIND | _UA_CLEANUP_PHASE | (is_end ? _UA_END_OF_STACK : 0);
        if (stop(1, actions, exception->exception_class, exception, &context, (void *)exception->private_2))
            return _URC_FATAL_PHASE2_ERROR;
        if (is_end) return _URC_END_OF_STACK;
        if (!clean_up(&context, _UA_FORCE_UNWIND, exception)) return _URC_FATAL_PHASE2_ERROR;
    }
}

// Only a debug image defines this.
__attribute__((weak)) void __stockade_debug_throw(struct _Unwind_Exception *exception);

_Unwind_Reason_Code _Unwind_RaiseException(struct _Unwind_Exception *exception) {
    // libc++abi comes here for `catch (...) { throw; }`, whatever it has caught.
    if (exception->exception_class == THREAD_EXIT_CLASS) return unwind_by_force(exception);
    if (__stockade_debug_throw) __stockade_debug_throw(exception);
    struct _Unwind_Context context = {0};
    _Unwind_Reason_Code answer = _URC_CONTINUE_UNWIND;
    while (answer == _URC_CONTINUE_UNWIND) {
        if (!next_frame(&context, true)) return _URC_END_OF_STACK;
        answer = ask_personality(&context, _UA_SEARCH_PHASE, exception);
    }
    if (answer != _URC_HANDLER_FOUND) return _URC_FATAL_PHASE1_ERROR;
    exception->private_1 = 0;
    exception->private_2 = context.frame.return_slot;
    return unwind_to_handler(exception);
}

_Unwind_Reason_Code _Unwind_ForcedUnwind(struct _Unwind_Exception *exception, _Unwind_Stop_Fn stop,
                                         void *data) {
    exception->private_1 = (uintptr_t)stop;
    exception->private_2 = (uintptr_t)data;
    return unwind_by_force(exception);
}

void _Unwind_Resume(struct _Unwind_Exception *exception) {
    exception->private_1 ? unwind_by_force(exception) : unwind_to_handler(exception);
    abort();
}

_Unwind_Reason_Code _Unwind_Resume_or_Rethrow(struct _Unwind_Exception *exception) {
    return exception->private_1 ? unwind_by_force(exception) : _Unwind_RaiseException(exception);
}

void _Unwind_DeleteException(struct _Unwind_Exception *exception) {
    if (exception->exception_cleanup) exception->exception_cleanup(_URC_FOREIGN_EXCEPTION_CAUGHT, exception);
}

// Not inlined, because it skips its own frame.
__attribute__((noinline)) _Unwind_Reason_Code _Unwind_Backtrace(_Unwind_Trace_Fn visit, void *data) {
    struct _Unwind_Context context = {0};
    next_frame(&context, false);
    while (next_frame(&context, false))
        if (visit(&context, data) != _URC_NO_REASON) return _URC_FATAL_PHASE1_ERROR;
    return _URC_END_OF_STACK;
}

// What __builtin_return_address() becomes. It skips its own frame and its caller's.
__attribute__((noinline)) void *__stockade_return_address(unsigned level) {
    struct _Unwind_Context context = {0};
    for (uint64_t count = 0; count < (uint64_t)level + 3; count++)
        if (!next_frame(&context, false)) return NULL;
    return (void *)_Unwind_GetIP(&context);
}

// C has cleanups only, and the host already knows the pad of each call.
_Unwind_Reason_Code __gcc_personality_v0(int version, _Unwind_Action actions, uint64_t class,
                                         struct _Unwind_Exception *exception,
                                         struct _Unwind_Context *context) {
    if (!(actions & _UA_CLEANUP_PHASE) || context->frame.landing_pad == NO_LANDING_PAD)
        return _URC_CONTINUE_UNWIND;
    _Unwind_SetGR(context, 0, (uintptr_t)exception);
    _Unwind_SetGR(context, 1, 0);
    _Unwind_SetIP(context, CODE_BASE + context->frame.landing_pad);
    return _URC_INSTALL_CONTEXT;
}

// Only the two registers that a landing pad receives, %rax and %rdx, are within reach.
_Unwind_Word _Unwind_GetGR(struct _Unwind_Context *context, int number) {
    if (number != 0 && number != 1) abort();
    return context->values[number];
}

void _Unwind_SetGR(struct _Unwind_Context *context, int number, _Unwind_Word value) {
    if (number != 0 && number != 1) abort();
    context->values[number] = value;
}

_Unwind_Word _Unwind_GetIP(struct _Unwind_Context *context) { return CODE_BASE + context->frame.offset; }

void _Unwind_SetIP(struct _Unwind_Context *context, _Unwind_Word address) { context->address = address; }

_Unwind_Word _Unwind_GetIPInfo(struct _Unwind_Context *context, int *is_before_instruction) {
    *is_before_instruction = context->frame.is_interrupted;
    return _Unwind_GetIP(context);
}

_Unwind_Word _Unwind_GetCFA(struct _Unwind_Context *context) { return context->frame.native_stack; }

_Unwind_Ptr _Unwind_GetRegionStart(struct _Unwind_Context *context) {
    return CODE_BASE + context->frame.function_start;
}

_Unwind_Ptr _Unwind_GetDataRelBase(struct _Unwind_Context *context) { return 0; }

_Unwind_Ptr _Unwind_GetTextRelBase(struct _Unwind_Context *context) { return CODE_BASE; }

void *_Unwind_GetLanguageSpecificData(struct _Unwind_Context *context) {
    return (void *)(uintptr_t)context->frame.exception_table;
}

// The address is a return address, so the call lies before it.
void *_Unwind_FindEnclosingFunction(void *address) {
    long start = __stockade_service_function_start((uintptr_t)address - 1 - CODE_BASE);
    return start < 0 ? NULL : (void *)(CODE_BASE + start);
}
