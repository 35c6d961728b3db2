// Large blocks. Each is a range of pages of its own, so that it grows without a copy and its addresses
// are free again afterwards. A few freed ranges are kept, because a fresh page costs a fault.

#define LARGE_THRESHOLD (512 * MI_KiB)
#define LARGEST_BLOCK ((size_t)UINT32_MAX)
#define CACHE_LIMIT (64 * MI_MiB)
// Each time that this much has been mapped afresh, the arenas give back their idle pages.
#define PURGE_INTERVAL (4 * MI_MiB)

enum { CACHE_SLOTS = 32, HEADER_ROOM = 64 };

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

static _Atomic size_t mapped_since_purge;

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

static void cache_evict_oldest(void) {
    size_t size = cache.ranges[0].size;
    munmap(cache_cut(0, size), size);
}

static void cache_evict(size_t size) {
    pthread_mutex_lock(&cache.lock);
    size_t goal = cache.size > size ? cache.size - size : 0;
    while (cache.size > goal) cache_evict_oldest();
    pthread_mutex_unlock(&cache.lock);
}

static void large_drop_cache(void) { cache_evict(SIZE_MAX); }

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

static void cache_put(struct range range) {
    if (range.size > CACHE_LIMIT / 2) {
        munmap(range.start, range.size);
        return;
    }
    pthread_mutex_lock(&cache.lock);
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
    pthread_mutex_unlock(&cache.lock);
}

// Gives back idle memory before `size` more is mapped, so that it does not add to the peak.
static void prepare_to_map(size_t size) {
    cache_evict(size);
    if ((mapped_since_purge += size) < PURGE_INTERVAL) return;
    mapped_since_purge = 0;
    if (!_mi_preloading()) mi_arenas_purge();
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
        prepare_to_map(range.size);
        if (!(range.start = map(range.size))) return NULL;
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
        prepare_to_map(new.size - old.size);
        if ((new.start = mremap(old.start, old.size, new.size, MREMAP_MAYMOVE)) == MAP_FAILED) return NULL;
    }
    return seal(new.start + offset, new);
}
