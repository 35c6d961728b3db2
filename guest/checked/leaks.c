// Lists the heap blocks that no pointer leads to at exit. Any aligned word may be a pointer.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pthread_impl.h"

#include "checked.h"

extern char _end[];

struct list {
    struct object *objects;
    size_t count, capacity;
};

static bool is_out_of_memory;

static void add(struct list *list, struct object object) {
    if (list->count == list->capacity) {
        void *larger = __libc_realloc(list->objects, (2 * list->capacity + 64) * sizeof object);
        if (!larger) {
            is_out_of_memory = true;
            return;
        }
        *list = (struct list){larger, list->count, 2 * list->capacity + 64};
    }
    list->objects[list->count++] = object;
}

static bool points_into(uint64_t word, struct object object) {
    return holds(object, tagged(untagged(word), tag_of(word) ? tag_of(word) : tag_of(object.start)), 0);
}

static void reach(struct list *pending, uint64_t word) {
    struct object object;
    struct trailer *trailer = __stockade_check_block_at(word, &object);
    if (trailer && trailer->is_live && !trailer->is_reached && points_into(word, object)) {
        trailer->is_reached = true;
        add(pending, object);
    } else if (is_large_block_tag(tag_of(word))) {
        struct record *record = __stockade_check_record_of(tagged(untagged(word), tag_of(word)));
        if (!record || record->is_reached) return;
        record->is_reached = true;
        add(pending, (struct object){record->start, record->size});
    }
}

static void scan(struct list *pending, const void *start, const void *end) {
    const uint64_t *word = untagged(((uintptr_t)start + 7) & -8);
    for (; (void *)(word + 1) <= untagged((uintptr_t)end); word++) reach(pending, *word);
}

static void scan_roots(struct list *pending) {
    pthread_t self = __pthread_self(), thread = self;
    __tl_lock();
    do {
        char *top = thread->stack, *bottom = top - thread->stack_size;
        scan(pending, thread == self ? __builtin_frame_address(0) : bottom, top);
        scan(pending, (char *)thread - libc.tls_head->offset, thread + 1);
        if (thread->tsd) scan(pending, thread->tsd, (char *)thread->tsd + __pthread_tsd_size);
        // The variables follow the first thread's stack.
        if (top < _end) {
            scan(pending, top, __stockade_check_bounds);
            scan(pending, __stockade_check_bounds + TAG_COUNT, _end);
        }
    } while ((thread = thread->next) != self);
    __tl_unlock();
}

static struct list unreached_blocks(void) {
    struct list leaks = {0};
    for (uint64_t address = 0; (address = __stockade_check_next_block(address)) <= UINT32_MAX;) {
        struct object object;
        const struct trailer *trailer = __stockade_check_block_at(address, &object);
        uint64_t end = trailer ? (uintptr_t)(trailer + 1) : address + 1;
        // libc's private blocks have no trailer, and may end in anything.
        bool is_plausible = trailer && object.size < end - address && object.site < (uintptr_t)_end;
        if (is_plausible && trailer->is_live && !trailer->is_reached) add(&leaks, object);
        address = end;
    }
    for (uint32_t tag = FIRST_LARGE_BLOCK_TAG; tag < FIRST_STACK_TAG; tag++)
        for (const struct record *record = __stockade_check_records(tag); record; record = record->next)
            if (record->start && !record->is_reached)
                add(&leaks, (struct object){0, record->size, record->site});
    return leaks;
}

static int by_site(const void *left, const void *right) {
    const struct object *first = left, *second = right;
    return (first->site > second->site) - (first->site < second->site);
}

// The compiler makes this the last destructor.
void __stockade_check_leaks(void) {
    struct list pending = {0};
    scan_roots(&pending);
    while (pending.count) {
        struct object block = pending.objects[--pending.count];
        scan(&pending, untagged(block.start), untagged(block.start + block.size));
    }
    struct list leaks = unreached_blocks();
    if (is_out_of_memory) {
        dprintf(STDERR_FILENO, "stockade: no memory is left to look for leaks; raise the limit\n");
        return;
    }
    qsort(leaks.objects, leaks.count, sizeof *leaks.objects, by_site);
    for (size_t first = 0, end = 0; first < leaks.count; first = end) {
        const struct site *site = untagged(leaks.objects[first].site);
        size_t bytes = 0;
        while (end < leaks.count && leaks.objects[end].site == leaks.objects[first].site)
            bytes += leaks.objects[end++].size;
        dprintf(STDERR_FILENO, "stockade: leak of %zu byte%s in %zu block%s, allocated %s\n", bytes,
                bytes == 1 ? "" : "s", end - first, end - first == 1 ? "" : "s",
                site ? site->text : "by the C library");
    }
}
