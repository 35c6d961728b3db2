// mimalloc, set up for 4 GiB of address space, with fixed options and our own layer to the system.
// It starts on the first allocation, reads no file, clock or environment, and prints nothing.
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NDEBUG 1
#define MI_DEBUG 0
#define MI_STATS 0
#define MI_PROFILE 0
#define MI_NO_PTHREAD_ATFORK 1
#define MI_OS_HAS_GUARD_PAGES 0
#define MI_DEFAULT_VIRTUAL_ADDRESS_BITS 32
// The alternative aligns arenas to 256 MiB.
#define MI_FREE_USE_PAGEMAP 1
// Slices of 32 KiB, in arenas that are multiples of 4 MiB.
#define MI_ARENA_SLICE_SHIFT 15
#define MI_BCHUNK_BITS_SHIFT 7
#define MI_PROCESS_INIT_HOOK on_start

#include <mimalloc.h>
#include <mimalloc/types.h>
// This selects code that asks the processor for string instructions, which a guest cannot use.
#undef MI_ARCH_X64
#include <mimalloc/internal.h>
#include <mimalloc/util/options.h>

#define _mi_warning_message(...) ((void)0)
#define _mi_verbose_message(...) ((void)0)
#define _mi_trace_message(...) ((void)0)
#define _mi_error_message(error, ...) on_error(error)
#define _mi_fatal_error(...) corrupted("malloc(): cannot go on")

enum { PAGE = 4096 };

__attribute__((cold)) static _Noreturn void corrupted(const char *message) {
    fputs(message, stderr);
    fputc('\n', stderr);
    abort();
}

static void on_error(int error) {
    if (error == EAGAIN) corrupted("free(): double free detected");
    if (error == EFAULT) corrupted("malloc(): corrupted heap");
}

// Spares four system calls that ask whether the program is set-user-id.
#define getauxval(type) 1
#include <prim/os.c>
#undef getauxval

#include <prim/prim-tls.c>
#include <util/libc.c>
#include <util/memid.c>
#include <util/random.c>
#include <util/stats.c>
#include <util/threadlocal.c>

// arenas.h has the one that counts.
#define _mi_arena_reserve mi_arena_reserve_by_gigabytes
#include <arena/arena.c>
#undef _mi_arena_reserve
bool _mi_arena_reserve(mi_subproc_t *subproc, size_t needed, bool allow_large, mi_arena_id_t *id);

// Nothing forks, profiles or reads statistics, and every image would carry the code.
#include <mimalloc/heap/subproc.h>
#include <mimalloc/profile/sample-profile.h>
#define _mi_fork_child_try_collect() ((void)0)
#define _mi_stats_merge_into(to, from) ((void)0)
#define _mi_theap_profilers_check(heap) ((void)0)
#define _mi_theap_malloc_sampled(...) NULL

#include <alloc/alloc-aligned.c>
#include <alloc/alloc-generic.c>
#include <alloc/alloc.c>
#include <alloc/page-queue.c>
#include <alloc/page.c>
#include <arena/arena-alloc.c>
#include <arena/arena-heap.c>
#include <arena/arena-page-alloc.c>
#include <arena/arena-page.c>
#include <arena/bitmap-chunk.c>
#include <arena/bitmap.c>
#include <heap/heap.c>
#include <heap/page-map.c>
#include <heap/process.c>
#include <heap/theap.c>

#undef _mi_fork_child_try_collect
#undef _mi_theap_profilers_check
#undef _mi_theap_malloc_sampled
#include <heap/subproc.c>
#include <profile/sample-guarded.c>
#include <profile/sample-profile.c>

__attribute__((always_inline)) long mi_option_get(mi_option_t option) {
    switch (option) {
    // The clock stands still, so that memory is purged only when we ask for it.
    case mi_option_purge_delay:
    case mi_option_arena_purge_mult:
    case mi_option_purge_decommits:
    case mi_option_use_numa_nodes: return 1;
    case mi_option_arena_max_object_size:
    case mi_option_arena_purge_immediate_size: return 4 * MI_MiB;
    case mi_option_generic_collect: return 10000;
    case mi_option_page_full_retain: return 2;
    case mi_option_page_max_candidates: return 4;
    case mi_option_page_max_reclaim: return -1;
    case mi_option_page_cross_thread_max_reclaim: return 32;
    default: return 0;
    }
}

long _mi_option_get_fast(mi_option_t option) { return mi_option_get(option); }

size_t mi_option_get_size(mi_option_t option) { return mi_option_get(option); }

bool mi_option_is_enabled(mi_option_t option) { return mi_option_get(option) != 0; }

long mi_option_get_clamp(mi_option_t option, long least, long most) {
    long value = mi_option_get(option);
    return value < least ? least : value > most ? most : value;
}

void on_start(void) { mi_atomic_store_relaxed(&_mi_process.libc_is_initialized, 1); }

void(_mi_error_message)(int error, const char *format, ...) { on_error(error); }

void _mi_options_init(void) {}

bool _mi_thread_in_callback(void) { return false; }

void _mi_reentry_fatal(const char *message) { corrupted("malloc(): called again from a signal handler"); }

void _mi_error_block_next_is_invalid(const mi_page_t *page, const mi_block_t *block, const mi_block_t *next) {
    on_error(EFAULT);
}

// When mmap and mprotect run out of memory they call the allocator, so the allocator must not call them.
extern void (*__stockade_release_idle_memory)(void);
static void release_idle_memory(void);

static void *map_at(void *address, size_t size, int protection) {
    long flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0);
    return (void *)syscall(SYS_mmap, address, size, protection, flags, -1L, 0L);
}

static void *map(size_t size) {
    __stockade_release_idle_memory = release_idle_memory;
    void *start = map_at(NULL, size, PROT_READ | PROT_WRITE);
    return start == MAP_FAILED ? NULL : start;
}

static int error_of(int result) { return result ? errno : 0; }

void _mi_prim_mem_init(mi_os_mem_config_t *config) {
    config->page_size = config->alloc_granularity = PAGE;
    config->virtual_address_bits = 32;
    config->has_overcommit = config->has_partial_free = config->has_virtual_reserve = true;
}

int _mi_prim_alloc(void *hint, size_t size, size_t alignment, bool commit, bool allow_large, bool *is_large,
                   bool *is_zero, void **start) {
    *is_large = false;
    *is_zero = true;
    return (*start = map(size)) ? 0 : ENOMEM;
}

int _mi_prim_free(void *start, size_t size) { return error_of(munmap(start, size)); }

int _mi_prim_commit(void *start, size_t size, bool *is_zero) {
    *is_zero = false;
    return error_of(syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE));
}

int _mi_prim_reset(void *start, size_t size, bool eager) {
    return error_of(madvise(start, size, MADV_DONTNEED));
}

int _mi_prim_decommit(void *start, size_t size, bool *needs_recommit, bool *is_zero) {
    int error = _mi_prim_reset(start, size, true);
    *needs_recommit = false;
    *is_zero = !error;
    return error;
}

int _mi_prim_protect(void *start, size_t size, mi_protect_t protection) { return ENOTSUP; }

int _mi_prim_guard(void *start, size_t size, bool set, bool is_committed) { return ENOTSUP; }

size_t _mi_prim_numa_node(void) { return 0; }

size_t _mi_prim_numa_node_count(void) { return 1; }

mi_msecs_t _mi_prim_clock_now(void) { return 1; }

bool _mi_is_redirected(void) { return false; }

bool _mi_prim_thread_is_in_threadpool(void) { return false; }

bool _mi_prim_process_is_killed(void) { return false; }

void _mi_prim_thread_init(void) {}

void _mi_prim_thread_yield(void) { sched_yield(); }

// Randomness only serves mimalloc's hardened modes, which are off.
bool _mi_prim_random_buf(void *buffer, size_t size) {
    memset(buffer, 1, size);
    return true;
}

static pthread_key_t thread_exit_key = -1;

static void on_thread_exit(void *heap) { _mi_thread_done(mi_ptr_signed_from_ptr(mi_theap_t, heap)); }

void _mi_prim_thread_init_auto_done(void) { pthread_key_create(&thread_exit_key, on_thread_exit); }

void _mi_prim_thread_associate_default_theap(mi_ptr_signed(mi_theap_t) heap) {
    if (thread_exit_key != (pthread_key_t)-1)
        pthread_setspecific(thread_exit_key, mi_ptr_signed_as_ptr(void, heap));
}
