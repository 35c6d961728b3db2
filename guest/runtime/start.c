// The start of a program or a library: thread-locals, libc's own state, constructors, main.
// Replaces: env/__libc_start_main.c env/__stack_chk_fail.c thread/__set_thread_area.c
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pthread_impl.h"
#include "services.h"

// abi::ThreadSlot::ThreadPointer.
#define THREAD_POINTER (*(void *volatile __seg_fs *)0x53544b10)

typedef void constructor(int count, char **arguments, char **environment);

extern constructor *const __preinit_array_start[], *const __preinit_array_end[];
extern constructor *const __init_array_start[], *const __init_array_end[];

extern const struct {
    uint64_t image, image_size, size, align;
} __stockade_tls;

extern void (*__stockade_on_output)(void);
int main(int count, char **arguments, char **environment);

void *__dso_handle = &__dso_handle;
uintptr_t __stack_chk_guard;

int __set_thread_area(void *pointer) {
    THREAD_POINTER = pointer;
    return 0;
}

static _Noreturn void fail(const char *message) {
    __syscall(SYS_write, STDERR_FILENO, message, strlen(message));
    for (;;) __syscall(SYS_exit_group, 125);
}

// Nothing here may touch a thread-local, errno included.
static void create_main_thread(char *stack_limit, char *stack_top) {
    static struct tls_module module;
    // Enough for most guests, which then start without a mapping.
    static _Alignas(16) unsigned char small_block[3072];
    size_t align = __stockade_tls.align < 16 ? 16 : __stockade_tls.align;
    module = (struct tls_module){.image = (void *)__stockade_tls.image,
                                 .len = __stockade_tls.image_size,
                                 .size = __stockade_tls.size,
                                 .align = align,
                                 .offset = __stockade_tls.size};
    libc.tls_head = &module;
    libc.tls_cnt = 1;
    libc.tls_align = align;
    libc.tls_size = (2 * sizeof(void *) + sizeof(struct pthread) + module.size + align + 15) & -16;
    long memory = (long)small_block;
    if (libc.tls_size > sizeof small_block)
        memory =
            __syscall(SYS_mmap, 0, libc.tls_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory < 0) fail("the memory limit leaves no room for the guest's thread-locals; raise it\n");
    pthread_t self = __copy_tls((unsigned char *)memory);
    self->stack = stack_top;
    self->stack_size = stack_top - stack_limit;
    __init_tp(self);
}

// Not inlined, because the compiler takes the thread pointer for a constant and could read it early.
__attribute__((noinline)) static void initialise(int count, char **arguments) {
    char **environment = arguments + count + 1, **end = environment;
    while (*end) end++;
    __environ = environment;
    libc.auxv = (size_t *)(end + 1);
    libc.page_size = 4096;
    __default_stacksize = DEFAULT_STACK_MAX;
    __default_guardsize = 4096;
    __progname = __progname_full = count ? arguments[0] : "";
    for (char *at = __progname; *at; at++)
        if (*at == '/') __progname = at + 1;

    for (constructor *const *each = __preinit_array_start; each < __preinit_array_end; each++)
        (*each)(count, arguments, __environ);
    for (constructor *const *each = __init_array_start; each < __init_array_end; each++)
        (*each)(count, arguments, __environ);
}

__attribute__((noinline)) static _Noreturn void run(int count, char **arguments) {
    exit(main(count, arguments, __environ));
}

// `stack` is laid out as by Linux: the count of arguments, then the arguments, variables and auxiliary
// vector.
_Noreturn void __stockade_entry_program_start(long *stack, char *stack_limit, char *stack_top) {
    create_main_thread(stack_limit, stack_top);
    initialise(stack[0], (char **)(stack + 1));
    run(stack[0], (char **)(stack + 1));
}

void __stockade_entry_library_start(long *stack, char *stack_limit, char *stack_top) {
    create_main_thread(stack_limit, stack_top);
    __stockade_on_output = __stockade_service_output_begins;
    initialise(stack[0], (char **)(stack + 1));
}

_Noreturn void __stack_chk_fail(void) {
    static const char message[] = "*** stack smashing detected ***: terminated\n";
    __syscall(SYS_write, STDERR_FILENO, message, sizeof message - 1);
    abort();
}
