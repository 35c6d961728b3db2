// A merge sort: programs rely on glibc's qsort being stable, though the standard does not promise it.
// Replaces: stdlib/qsort_nr.c
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

// Larger elements stay in place while pointers to them are sorted.
enum { LARGEST_MOVED = 32 };

struct sort {
    int (*compare)(const void *, const void *, void *);
    void *context;
    size_t size;
    char *scratch;
    bool indirect;
};

static inline bool in_order(const struct sort *sort, const char *left, const char *right, bool indirect) {
    if (indirect) left = *(char *const *)left, right = *(char *const *)right;
    return sort->compare(left, right, sort->context) <= 0;
}

// Inlined for each common size, so that moving an element is one instruction and the choice no branch.
__attribute__((always_inline)) static inline void merge(const struct sort *sort, char *start, char *middle,
                                                        char *end, size_t size, bool indirect) {
    char *left = start, *right = middle, *to = sort->scratch;
    for (; left < middle && right < end; to += size) {
        size_t from_left = in_order(sort, left, right, indirect);
        __builtin_memcpy(to, __builtin_unpredictable(from_left) ? left : right, size);
        left += size & -from_left;
        right += size & (from_left - 1);
    }
    if (left < middle) memmove(end - (middle - left), left, middle - left);
    memcpy(start, sort->scratch, to - sort->scratch);
}

static void merge_sort(const struct sort *sort, char *start, size_t count) {
    size_t size = sort->size, half = count / 2;
    char *middle = start + half * size, *end = start + count * size;
    if (half > 1) merge_sort(sort, start, half);
    if (count - half > 1) merge_sort(sort, middle, count - half);
    if (sort->indirect)
        merge(sort, start, middle, end, sizeof(char *), true);
    else if (size == 4)
        merge(sort, start, middle, end, 4, false);
    else if (size == 8)
        merge(sort, start, middle, end, 8, false);
    else if (size == 16)
        merge(sort, start, middle, end, 16, false);
    else
        merge(sort, start, middle, end, size, false);
}

static void sort_through_pointers(struct sort sort, char *start, size_t count) {
    size_t size = sort.size;
    char **sources = (char **)sort.scratch, *spare = (char *)(sources + count);
    for (size_t index = 0; index < count; index++) sources[index] = start + index * size;
    merge_sort(&(struct sort){sort.compare, sort.context, sizeof *sources, spare, true}, (char *)sources,
               count);
    // Follow each cycle of the permutation.
    for (size_t index = 0; index < count; index++) {
        char *first = start + index * size, *to = first;
        if (sources[index] == first) continue;
        memcpy(spare, first, size);
        for (char *from = NULL; from != first; to = from) {
            char **source = &sources[(to - start) / size];
            from = *source;
            *source = to;
            memcpy(to, from == first ? spare : from, size);
        }
    }
}

static void swap(char *left, char *right, size_t size) {
    for (char byte; size--; left++, right++) byte = *left, *left = *right, *right = byte;
}

static void sift_down(const struct sort *sort, char *start, size_t parent, size_t count) {
    size_t size = sort->size;
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        child += child + 1 < count && in_order(sort, start + child * size, start + (child + 1) * size, false);
        if (in_order(sort, start + child * size, start + parent * size, false)) return;
        swap(start + child * size, start + parent * size, size);
    }
}

// For when there is no memory. glibc too gives up stability then.
static void heap_sort(const struct sort *sort, char *start, size_t count) {
    for (size_t index = count / 2; index-- > 0;) sift_down(sort, start, index, count);
    while (--count > 0) {
        swap(start, start + count * sort->size, sort->size);
        sift_down(sort, start, 0, count);
    }
}

void qsort_r(void *start, size_t count, size_t size, int (*compare)(const void *, const void *, void *),
             void *context) {
    if (count < 2 || size == 0) return;
    _Alignas(16) char small[1024];
    size_t needed = size > LARGEST_MOVED ? 2 * count * sizeof(char *) + size : count * size;
    int error = errno;
    struct sort sort = {compare, context, size, needed <= sizeof small ? small : malloc(needed)};
    errno = error;
    if (!sort.scratch)
        heap_sort(&sort, start, count);
    else if (size > LARGEST_MOVED)
        sort_through_pointers(sort, start, count);
    else
        merge_sort(&sort, start, count);
    if (sort.scratch != small) free(sort.scratch);
}

// The comparison ignores the extra argument, as the calling convention allows.
void qsort(void *start, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    qsort_r(start, count, size, (int (*)(const void *, const void *, void *))(void *)compare, NULL);
}
