// Puts a finding into words, and traps.
// Headers: glibc
#include <stdarg.h>

#include "checked.h"

// An overrun that starts further from a block than this could as well be a use of one that is long gone.
enum { NEAR = 4096 };

_Noreturn void __stockade_service_finding(const char *text);

enum kind { GLOBAL, THREAD_LOCAL, STACK, HEAP };

static const char *const NAMES[] = {"a global", "a thread-local", "a stack object", "a heap block"};

// What is known of the object that a pointer came from.
struct origin {
    struct object object;
    enum kind kind;

    enum { UNKNOWN, LIVE, GUESSED, GONE } state;

    uint32_t ending_site;
};

struct text {
    size_t length;
    char bytes[1024];
};

static void put(struct text *text, const char *part) {
    while (*part && text->length < sizeof text->bytes - 1) text->bytes[text->length++] = *part++;
    text->bytes[text->length] = 0;
}

// `%s` is a string and `%b` a count of bytes. printf() would be linked into every program, and may be the
// culprit.
static void say(struct text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (; *format; format++) {
        if (*format != '%') {
            put(text, (char[]){*format, 0});
        } else if (*++format == 's') {
            put(text, va_arg(arguments, const char *));
        } else {
            uint64_t count = va_arg(arguments, uint64_t), rest = count;
            char digits[21] = {0}, *first = digits + 20;
            do *--first = '0' + rest % 10;
            while (rest /= 10);
            put(text, first);
            put(text, count == 1 ? " byte" : " bytes");
        }
    }
    va_end(arguments);
}

static enum kind kind_of(uint32_t tag) {
    if (tag && tag < FIRST_THREAD_LOCAL_TAG) return GLOBAL;
    if (tag && tag < FIRST_LARGE_BLOCK_TAG) return THREAD_LOCAL;
    return is_stack_tag(tag) ? STACK : HEAP;
}

__attribute__((noinline)) static bool find(uint64_t pointer, struct object *object) {
    return tag_of(pointer) && __stockade_check_find(pointer, object);
}

static struct origin origin_of(uint64_t pointer) {
    struct origin origin = {.kind = kind_of(tag_of(pointer)), .state = LIVE};
    if (find(pointer, &origin.object)) return origin;
    origin.state = GONE;
    if (find_ended(pointer, &origin.object, &origin.ending_site)) return origin;
    if (origin.kind == HEAP && __stockade_check_find_freed(pointer, &origin.object, &origin.ending_site))
        return origin;
    return (struct origin){.kind = origin.kind};
}

// For a pointer that is outside its object: the nearest with its tag.
static struct origin guess_origin(uint64_t pointer) {
    uint32_t tag = tag_of(pointer);
    struct origin origin = {.kind = kind_of(tag), .state = LIVE};
    for (uint64_t distance = 8; tag >= FIRST_BLOCK_TAG && distance <= NEAR; distance += 8)
        if (find(pointer - distance, &origin.object) || find(pointer + distance, &origin.object))
            return origin;
    uint64_t start = bounds_of(pointer)->start;
    if (origin.kind == GLOBAL && tag - FIRST_GLOBAL_TAG < __stockade_check_program.global_count)
        start = __stockade_check_program.globals[tag - FIRST_GLOBAL_TAG].start;
    if (!start || start & ENDED || !find(start, &origin.object)) return (struct origin){.kind = origin.kind};
    bool is_near = pointer + NEAR - start <= origin.object.size + 2 * (uint64_t)NEAR;
    if (!is_near && origin.kind >= STACK) origin.state = GUESSED;
    return origin;
}

static void say_object(struct text *text, struct origin origin) {
    say(text, "%s of %b", NAMES[origin.kind], (uint64_t)origin.object.size);
    if (origin.state == GONE)
        put(text, origin.kind == HEAP ? " that was freed" : " after its return or scope");
    if (origin.state == GUESSED) put(text, ", or in one that is long gone");
    const struct site *first = untagged(origin.object.site), *last = untagged(origin.ending_site);
    if (first) say(text, "\n%s %s", origin.kind == HEAP ? "allocated" : "declared", first->text);
    if (last && origin.state == GONE) say(text, "\nfreed %s", last->text);
}

static void say_position(struct text *text, int64_t offset, uint64_t size, uint64_t object_size) {
    if (offset < 0)
        say(text, "%b before ", -offset);
    else if (offset >= object_size)
        say(text, "%b past ", offset - object_size);
    else if (size > object_size - offset)
        say(text, "%b past ", UINT64_C(0));
    else
        say(text, "%b into ", offset);
}

static void say_access(struct text *text, struct origin origin, int64_t offset, uint64_t size,
                       enum action action) {
    say(text, "%s of %b, ", action == WRITE ? "write" : "read", size);
    if (origin.state == UNKNOWN) {
        say(text, "outside %s, or after %s", NAMES[origin.kind],
            origin.kind == HEAP ? "it was freed" : "its return or scope");
        return;
    }
    say_position(text, offset, size, origin.object.size);
    say_object(text, origin);
}

static void say_free(struct text *text, struct origin origin, int64_t offset) {
    if (origin.state == UNKNOWN) {
        put(text, "free of a pointer that is not a live heap block");
        return;
    }
    if (origin.state == GONE && origin.kind == HEAP && offset == 0) {
        put(text, "double free of ");
    } else if (offset == 0) {
        put(text, "free of ");
    } else {
        put(text, "free of a pointer ");
        say_position(text, offset, 0, origin.object.size);
    }
    say_object(text, origin);
}

// Arithmetic between two objects has their tags in it, which would make nonsense of a distance.
static int64_t offset_in(struct object object, uint64_t pointer, bool is_in_another) {
    return is_in_another ? (int64_t)(uint32_t)pointer - (uint32_t)object.start
                         : (int64_t)(pointer - object.start);
}

KEEPS_REGISTERS void __stockade_check_report(uint64_t root, uint64_t pointer, uint64_t size,
                                             enum action action) {
    struct text text = {0};
    struct object other;
    struct origin origin = origin_of(root);
    if (origin.state == UNKNOWN && tag_of(pointer)) origin = origin_of(pointer);
    if (origin.state == UNKNOWN && tag_of(pointer)) origin = guess_origin(pointer);
    bool is_in_another = tag_of(pointer) != tag_of(origin.object.start) && find(pointer, &other);
    int64_t offset = offset_in(origin.object, pointer, is_in_another);
    if (action == FREE)
        say_free(&text, origin, offset);
    else
        say_access(&text, origin, offset, size, action);
    __stockade_service_finding(text.bytes);
}

__attribute__((noinline, nothrow)) static _Noreturn void
__stockade_check_report_outside(int64_t offset, uint64_t size, uint64_t facts, uint32_t site) {
    struct text text = {0};
    struct origin origin = {{0, facts >> 3, site}, facts >> 1 & 3, LIVE};
    // Unless it is that round by intent, a distance of several tags is one between two objects.
    if (offset != (int32_t)offset && (uint32_t)offset) offset = (int32_t)offset;
    say_access(&text, origin, offset, size, facts & 1);
    __stockade_service_finding(text.bytes);
}

// For an object that the compiler could see. The bits of `facts` are its size, its kind and the action.
KEEPS_REGISTERS void __stockade_check_within(int64_t offset, uint64_t size, uint64_t facts, uint32_t site) {
    if (size && !holds((struct object){0, facts >> 3}, offset, size))
        __stockade_check_report_outside(offset, size, facts, site);
}
