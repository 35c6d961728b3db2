// How mimalloc's arenas grow and shrink. The host counts every writable page against the isolate's limit,
// so they start small, and grow by an eighth.

static void large_drop_cache(void);

// Guarded by mimalloc's lock on reserving.
static size_t arenas_size;

bool _mi_arena_reserve(mi_subproc_t *subproc, size_t needed, bool allow_large, mi_arena_id_t *id) {
    if (mi_arenas_get_count(subproc) >= MI_MAX_ARENAS) return false;
    large_drop_cache();
    size_t size = mi_align_up(arenas_size / 8 + 1, MI_ARENA_MIN_SIZE);
    for (; size > needed; size = mi_align_down(size / 2, MI_ARENA_MIN_SIZE)) {
        // The slack for alignment stays mapped: a hole would cost the host one more mapping.
        void *start = map(size + MI_ARENA_ALIGNMENT);
        if (!start) continue;
        arenas_size += size;
        return mi_manage_os_memory_ex(start, size + MI_ARENA_ALIGNMENT, true, false, true, -1, false, id);
    }
    return false;
}

static bool claim_if_idle(mi_arena_t *arena, size_t slice) {
    return slice < arena->slice_count && mi_bitmap_is_set(arena->slices_committed, slice) &&
           mi_bbitmap_try_clearNC(arena->slices_free, slice, 1);
}

// Swaps the free slices for inaccessible pages, which do not count. mimalloc commits them again on demand.
// This splits mappings, so it is only for when memory has run out.
static void arenas_release(void) {
    mi_collect(true);
    mi_subproc_t *subproc = _mi_subproc_main();
    for (size_t index = 0; index < mi_arenas_get_count(subproc); index++) {
        mi_arena_t *arena = mi_arena_from_index(subproc, index);
        for (size_t first = 0; arena && first < arena->slice_count; first++) {
            size_t count = 0;
            while (claim_if_idle(arena, first + count)) count++;
            if (count == 0) continue;
            void *start = mi_arena_slice_start(arena, first);
            if (map_at(start, _mi_size_of_slices(count), PROT_NONE) == start)
                mi_bitmap_clearN(arena->slices_committed, first, count);
            mi_bbitmap_setN(arena->slices_free, first, count);
            first += count;
        }
    }
}
