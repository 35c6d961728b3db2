// Coroutines. The host gives each a native stack of its own when it first runs.
// Headers: glibc
// Object: ucontext
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ucontext.h>

#include "services.h"

enum { IN_REGISTERS = 6, MAX_ARGUMENTS = 64 };

// What makecontext() leaves at the top of a coroutine's stack.
struct start {
    void (*function)(void);
    ucontext_t *successor;
    long count, arguments[];
};

// A structure passed by value lies where further arguments would.
struct further_arguments {
    long values[MAX_ARGUMENTS - IN_REGISTERS];
};

// The general registers of a ucontext_t are left to what programs read there.
static struct jump_point *point_of(ucontext_t *context) { return (void *)context->__fpregs_mem._xmm; }

static void save_modes(ucontext_t *context) {
    context->uc_mcontext.fpregs = &context->__fpregs_mem;
    __asm__ volatile("fnstcw %0" : "=m"(context->__fpregs_mem.cwd));
    __asm__ volatile("stmxcsr %0" : "=m"(context->__fpregs_mem.mxcsr));
}

static void restore_modes(const ucontext_t *context) {
    __asm__ volatile("fldcw %0" : : "m"(context->__fpregs_mem.cwd));
    __asm__ volatile("ldmxcsr %0" : : "m"(context->__fpregs_mem.mxcsr));
}

static _Noreturn void switch_to(ucontext_t *context, bool coroutine_has_ended) {
    sigprocmask(SIG_SETMASK, &context->uc_sigmask, NULL);
    restore_modes(context);
    __stockade_service_jump(point_of(context), 0, coroutine_has_ended);
}

// Under another name, because clang knows the usual signature.
int get_context(void *data, void *unused) __asm__("getcontext");

int get_context(void *data, void *unused) {
    ucontext_t *context = data;
    save_modes(context);
    sigprocmask(SIG_BLOCK, NULL, &context->uc_sigmask);
    __attribute__((musttail)) return __stockade_service_save(point_of(context), unused);
}

int setcontext(ucontext_t *context) { switch_to(context, false); }

int swapcontext(void *old_data, void *new_data) {
    ucontext_t *old = old_data, *new = new_data;
    save_modes(old);
    sigprocmask(SIG_SETMASK, &new->uc_sigmask, &old->uc_sigmask);
    restore_modes(new);
    __attribute__((musttail)) return __stockade_service_swap(point_of(old), point_of(new));
}

// Apart, so that only these calls pay the stack for it.
__attribute__((noinline)) static void call_with_many(const struct start *start) {
    const long *each = start->arguments;
    struct further_arguments further;
    memcpy(&further, each + IN_REGISTERS, (start->count - IN_REGISTERS) * sizeof *each);
    typedef void function(long, long, long, long, long, long, struct further_arguments);
    ((function *)start->function)(each[0], each[1], each[2], each[3], each[4], each[5], further);
}

static _Noreturn void run_coroutine(const struct start *start) {
    const long *each = start->arguments;
    typedef void function(long, long, long, long, long, long);
    if (start->count > IN_REGISTERS)
        call_with_many(start);
    else
        ((function *)start->function)(each[0], each[1], each[2], each[3], each[4], each[5]);
    if (!start->successor) exit(0);
    switch_to(start->successor, true);
}

// As in glibc, each argument keeps 64 bits, so pointers pass too.
void makecontext(ucontext_t *context, void (*function)(void), int count, ...) {
    if (count > MAX_ARGUMENTS) {
        fprintf(stderr, "makecontext: more than %d arguments; pass a structure\n", MAX_ARGUMENTS);
        abort();
    }
    uintptr_t bottom = (uintptr_t)context->uc_stack.ss_sp, top = bottom + context->uc_stack.ss_size;
    size_t size = sizeof(struct start) + (count < IN_REGISTERS ? IN_REGISTERS : count) * sizeof(long);
    struct start *start = (void *)((top - size) & -16);
    *start = (struct start){function, context->uc_link, count};
    va_list arguments;
    va_start(arguments, count);
    for (int index = 0; index < count; index++) start->arguments[index] = va_arg(arguments, long);
    va_end(arguments);
    *point_of(context) = (struct jump_point){.registers = {(uintptr_t)start},
                                             .code = (uintptr_t)run_coroutine,
                                             .stack_pointer = (uintptr_t)start,
                                             .stack_limit = bottom};
}
