// What the host offers the guest's runtime. The structures mirror crates/stockade-vm/src/jumps.rs.
#pragma once
#include <stdbool.h>
#include <stdint.h>

// A code address, as a guest sees one, is a code offset plus this.
#define CODE_BASE (UINT64_C(1) << 32)
#define NO_LANDING_PAD UINT32_MAX

// A place to go on from. Only the host can tell whether it is still live.
struct __attribute__((packed, aligned(4))) jump_point {
    uint64_t registers[6]; // For a coroutine that has yet to start, the first is its argument.
    uint64_t native_stack; // Zero for such a coroutine.
    uint32_t code;         // A code offset, or that coroutine's function.
    uint32_t stack_pointer, stack_limit;
};

// A jmp_buf. The buffer of pthread_cleanup_push() ends before the mask.
struct jump_buffer {
    struct jump_point point;
    int has_mask;
    uint64_t mask;
};

struct frame {
    uint64_t return_slot; // Names the frame. Zero asks for the innermost one.
    uint64_t native_stack;
    uint32_t offset, function_start;
    uint32_t personality, exception_table;
    uint32_t landing_pad;
    uint32_t is_interrupted;
};

// These two record where they return to, so a library function has to reach them by a tail call.
// That needs equal signatures, hence the unused parameter.
int __stockade_service_save(void *point, void *unused);
int __stockade_service_swap(void *point, void *target);
_Noreturn void __stockade_service_jump(const struct jump_point *target, long value, long coroutine_has_ended);

// Steps outwards to the next frame, or to the next with an exception table. Returns zero at the end.
long __stockade_service_next_frame(struct frame *frame, long handlers_only);
_Noreturn void __stockade_service_land(uint64_t return_slot, uint64_t exception, uint64_t selector);
// Returns -1 if no function holds the offset.
long __stockade_service_function_start(uint64_t offset);

unsigned long __stockade_service_default_stack_size(void);
long __stockade_service_thread_name(long thread, const char *new_name, char *old_name);
// Makes the host of a library flush the standard streams when the call returns.
void __stockade_service_output_begins(void);
