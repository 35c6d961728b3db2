// Large blocks. Each is a range of pages of its own, so that it grows without a copy and its addresses
// are free again afterwards. A few freed ranges are kept, because a fresh page costs a fault.

#define LARGE_THRESHOLD (512 * MI_KiB)
#define LARGEST_BLOCK ((size_t)UINT32_MAX)
#define CACHE_LIMIT (64 * MI_MiB)

enum { CACHE_SLOTS = 64, HEADER_ROOM = 64 };

struct range {
    char *start;
    size_t size;
};

// Lies just below the block.
struct header {
    struct range range;
    uintptr_t seal;
};

static struct {
    pthread_mutex_t lock;
    // The oldest first. No two touch.
    struct range ranges[CACHE_SLOTS];
    size_t count, size;
} cache = {PTHREAD_MUTEX_INITIALIZER};

// What large blocks and the cache hold now, and the least that was since the arenas were purged.
// The cache's lock guards both.
static size_t mapped, least_mapped;

static size_t whole_pages(size_t size) { return mi_align_up(size, PAGE); }

// Cuts `size` bytes off the front of a cached range.
static char *cache_cut(size_t index, size_t size) {
    struct range *range = &cache.ranges[index];
    char *start = range->start;
    *range = (struct range){start + size, range->size - size};
    cache.size -= size;
    if (range->size == 0) memmove(range, range + 1, (--cache.count - index) * sizeof *range);
    return start;
}

static void unmap(char *start, size_t size) {
    munmap(start, size);
    mapped -= size;
    if (mapped < least_mapped) least_mapped = mapped;
}

static void cache_evict_oldest(void) {
    size_t size = cache.ranges[0].size;
    unmap(cache_cut(0, size), size);
}

static void large_drop_cache(void) {
    pthread_mutex_lock(&cache.lock);
    while (cache.count) cache_evict_oldest();
    pthread_mutex_unlock(&cache.lock);
}

// Takes the best fit, or else what starts at `start` if that is given.
static char *cache_take(char *start, size_t size) {
    pthread_mutex_lock(&cache.lock);
    struct range *best = NULL;
    for (struct range *range = cache.ranges; range < cache.ranges + cache.count; range++)
        if (range->size >= size && (start ? range->start == start : !best || range->size < best->size))
            best = range;
    start = best ? cache_cut(best - cache.ranges, size) : NULL;
    pthread_mutex_unlock(&cache.lock);
    return start;
}

static void cache_insert(struct range range) {
    for (size_t index = cache.count; index-- > 0;) {
        struct range other = cache.ranges[index];
        if (other.start + other.size == range.start)
            range.start = other.start;
        else if (range.start + range.size != other.start)
            continue;
        range.size += other.size;
        cache_cut(index, other.size);
    }
    if (cache.count == CACHE_SLOTS) cache_evict_oldest();
    cache.ranges[cache.count++] = range;
    cache.size += range.size;
    while (cache.size > CACHE_LIMIT) cache_evict_oldest();
}

static void cache_put(struct range range) {
    pthread_mutex_lock(&cache.lock);
    if (range.size > CACHE_LIMIT / 2)
        unmap(range.start, range.size);
    else
        cache_insert(range);
    pthread_mutex_unlock(&cache.lock);
}

// Maps `size` more bytes, after `old` if that is not empty. The new pages are not yet touched, so idle
// memory that goes back now never adds to the peak. Some may stay, or a steady load would fault forever.
static char *map_more(struct range old, size_t size) {
    char *start = old.size ? mremap(old.start, old.size, old.size + size, MREMAP_MAYMOVE) : map(size);
    if (!start || start == MAP_FAILED) return NULL;
    pthread_mutex_lock(&cache.lock);
    size_t slack = 2 * MI_MiB + mapped / 8, before = cache.size;
    mapped += size;
    while (cache.size > slack && before - cache.size < size) cache_evict_oldest();
    bool has_grown = mapped > least_mapped + slack;
    if (has_grown) least_mapped = mapped;
    pthread_mutex_unlock(&cache.lock);
    if (has_grown && !_mi_preloading()) mi_arenas_purge();
    return start;
}

static void *seal(char *block, struct range range) {
    ((struct header *)block)[-1] = (struct header){range, ~(uintptr_t)block};
    return block;
}

static struct header *header_of(void *block) {
    struct header *header = (struct header *)block - 1;
    if (header->seal != ~(uintptr_t)block) corrupted("free(): invalid pointer");
    return header;
}

static size_t large_size(void *block) {
    struct range range = header_of(block)->range;
    return range.start + range.size - (char *)block;
}

static void *large_allocate(size_t size, size_t alignment, bool zero) {
    if (alignment < HEADER_ROOM) alignment = HEADER_ROOM;
    struct range range = {.size = whole_pages(alignment + (size ? size : 1))};
    range.start = cache_take(NULL, range.size);
    if (!range.start) {
        if (!(range.start = map_more((struct range){0}, range.size))) return NULL;
        zero = false;
    }
    char *block = mi_align_up_ptr(range.start + HEADER_ROOM, alignment);
    if (zero) memset(block, 0, size);
    return seal(block, range);
}

__attribute__((noinline)) static void large_free(void *block) {
    struct header *header = header_of(block);
    header->seal = 0;
    cache_put(header->range);
}

static void *large_resize(void *block, size_t size) {
    struct range old = header_of(block)->range;
    size_t offset = (char *)block - old.start;
    struct range new = {old.start, whole_pages(offset + size)};
    if (new.size < old.size) {
        cache_put((struct range){old.start + new.size, old.size - new.size});
    } else if (new.size > old.size && !cache_take(old.start + old.size, new.size - old.size)) {
        if (!(new.start = map_more(old, new.size - old.size))) return NULL;
    }
    return seal(new.start + offset, new);
}
