// The malloc family: mimalloc for small blocks, and mappings of their own for large ones.
// All is one unit, so that mimalloc's fast paths are inlined and its unused features fall away.
// Headers: glibc
// Includes: mimalloc/include mimalloc/src
// Replaces: malloc
// Exports: malloc calloc realloc free memalign aligned_alloc posix_memalign pvalloc
// Exports: malloc_usable_size malloc_trim mallopt __libc_*
#include "mimalloc_port.h"

#include "arenas.h"
#include "large.h"

#include <malloc.h>

// mimalloc gives an 8-byte block only 8-byte alignment; programs count on glibc's 16.
static inline size_t padded(size_t size) { return size < 16 ? 16 : size; }

static void release_idle_memory(void) {
    large_drop_cache();
    if (!_mi_preloading()) arenas_release();
}

// After a failure, gives the host all idle memory, which may make room under the isolate's limit.
static bool make_room(size_t size) {
    errno = ENOMEM;
    if (size > LARGEST_BLOCK) return false;
    release_idle_memory();
    return true;
}

static void *try_allocate(size_t size, size_t alignment, bool zero) {
    if (size > LARGEST_BLOCK || alignment > LARGEST_BLOCK) return NULL;
    if (size >= LARGE_THRESHOLD || alignment > MI_ARENA_SLICE_SIZE)
        return large_allocate(size, alignment, zero);
    if (alignment > MI_MAX_ALIGN_SIZE) return mi_malloc_aligned(padded(size), alignment);
    return zero ? mi_zalloc(padded(size)) : mi_malloc(padded(size));
}

__attribute__((noinline)) static void *allocate(size_t size, size_t alignment, bool zero) {
    void *block = try_allocate(size, alignment, zero);
    if (!block && make_room(size)) block = try_allocate(size, alignment, zero);
    if (!block) errno = ENOMEM;
    return block;
}

__attribute__((flatten)) void *__libc_malloc(size_t size) {
    if (mi_likely(size <= MI_SMALL_SIZE_MAX)) {
        size = padded(size);
        if (mi_likely(mi_theap_get_free_small_page(_mi_theap_default(), size, false)->free))
            return mi_malloc_small(size);
    }
    return allocate(size, 1, false);
}

void __libc_free(void *block) {
    mi_page_t *page = mi_checked_ptr_page(block);
    if (mi_likely(page))
        mi_free_nonnull(block, page, true);
    else if (block)
        large_free(block);
}

void *__libc_calloc(size_t count, size_t size) {
    size_t total;
    return allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, 1, true);
}

size_t malloc_usable_size(void *block) {
    mi_page_t *page = mi_checked_ptr_page(block);
    return page ? _mi_page_usable_size(page, block) : block ? large_size(block) : 0;
}

void *__libc_realloc(void *block, size_t size) {
    if (!block) return __libc_malloc(size);
    if (size == 0) {
        __libc_free(block);
        return NULL;
    }
    size_t old_size = malloc_usable_size(block);
    if (mi_checked_ptr_page(block)) {
        if (size <= old_size && padded(size) >= old_size / 2) return block;
    } else if (size >= LARGE_THRESHOLD / 2 && size <= LARGEST_BLOCK) {
        if (size <= old_size && size >= old_size - old_size / 4) return block;
        // A block that grows in small steps gets room to spare, or each page would cost a system call.
        size_t roomy = old_size + old_size / 8;
        void *resized = large_resize(block, size > old_size && size < roomy ? roomy : size);
        if (!resized && make_room(size)) resized = large_resize(block, size);
        if (resized) return resized;
    }
    void *moved = __libc_malloc(size);
    if (!moved) return size <= old_size ? block : NULL;
    memcpy(moved, block, size < old_size ? size : old_size);
    __libc_free(block);
    return moved;
}

void *__libc_memalign(size_t alignment, size_t size) {
    size_t power = 1;
    while (power < alignment && power <= LARGEST_BLOCK) power *= 2;
    return allocate(size, power, false);
}

void *malloc(size_t size) __attribute__((alias("__libc_malloc")));
void *calloc(size_t count, size_t size) __attribute__((alias("__libc_calloc")));
void *realloc(void *block, size_t size) __attribute__((alias("__libc_realloc")));
void free(void *block) __attribute__((alias("__libc_free")));
void *memalign(size_t alignment, size_t size) __attribute__((alias("__libc_memalign")));
void *aligned_alloc(size_t alignment, size_t size) __attribute__((alias("__libc_memalign")));

int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || (alignment & (alignment - 1))) return EINVAL;
    void *block = allocate(size, alignment, false);
    if (!block) return ENOMEM;
    *result = block;
    return 0;
}

void *pvalloc(size_t size) { return allocate(size > LARGEST_BLOCK ? size : whole_pages(size), PAGE, false); }

int malloc_trim(size_t keep) {
    large_drop_cache();
    mi_collect(true);
    return 1;
}

// Its parameters tune glibc's allocator, and change no result.
int mallopt(int parameter, int value) { return 1; }
