// <execinfo.h>. A guest has no symbol table, so a frame is only its address.
// Headers: glibc
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

struct trace {
    void **frames;
    int count, capacity;
};

static _Unwind_Reason_Code record(struct _Unwind_Context *context, void *data) {
    struct trace *trace = data;
    if (trace->count >= trace->capacity) return _URC_END_OF_STACK;
    if (trace->count >= 0) trace->frames[trace->count] = (void *)_Unwind_GetIP(context);
    trace->count++;
    return _URC_NO_REASON;
}

int backtrace(void **frames, int capacity) {
    // The first frame is this function's.
    struct trace trace = {frames, -1, capacity};
    _Unwind_Backtrace(record, &trace);
    return trace.count < 0 ? 0 : trace.count;
}

char **backtrace_symbols(void *const *frames, int count) {
    enum { ROOM = sizeof "[0x0123456789abcdef]" };

    char **lines = malloc(count * (sizeof *lines + ROOM));
    for (int index = 0; lines && index < count; index++) {
        lines[index] = (char *)(lines + count) + index * ROOM;
        snprintf(lines[index], ROOM, "[%p]", frames[index]);
    }
    return lines;
}

void backtrace_symbols_fd(void *const *frames, int count, int descriptor) {
    for (int index = 0; index < count; index++) dprintf(descriptor, "[%p]\n", frames[index]);
}
