// Tags, and the table of bounds that compiled code reads. docs/checked-mode.md explains the scheme, and
// crates/stockade-compiler/src/check/runtime.rs holds the compiler's side of these layouts.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// A pointer's tag says what kind of object it came from. Zero means that nobody knows.
enum {
    FIRST_GLOBAL_TAG = 1,
    FIRST_THREAD_LOCAL_TAG = 6144,
    FIRST_LARGE_BLOCK_TAG = 7168,
    FIRST_STACK_TAG = 8192,
    FIRST_LARGE_STACK_TAG = 12288,
    FIRST_BLOCK_TAG = 16384,
    TAG_COUNT = 32768,
};

#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
// Compiled code keeps all its registers across a call of such a function, which must call no other that
// returns.
#define KEEPS_REGISTERS __attribute__((preserve_all, nothrow))
// The sysroot's own function, which one in this folder hides.
#define UNCHECKED(name) __stockade_unchecked_##name

// A place in the source. The compiler makes these.
struct __attribute__((aligned(16))) site {
    uint32_t archived_count;
    char text[];
};

// `start` has the tag.
struct object {
    uint64_t start;
    uint32_t size, site;
};

// One live object with this tag, which a miss may replace by another; or, with ENDED in both words,
// the last that ended. Threads write these words without a lock, so they can only ever allow an access.
struct bounds {
    volatile uint64_t start, end;
};

#define ENDED (UINT64_C(1) << 63)

extern struct bounds __stockade_check_bounds[TAG_COUNT];
// Where the user's code last called something that may allocate or free.
extern _Thread_local uint32_t __stockade_check_site;

extern const struct {
    const struct global {
        uint64_t start, size, site;
    } *globals;

    uint64_t global_count, finds_leaks;
} __stockade_check_program;

enum action { READ, WRITE, FREE };

INLINE uint32_t tag_of(uint64_t pointer) { return pointer >> 32 & (TAG_COUNT - 1); }

INLINE void *untagged(uint64_t pointer) { return (void *)(uintptr_t)(uint32_t)pointer; }

INLINE uint64_t tagged(const void *address, uint64_t tag) { return tag << 32 | (uint32_t)(uintptr_t)address; }

INLINE bool is_stack_tag(uint32_t tag) { return tag >= FIRST_STACK_TAG && tag < FIRST_BLOCK_TAG; }

INLINE bool is_large_block_tag(uint32_t tag) { return tag >= FIRST_LARGE_BLOCK_TAG && tag < FIRST_STACK_TAG; }

INLINE struct bounds *bounds_of(uint64_t pointer) { return &__stockade_check_bounds[tag_of(pointer)]; }

// With a size of zero, the end of the object counts too.
INLINE bool holds(struct object object, uint64_t pointer, uint64_t size) {
    return pointer - object.start <= object.size && size <= object.size - (pointer - object.start);
}

// A base pointer that is far below its object has borrowed from the tag. Each large block has the tag below
// its own to itself, and keeps a second copy of its bounds there.
#define ONE_TAG (UINT64_C(1) << 32)

INLINE void remember(struct object object) {
    struct bounds *bounds = bounds_of(object.start);
    bounds->start = object.start;
    bounds->end = object.start + object.size;
}

INLINE void remember_ended(struct object object, uint32_t ending_site) {
    struct bounds *bounds = bounds_of(object.start);
    bounds->start = ENDED | (uint64_t)object.size << 32 | (uint32_t)object.start;
    bounds->end = ENDED | (uint64_t)object.site << 32 | ending_site;
}

// The object that `remember_ended` left for this pointer's tag, if the pointer is in it.
INLINE bool find_ended(uint64_t pointer, struct object *object, uint32_t *ending_site) {
    uint64_t start = bounds_of(pointer)->start, end = bounds_of(pointer)->end;
    *object = (struct object){tagged(untagged(start), tag_of(pointer)), (start & ~ENDED) >> 32,
                              (end & ~ENDED) >> 32};
    *ending_site = end;
    return start & ENDED && holds(*object, pointer, 0);
}

// objects.c
// The live object that has the pointer's tag, and holds the pointer or ends at it.
bool __stockade_check_find(uint64_t pointer, struct object *object);
// How many bytes from the pointer on belong to its object.
size_t __stockade_check_room(const void *pointer);

// registry.c: thread-locals and large blocks, which cannot be found from an address.
struct record {
    struct record *next;
    _Atomic uint64_t start; // Zero if the record is spare.
    uint32_t size, site;
    void *block;
    bool is_reached;
};

bool __stockade_check_register(struct object object, void *block);
struct record *__stockade_check_record_of(uint64_t pointer);
struct record *__stockade_check_records(uint32_t tag);

// heap.c
// The last word of each small block.
struct trailer {
    uint64_t size : 20, site : 27, tag : 14, is_aligned : 1, is_reached : 1, is_live : 1;
};
// The small block around an address, live or not.
struct trailer *__stockade_check_block_at(uint32_t address, struct object *object);
// The first address from this one on that is in a small block, or 4 GiB.
uint64_t __stockade_check_next_block(uint64_t address);
// Whether the pointer is in a block that was freed, and is still known.
bool __stockade_check_find_freed(uint64_t pointer, struct object *object, uint32_t *freeing_site);

// report.c
__attribute__((cold)) KEEPS_REGISTERS _Noreturn void
__stockade_check_report(uint64_t root, uint64_t pointer, uint64_t size, enum action action);

INLINE void check(const void *pointer, size_t size, enum action action) {
    if (!LIKELY(size <= __stockade_check_room(pointer)))
        __stockade_check_report((uint64_t)pointer, (uint64_t)pointer, size, action);
}
