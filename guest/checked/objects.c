// From a pointer to its object, and the slow path of the checks that the compiler writes.
// Headers: glibc
#include "checked.h"

// Objects on the stack are found by looking back for this, so the compiler gives large ones other tags.
struct stack_header {
    uint64_t seal;
    uint32_t size, site;
};

enum { LARGEST_SMALL_STACK_OBJECT = 1024 };

// Lies before the header of an object of variable size.
struct stack_link {
    uint64_t previous, unused;
};

_Alignas(64) struct bounds __stockade_check_bounds[TAG_COUNT];
_Thread_local uint32_t __stockade_check_site, __stockade_check_stack_count;

static _Atomic uint32_t largest_stack_object = LARGEST_SMALL_STACK_OBJECT;

INLINE struct stack_header *header_of(uint64_t start) { return (struct stack_header *)untagged(start) - 1; }

INLINE bool stack_object_at(uint64_t start, struct object *object) {
    const struct stack_header *header = header_of(start);
    *object = (struct object){start, header->size, header->site};
    return header->seal == ~start;
}

// The stack object whose bounds are in the table, if the pointer is in it.
INLINE bool find_cached_on_stack(uint64_t pointer, struct object *object) {
    uint64_t start = bounds_of(pointer)->start;
    return start <= pointer && (int64_t)pointer <= (int64_t)bounds_of(pointer)->end && start &&
           stack_object_at(start, object) && holds(*object, pointer, 0);
}

INLINE bool find_on_stack(uint64_t pointer, struct object *object) {
    uint32_t ending_site;
    if (find_cached_on_stack(pointer, object)) return true;
    if (find_ended(pointer, object, &ending_site)) return false;
    uint64_t reach =
        tag_of(pointer) < FIRST_LARGE_STACK_TAG ? LARGEST_SMALL_STACK_OBJECT : largest_stack_object;
    // Below its limit a stack has no memory. 0x53544b08 is abi::ThreadSlot::StackLimit.
    uint32_t above_limit = pointer - *(const uint64_t __seg_fs *)0x53544b08 - sizeof(struct stack_header);
    if (above_limit < reach) reach = above_limit;
    for (uint64_t start = pointer & -16; pointer - start <= reach; start -= 16)
        if (stack_object_at(start, object) && holds(*object, pointer, 0)) return true;
    return false;
}

INLINE bool find_global(uint64_t pointer, struct object *object) {
    size_t index = tag_of(pointer) - FIRST_GLOBAL_TAG;
    for (; index < __stockade_check_program.global_count;
         index += FIRST_THREAD_LOCAL_TAG - FIRST_GLOBAL_TAG) {
        const struct global *global = &__stockade_check_program.globals[index];
        *object = (struct object){global->start, global->size, global->site};
        if (holds(*object, pointer, 0)) return true;
    }
    return false;
}

__attribute__((always_inline)) bool __stockade_check_find(uint64_t pointer, struct object *object) {
    uint32_t tag = tag_of(pointer);
    if (LIKELY(tag >= FIRST_BLOCK_TAG)) {
        const struct trailer *trailer = __stockade_check_block_at(pointer, object);
        return trailer && trailer->is_live && holds(*object, pointer, 0);
    }
    if (tag >= FIRST_STACK_TAG) return find_on_stack(pointer, object);
    if (tag >= FIRST_THREAD_LOCAL_TAG) {
        const struct record *record = __stockade_check_record_of(pointer);
        if (record) *object = (struct object){record->start, record->size, record->site};
        return record;
    }
    if (tag) return find_global(pointer, object);
    *object = (struct object){0, UINT32_MAX, 0};
    return true;
}

// Programs may keep bits of their own above the tag.
INLINE uint64_t without_top_bits(uint64_t pointer) { return tagged(untagged(pointer), tag_of(pointer)); }

__attribute__((noinline, cold)) KEEPS_REGISTERS size_t __stockade_check_room_after_miss(uint64_t pointer) {
    struct object object;
    pointer = without_top_bits(pointer);
    if (!__stockade_check_find(pointer, &object)) return 0;
    remember(object);
    return object.start + object.size - pointer;
}

__attribute__((always_inline)) size_t __stockade_check_room(const void *address) {
    uint64_t pointer = (uint64_t)address, end = bounds_of(pointer)->end;
    if (LIKELY(pointer >= bounds_of(pointer)->start) && LIKELY((int64_t)pointer < (int64_t)end))
        return end - pointer;
    return __stockade_check_room_after_miss(pointer);
}

// The code computed the address as `root + offset`. It must be inside an object with its tag, and if the
// root is inside an object, then inside that one. A root that has left its object says nothing.
__attribute__((noinline)) KEEPS_REGISTERS void __stockade_check_any(uint64_t root, uint64_t offset,
                                                                    uint64_t size, enum action action) {
    uint64_t pointer = without_top_bits(root + offset);
    struct object object;
    if (size == 0) return;
    root = without_top_bits(root);
    if (is_stack_tag(tag_of(root))) {
        if (find_cached_on_stack(root, &object) && !holds(object, pointer, size)) goto fail;
    } else if (tag_of(root) != tag_of(pointer) && tag_of(root) && __stockade_check_find(root, &object)) {
        goto fail;
    }
    if (LIKELY(__stockade_check_find(pointer, &object) && holds(object, pointer, size)))
        return remember(object);
fail:
    __stockade_check_report(root, pointer, size, action);
}

INLINE bool allows(const struct bounds *bounds, uint64_t pointer, uint64_t size) {
    uint64_t end = bounds->end;
    return pointer >= bounds->start && (int64_t)pointer < (int64_t)end && size <= end - pointer;
}

// Most misses are of a small block, when more are in use than there are tags. This needs few registers.
INLINE void check_after_miss(uint64_t root, uint64_t offset, uint64_t size, enum action action) {
    uint64_t pointer = root + offset;
    struct object object;
    // An earlier access of the same test may have filled the entry.
    if (allows(bounds_of(root), pointer, size)) return;
    bool has_borrowed = (root + ONE_TAG) >> 32 == pointer >> 32;
    if (has_borrowed && allows(bounds_of(pointer), pointer, size) && !allows(bounds_of(root), root, 0)) {
        if (is_large_block_tag(tag_of(pointer))) {
            bounds_of(root)->start = bounds_of(pointer)->start;
            bounds_of(root)->end = bounds_of(pointer)->end;
        }
        return;
    }
    if (LIKELY(tag_of(root) >= FIRST_BLOCK_TAG && tag_of(root) == pointer >> 32)) {
        const struct trailer *trailer = __stockade_check_block_at(pointer, &object);
        if (LIKELY(trailer && trailer->is_live && holds(object, pointer, size))) return remember(object);
    }
    __stockade_check_any(root, offset, size, action);
}

KEEPS_REGISTERS void __stockade_check_read(uint64_t root, uint64_t offset, uint64_t size) {
    check_after_miss(root, offset, size, READ);
}

KEEPS_REGISTERS void __stockade_check_write(uint64_t root, uint64_t offset, uint64_t size) {
    check_after_miss(root, offset, size, WRITE);
}

INLINE void begin(struct object object) {
    *header_of(object.start) = (struct stack_header){~object.start, object.size, object.site};
    remember(object);
    if (LIKELY(object.size <= LARGEST_SMALL_STACK_OBJECT)) return;
    for (uint32_t largest = largest_stack_object; object.size > largest;)
        if (__c11_atomic_compare_exchange_weak(&largest_stack_object, &largest, object.size, __ATOMIC_RELAXED,
                                               __ATOMIC_RELAXED))
            break;
}

// An object can end on a path where it never began, and its bytes may then be another's.
INLINE void end(uint64_t start) {
    struct object object;
    if (!stack_object_at(start, &object)) return;
    header_of(start)->seal = 0;
    remember_ended(object, 0);
}

KEEPS_REGISTERS void __stockade_check_begin(uint64_t start, uint32_t size, uint32_t site) {
    begin((struct object){start, size, site});
}

KEEPS_REGISTERS void __stockade_check_end(uint64_t start) { end(start); }

INLINE struct stack_link *link_of(uint64_t start) { return (struct stack_link *)header_of(start) - 1; }

// `newest` is a word in the frame, which starts the list of its objects of variable size.
KEEPS_REGISTERS void __stockade_check_begin_variable(uint64_t start, uint32_t size, uint32_t site,
                                                     uint64_t *newest) {
    begin((struct object){start, size, site});
    link_of(start)->previous = *newest;
    *newest = start;
}

KEEPS_REGISTERS void __stockade_check_end_variables(uint64_t *newest, uint64_t until) {
    // After a longjmp the list may start with objects whose bytes have been used again.
    for (struct object object; *newest && *newest != until;) {
        uint64_t start = *newest;
        *newest = stack_object_at(start, &object) ? link_of(start)->previous : 0;
        end(start);
    }
}

// Each thread's copy gets a tag of its own, so that threads do not contend for one entry of the table.
uint64_t __stockade_check_thread_local(void *address, uint32_t size, uint32_t site) {
    uint32_t hash = (uint32_t)(uintptr_t)address * 0x9e3779b1u >> 22;
    struct object object = {tagged(address, FIRST_THREAD_LOCAL_TAG + hash), size, site};
    const struct bounds *bounds = bounds_of(object.start);
    if (LIKELY(bounds->start == object.start && bounds->end == object.start + size)) return object.start;
    // The address may have been another variable's, in a thread that has ended.
    struct record *record = __stockade_check_record_of(object.start);
    if (record && record->start == object.start) {
        record->size = size;
        record->site = site;
    } else if (!__stockade_check_register(object, NULL)) {
        return tagged(address, 0);
    }
    remember(object);
    return object.start;
}
