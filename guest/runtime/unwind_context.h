// What the unwinder shares with the end of a thread.
#pragma once
#include <unwind.h>

#include "services.h"

// The class of the exception that unwinds a thread for pthread_exit().
#define THREAD_EXIT_CLASS UINT64_C(0x53544b0045584954)

struct _Unwind_Context {
    struct frame frame;
    // What a personality routine sets for a landing pad.
    uint64_t values[2], address;
};
