// A list of objects for each tag of a thread-local or a large block. Records are never freed, only used
// again, so a signal handler or another thread can always walk a list.
// Headers: glibc
#include <stdatomic.h>

#include "checked.h"

// In no object, so that nobody finds a record while it is filled in.
#define CLAIMED (UINT64_C(1) << 62)

void *__libc_malloc(size_t size);

static struct record *_Atomic lists[FIRST_STACK_TAG - FIRST_THREAD_LOCAL_TAG];

__attribute__((always_inline)) struct record *__stockade_check_records(uint32_t tag) {
    return lists[tag - FIRST_THREAD_LOCAL_TAG];
}

__attribute__((always_inline)) struct record *__stockade_check_record_of(uint64_t pointer) {
    struct record *record = __stockade_check_records(tag_of(pointer));
    for (; record; record = record->next) {
        uint64_t start = record->start;
        if (pointer - start <= record->size && start == record->start) break;
    }
    return record;
}

static struct record *claim(uint32_t tag) {
    for (struct record *record = __stockade_check_records(tag); record; record = record->next)
        if (!record->start && atomic_compare_exchange_strong(&record->start, &(uint64_t){0}, CLAIMED))
            return record;
    struct record *record = __libc_malloc(sizeof *record);
    if (!record) return NULL;
    *record = (struct record){.start = CLAIMED};
    while (!atomic_compare_exchange_weak(&lists[tag - FIRST_THREAD_LOCAL_TAG], &record->next, record)) {
    }
    return record;
}

bool __stockade_check_register(struct object object, void *block) {
    struct record *record = claim(tag_of(object.start));
    if (!record) return false;
    record->size = object.size;
    record->site = object.site;
    record->block = block;
    record->start = object.start;
    return true;
}
