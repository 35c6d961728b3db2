// The malloc family of checked programs: the usual allocator, with a tag, a size and a site for each block.
// Headers: glibc
// Includes: mimalloc/include mimalloc/src
// Exports: malloc calloc realloc free memalign aligned_alloc posix_memalign pvalloc
// Exports: malloc_usable_size malloc_trim mallopt __libc_* __stockade_check_*
#define malloc(...) plain_malloc(__VA_ARGS__)
#define calloc(...) plain_calloc(__VA_ARGS__)
#define realloc(...) plain_realloc(__VA_ARGS__)
#define free(...) plain_free(__VA_ARGS__)
#define memalign(...) plain_memalign(__VA_ARGS__)
#define aligned_alloc(...) plain_aligned_alloc(__VA_ARGS__)
#define posix_memalign(...) plain_posix_memalign(__VA_ARGS__)
#define pvalloc(...) plain_pvalloc(__VA_ARGS__)
#define malloc_usable_size(...) plain_usable_size(__VA_ARGS__)
#include "../malloc/malloc.c"
#undef malloc
#undef calloc
#undef realloc
#undef free
#undef memalign
#undef aligned_alloc
#undef posix_memalign
#undef pvalloc
#undef malloc_usable_size

#include <stdatomic.h>

#include "checked.h"

enum {
    // Primes, so that no loop with a round count brings a tag back to its old address.
    BLOCK_TAGS = 16381,
    BLOCK_TAGS_OF_A_THREAD = 4093,
    LARGE_BLOCK_TAGS = 509,
    LEAST_SIZE_WORTH_KEEPING = 512,
    MOST_TAGS_SKIPPED = 32,
    // The table forgets a freed block when its tag comes round again. The first few of each site are kept.
    ARCHIVED_PER_SITE = 16,
    ARCHIVE_SIZE = 2048,
};

static _Thread_local struct {
    uint32_t next, end, number;
} tags;

static struct {
    _Atomic uint32_t count;

    struct {
        // Inverted, so that the search for leaks does not take it for a pointer.
        uint64_t inverted_start;
        uint32_t size, site, freeing_site;
    } blocks[ARCHIVE_SIZE];
} archive;

// A live block, and where its facts are kept.
struct block {
    struct object object;
    void *memory;
    struct trailer *trailer;
    struct record *record;
};

// Threads take turns with a quarter of the tags each, so that they write different lines of the table.
__attribute__((noinline)) static void start_round_of_tags(void) {
    static _Atomic uint32_t thread_count;
    if (!tags.number) tags.number = ++thread_count;
    tags.next = FIRST_BLOCK_TAG + (tags.number - 1) % 4 * 4096;
    tags.end = tags.next + (thread_count == 1 ? BLOCK_TAGS : BLOCK_TAGS_OF_A_THREAD);
}

INLINE uint32_t next_tag(void) {
    if (!LIKELY(tags.next != tags.end)) start_round_of_tags();
    return tags.next++;
}

// To find such a block again costs a read of its far end, which is seldom in the cache.
INLINE bool is_worth_keeping(uint32_t tag) {
    uint64_t start = __stockade_check_bounds[tag].start;
    return !(start & ENDED) && __stockade_check_bounds[tag].end - start >= LEAST_SIZE_WORTH_KEEPING;
}

INLINE struct trailer *trailer_of(void *memory, const mi_page_t *page) {
    return (struct trailer *)((char *)memory + mi_page_block_size(page)) - 1;
}

// Where a block with a large alignment keeps the distance to its start.
INLINE uint32_t *shift_of(struct trailer *trailer) { return (uint32_t *)trailer - 1; }

INLINE struct trailer *small_block_at(uint32_t address, struct object *object, void **memory) {
    const mi_page_t *page = mi_checked_ptr_page(untagged(address));
    if (!page) return NULL;
    uint32_t offset = address - (uintptr_t)mi_page_start(page), size = mi_page_block_size(page);
    if (offset >= mi_page_size(page)) return NULL;
    char *start = *memory = untagged(address - offset % size);
    struct trailer *trailer = trailer_of(start, page), facts = *trailer;
    if (facts.is_aligned) start += *shift_of(trailer);
    *object = (struct object){tagged(start, FIRST_BLOCK_TAG + facts.tag), facts.size, facts.site << 4};
    return trailer;
}

__attribute__((always_inline)) struct trailer *__stockade_check_block_at(uint32_t address,
                                                                         struct object *object) {
    void *memory;
    return small_block_at(address, object, &memory);
}

uint64_t __stockade_check_next_block(uint64_t address) {
    for (; address <= UINT32_MAX; address = mi_align_up(address + 1, MI_ARENA_SLICE_SIZE)) {
        const mi_page_t *page = mi_checked_ptr_page(untagged(address));
        uint64_t start = page ? (uintptr_t)mi_page_start(page) : 0;
        if (page && address < start + mi_page_size(page)) return address < start ? start : address;
    }
    return address;
}

__attribute__((noinline)) static void *protect_large(void *memory, void *start, size_t size) {
    static _Atomic uint32_t count;
    struct object object = {tagged(start, FIRST_LARGE_BLOCK_TAG + count++ % LARGE_BLOCK_TAGS * 2 + 1), size,
                            __stockade_check_site};
    if (!__stockade_check_register(object, memory)) {
        large_free(memory);
        return NULL;
    }
    remember(object);
    return (void *)object.start;
}

INLINE void *protect(void *memory, void *start, size_t size) {
    if (!memory) return NULL;
    const mi_page_t *page = mi_checked_ptr_page(memory);
    if (!LIKELY(page)) return protect_large(memory, start, size);
    uint32_t tag = next_tag();
    for (int tries = 0; !LIKELY(!is_worth_keeping(tag)) && tries < MOST_TAGS_SKIPPED; tries++)
        tag = next_tag();
    struct trailer *trailer = trailer_of(memory, page);
    if (start != memory) *shift_of(trailer) = (char *)start - (char *)memory;
    *trailer = (struct trailer){
        size, __stockade_check_site >> 4, tag - FIRST_BLOCK_TAG, start != memory, false, true};
    struct object object = {tagged(start, tag), size};
    remember(object);
    return (void *)object.start;
}

INLINE size_t with_room_for(size_t extra, size_t size) { return size > LARGEST_BLOCK ? size : size + extra; }

__attribute__((noinline)) static struct record *large_block_at(uint64_t pointer) {
    if (tag_of(pointer))
        return is_large_block_tag(tag_of(pointer)) ? __stockade_check_record_of(pointer) : NULL;
    // Without a tag, only the address can tell.
    struct record *record = NULL;
    for (uint32_t tag = FIRST_LARGE_BLOCK_TAG; !record && tag < FIRST_STACK_TAG; tag++)
        record = __stockade_check_record_of(tagged(untagged(pointer), tag));
    return record;
}

// Reports a pointer that is not the start of a live block.
INLINE struct block block_of(void *address) {
    uint64_t pointer = (uint64_t)address;
    struct block block = {0};
    block.trailer = small_block_at(pointer, &block.object, &block.memory);
    if (!LIKELY(block.trailer) && (block.record = large_block_at(pointer))) {
        block.object = (struct object){block.record->start, block.record->size, block.record->site};
        block.memory = block.record->block;
    }
    bool is_live = block.trailer ? block.trailer->is_live : block.record != NULL;
    if (!LIKELY(is_live && (pointer == block.object.start || address == untagged(block.object.start))))
        __stockade_check_report(pointer, pointer, 0, FREE);
    return block;
}

__attribute__((noinline)) static void add_to_archive(struct object object, struct site *site) {
    site->archived_count++;
    typeof(*archive.blocks) *entry = &archive.blocks[archive.count++ % ARCHIVE_SIZE];
    *entry = (typeof(*entry)){~object.start, object.size, object.site, (uintptr_t)site};
}

INLINE void retire(struct block block) {
    struct site *site = untagged(__stockade_check_site);
    if (LIKELY(block.trailer)) {
        block.trailer->is_live = false;
    } else {
        block.record->start = 0;
        bounds_of(block.object.start - ONE_TAG)->end = 0;
    }
    remember_ended(block.object, (uintptr_t)site);
    if (site && !LIKELY(site->archived_count >= ARCHIVED_PER_SITE)) add_to_archive(block.object, site);
}

bool __stockade_check_find_freed(uint64_t pointer, struct object *object, uint32_t *freeing_site) {
    for (uint32_t age = 1; age <= ARCHIVE_SIZE; age++) {
        const typeof(*archive.blocks) *entry = &archive.blocks[(archive.count - age) % ARCHIVE_SIZE];
        *object = (struct object){~entry->inverted_start, entry->size, entry->site};
        *freeing_site = entry->freeing_site;
        if (holds(*object, pointer, 0)) return true;
    }
    *freeing_site = 0;
    const struct trailer *trailer = __stockade_check_block_at(pointer, object);
    return trailer && !trailer->is_live && holds(*object, pointer, 0);
}

__attribute__((flatten)) void *malloc(size_t size) {
    void *memory = __libc_malloc(with_room_for(sizeof(struct trailer), size));
    return protect(memory, memory, size);
}

__attribute__((flatten)) void free(void *pointer) {
    if (!pointer) return;
    struct block block = block_of(pointer);
    retire(block);
    // The search for leaks reads trailers, also of blocks that will be cut from these bytes and never used.
    if (!LIKELY(!__stockade_check_program.finds_leaks) && block.trailer)
        memset(block.memory, 0, (char *)block.trailer - (char *)block.memory);
    __libc_free(block.memory);
}

void *calloc(size_t count, size_t each) {
    size_t size;
    if (__builtin_mul_overflow(count, each, &size)) size = SIZE_MAX;
    void *memory = allocate(with_room_for(sizeof(struct trailer), size), 1, true);
    return protect(memory, memory, size);
}

// The old pointer ends even if the block stays where it is.
void *realloc(void *pointer, size_t size) {
    if (!pointer) return malloc(size);
    if (size == 0) return free(pointer), NULL;
    struct block block = block_of(pointer);
    if (block.record && block.memory == untagged(block.object.start) && size >= LARGE_THRESHOLD) {
        void *memory = __libc_realloc(block.memory, size);
        if (memory) retire(block);
        return protect(memory, memory, size);
    }
    if (block.trailer && !block.trailer->is_aligned) {
        size_t room = (char *)block.trailer - (char *)block.memory;
        if (size <= room && size + sizeof(struct trailer) >= room / 2)
            return retire(block), protect(block.memory, block.memory, size);
    }
    void *moved = malloc(size);
    if (!moved) return NULL;
    memcpy(moved, pointer, size < block.object.size ? size : block.object.size);
    free(pointer);
    return moved;
}

void *memalign(size_t alignment, size_t size) {
    size_t power = MI_MAX_ALIGN_SIZE;
    if (alignment <= power) return malloc(size);
    while (power < alignment && power <= LARGEST_BLOCK) power *= 2;
    // The start is at most 16 bytes short of `power` further on, which leaves room for the shift and the
    // trailer.
    char *memory = __libc_malloc(with_room_for(power, size));
    return protect(memory, mi_align_up_ptr(memory, power), size);
}

void *aligned_alloc(size_t alignment, size_t size) __attribute__((alias("memalign")));

int posix_memalign(void **result, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || (alignment & (alignment - 1))) return EINVAL;
    check(result, sizeof *result, WRITE);
    void *block = memalign(alignment, size);
    if (!block) return ENOMEM;
    *result = block;
    return 0;
}

void *pvalloc(size_t size) { return memalign(PAGE, size > LARGEST_BLOCK ? size : whole_pages(size)); }

size_t malloc_usable_size(void *pointer) { return pointer ? block_of(pointer).object.size : 0; }
