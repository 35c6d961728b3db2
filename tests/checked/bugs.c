// Memory bugs in C. table.h says how to read this.
#ifndef BUG
#define _GNU_SOURCE
#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#include "table.h"

struct message {
    int length;
    char text[];
};

struct wide {
    long values[5];
};

typedef int four_ints __attribute__((vector_size(16), aligned(4)));

static void *volatile kept;

#define BUG 0
#include __FILE_NAME__
#undef BUG
#define BUG 1
#include __FILE_NAME__
#else

// Outside a heap block.

CASE(heap_write_past) {
    char *name = malloc(13); //: allocated
    name[12 + BUG] = 0;      //: write of 1 byte, 0 bytes past a heap block of 13 bytes
    free(name);
}

CASE(heap_read_before) {
    int *numbers = calloc(4, sizeof *numbers); //: allocated
    sink = numbers[-BUG];                      //: read of 4 bytes, 4 bytes before a heap block of 16 bytes
    free(numbers);
}

CASE(heap_straddling_read) {
    char *bytes = calloc(1, 16 - BUG);
    sink = *(long *)(bytes + 8); //: read of 8 bytes, 0 bytes past a heap block of 15 bytes
    free(bytes);
}

CASE(heap_unused_read) {
    int *numbers = calloc(4, sizeof *numbers);
    int unused = numbers[3 + BUG]; //: read of 4 bytes, 0 bytes past a heap block of 16 bytes
    (void)unused;
    free(numbers);
}

CASE(heap_loop_one_too_far) {
    int count = 1000 * one, *squares = malloc(count * sizeof *squares);
    for (int at = 0; at < count + BUG; at++) squares[at] = at * at; //: 0 bytes past a heap block of 4000 bytes
    free(squares);
}

CASE(heap_conditional_loop) {
    int count = 256 * one, *flags = calloc(count, sizeof *flags), *out = calloc(200, sizeof *out);
    flags[199 + BUG] = 1;
    for (int at = 0; at < count; at++)
        if (flags[at]) out[at] = at; //: 0 bytes past a heap block of 800 bytes
    free(flags), free(out);
}

CASE(heap_far_past) {
    char *block = malloc(64);
    block[BUG ? 100000 : 10] = 1; //: write of 1 byte, 99936 bytes past a heap block of 64 bytes
    free(block);
}

CASE(heap_four_gibibytes_past) {
    char *block = malloc(64);
    block[(long)(BUG * one) << 32] = 1; //: 4294967232 bytes past a heap block of 64 bytes
    free(block);
}

CASE(heap_into_another_block) {
    char *first = malloc(40), *second = malloc(100); //: allocated
    long distance = BUG ? (intptr_t)second - (intptr_t)first : 1;
    first[distance * one] = 1; //: a heap block of 40 bytes
    free(first), free(second);
}

CASE(heap_into_the_next_block) {
    char *blocks[8];
    for (int at = 0; at < 8; at++) blocks[at] = malloc(100);
    kept = blocks[3] + (BUG ? (int)(blocks[4] - blocks[3]) : 0) + 8;
    *(char *)kept = 1; //: a heap block of 100 bytes
    for (int at = 0; at < 8; at++) free(blocks[at]);
}

CASE(heap_empty_block) {
    char *block = malloc(!BUG);
    *block = 1; //: 0 bytes past a heap block of 0 bytes
    free(block);
}

CASE(heap_large_block) {
    char *block = malloc(3000000); //: allocated
    block[2999999 + BUG] = 1;      //: 0 bytes past a heap block of 3000000 bytes
    free(block);
}

CASE(heap_aligned_block) {
    char *block = aligned_alloc(256, 256);
    block[-BUG] = 1; //: 1 byte before a heap block of 256 bytes
    free(block);
}

CASE(heap_shrunk_block) {
    char *block = realloc(malloc(100), 90);
    block[89 + BUG] = 1; //: 0 bytes past a heap block of 90 bytes
    free(block);
}

CASE(heap_flexible_array) {
    struct message *message = malloc(sizeof *message + 5);
    message->text[4 + BUG] = 0; //: 0 bytes past a heap block of 9 bytes
    free(message);
}

CASE(heap_size_of_pointer) {
    struct wide *wide = malloc(BUG ? sizeof wide : sizeof *wide);
    wide->values[0] = one;
    wide->values[3] = one; //: write of 8 bytes, 16 bytes past a heap block of 8 bytes
    free(wide);
}

CASE(heap_among_many) {
    enum { COUNT = 100000 };
    char **blocks = malloc(COUNT * sizeof *blocks);
    for (int at = 0; at < COUNT; at++) blocks[at] = malloc(10); //: allocated
    blocks[7 * one][9 + BUG] = 1;                               //: 0 bytes past a heap block of 10 bytes
    for (int at = 0; at < COUNT; at++) free(blocks[at]);
    free(blocks);
}

// Outside other objects.

CASE(stack_constant_index) {
    int numbers[4] = {0};
    numbers[3 + BUG] = 1; //: write of 4 bytes, 0 bytes past a stack object of 16 bytes
    sink = numbers[0];
}

CASE(stack_negative_index) {
    short numbers[5] = {0};
    sink = numbers[-BUG * one]; //: read of 2 bytes, 2 bytes before a stack object of 10 bytes
}

static void OWN(put)(int *numbers, int at) { numbers[at] = 7; } //: 0 bytes past a stack object of 4 bytes
CASE(stack_scalar_in_inlined_callee) {
    int number;
    OWN(put)(&number, BUG);
    sink = number;
}

APART void OWN(put_apart)(char *bytes, long at) { bytes[at] = 7; } //: a stack object of 24 bytes
CASE(stack_into_another_object) {
    char first[24], second[48];
    kept = second;
    OWN(put_apart)(first, BUG ? second - first : 0);
}

CASE(stack_variable_array) {
    char bytes[10 * one];
    bytes[9 + BUG] = 1; //: 0 bytes past a stack object of 10 bytes
}

CASE(stack_alloca) {
    char *bytes = alloca(7 * one);
    bytes[6 + BUG] = 1; //: 0 bytes past a stack object of 7 bytes
}

APART long OWN(pick)(struct wide wide, int at) { return wide.values[at]; } //: past a stack object of 40 bytes
CASE(stack_argument_by_value) { sink = OWN(pick)((struct wide){{1}}, (4 + BUG) * one); }

static int OWN(counters)[10];
CASE(global_never_read) { OWN(counters)[9 + BUG] = 1; } //: write of 4 bytes, 0 bytes past a global of 40 bytes

static const char OWN(digits)[3] = "012";
CASE(global_constant_table) { sink = OWN(digits)[2 + BUG]; } //: read of 1 byte, 0 bytes past a global of 3 bytes

static char OWN(title)[6], *volatile OWN(title_pointer) = OWN(title);
CASE(global_through_static_pointer) { OWN(title_pointer)[5 + BUG] = 1; } //: 0 bytes past a global of 6 bytes

CASE(global_string_literal) {
    kept = "word";
    sink = ((char *)kept)[4 + BUG]; //: 0 bytes past a global of 5 bytes
}

static _Thread_local int OWN(slots)[3];
CASE(thread_local_index) { OWN(slots)[2 + BUG * one] = 1; } //: 0 bytes past a thread-local of 12 bytes

static _Thread_local char OWN(line)[20];
static void *OWN(write_line)(void *line) { return ((char *)line)[19 + BUG] = 1, NULL; } //: a thread-local of 20 bytes
CASE(thread_local_from_another_thread) {
    pthread_t thread;
    pthread_create(&thread, NULL, OWN(write_line), OWN(line));
    pthread_join(thread, NULL);
}

// Outside an object's life.

CASE(read_after_free) {
    int *number = calloc(1, sizeof *number); //: allocated
    if (BUG) free(number);                   //: freed
    sink = *number;                          //: read of 4 bytes, 0 bytes into a heap block of 4 bytes that was freed
    if (!BUG) free(number);
}

CASE(write_after_free_of_large_block) {
    char *block = malloc(100 << 20);
    if (BUG) free(block); //: freed
    block[5000] = 1;      //: 5000 bytes into a heap block of 104857600 bytes that was freed
    if (!BUG) free(block);
}

CASE(far_base_after_free) {
    char *block = calloc(1, 1 << 20);
    kept = block - (3u << 30);
    for (int round = 0; round < 3; round++) {
        if (round == 2 && BUG) free(block);
        sink = ((char *)kept)[(3u << 30) * one + 5]; //: 5 bytes into a heap block of 1048576 bytes that was freed
    }
    if (!BUG) free(block);
}

CASE(use_after_realloc_in_place) {
    char *old = malloc(30), *new; //: allocated
    new = realloc(old, 31);       //: freed
    (BUG ? old : new)[0] = 1;     //: a heap block of 30 bytes that was freed
    free(new);
}

CASE(use_after_long_reuse) {
    char *old = malloc(48), *others[64] = {0}; //: allocated
    if (BUG) free(old);                        //: freed
    for (int round = 0; round < 1 << 20; round++) {
        free(others[round % 64]);
        others[round % 64] = malloc(48);
    }
    old[1] = 1; //: 1 byte into a heap block of 48 bytes that was freed
    for (int at = 0; at < 64; at++) free(others[at]);
    if (!BUG) free(old);
}

CASE(list_freed_while_walked) {
    void **list = calloc(1, sizeof *list), **next;
    for (*list = calloc(1, sizeof *list); list; list = next) {
        if (!BUG) next = *list;
        free(list);
        if (BUG) next = *list; //: a heap block of 8 bytes that was freed
    }
}

static void *OWN(release)(void *block) { return free(block), NULL; } //: freed
CASE(use_after_free_by_another_thread) {
    pthread_t thread;
    char *block = malloc(9);
    pthread_create(&thread, NULL, OWN(release), BUG ? block : NULL);
    pthread_join(thread, NULL);
    *block = 1; //: a heap block of 9 bytes that was freed
    if (!BUG) free(block);
}

static int *OWN(answer)(int *place) {
    int local = 42, *result = BUG ? &local : place;
    return result;
}
CASE(use_after_inlined_return) { sink = *OWN(answer)(&(int){1}); } //: a stack object of 4 bytes after its return

APART void OWN(keep_buffer)(void) {
    static char lasting[32];
    char buffer[32];
    kept = BUG ? buffer : lasting;
}
APART void OWN(reuse_stack)(void) {
    char buffer[32] = {0};
    snprintf(buffer, sizeof buffer, "%d", one);
    *(char *)kept = buffer[0]; //: a stack object of 32 bytes after its return
}
CASE(use_after_return_when_stack_is_reused) { OWN(keep_buffer)(), OWN(reuse_stack)(); }

APART void OWN(keep_array)(int size) {
    static char lasting;
    char bytes[size];
    kept = BUG ? bytes : &lasting;
}
CASE(variable_array_after_return) {
    OWN(keep_array)(5 * one);
    *(char *)kept = 1; //: a stack object of 5 bytes after its return
}

CASE(double_free) {
    char *block = malloc(21); //: allocated
    free(block);              //: freed
    if (BUG) free(block);     //: double free of a heap block of 21 bytes
}

CASE(double_free_after_reuse) {
    char *block = malloc(21), *other;
    free(block); //: freed
    other = malloc(21);
    free(BUG ? block : other); //: double free of a heap block of 21 bytes
}

CASE(free_of_interior_pointer) {
    char *block = malloc(64);
    free(block + 16 * BUG); //: free of a pointer 16 bytes into a heap block of 64 bytes
}

CASE(free_of_stack_object) {
    char buffer[16];
    kept = BUG ? buffer : NULL;
    free(kept); //: free of a stack object of 16 bytes
}

CASE(realloc_of_global) {
    static char buffer[16];
    kept = BUG ? buffer : NULL;
    free(realloc(kept, 32)); //: free of a global of 16 bytes
}

// Inside the C library and the system.

CASE(memcpy_too_much) {
    char source[64] = {1}, *copy = malloc(32);
    memcpy(copy, source, (32 + BUG) * one); //: write of 33 bytes, 0 bytes past a heap block of 32 bytes
    free(copy);
}

CASE(memmove_from_too_little) {
    char source[8] = {1}, copy[64];
    memmove(copy, source, 8 + BUG); //: 0 bytes past a stack object of 8 bytes
    sink = copy[0];
}

CASE(memset_negative_size) {
    char *block = malloc(32);
    memset(block, 0, one - 2 * BUG); //: past a heap block of 32 bytes
    free(block);
}

CASE(memcmp_too_much) {
    char *left = calloc(1, 8 - BUG), *right = calloc(1, 8);
    sink = memcmp(left, right, 8); //: read of 8 bytes, 0 bytes past a heap block of 7 bytes
    free(left), free(right);
}

CASE(strcpy_without_room_for_the_end) {
    char *copy = malloc(strlen("hello") + !BUG);
    strcpy(copy, "hello"); //: write of 6 bytes, 0 bytes past a heap block of 5 bytes
    free(copy);
}

CASE(strcat_too_much) {
    char path[8] = "/tmp";
    kept = BUG ? "/abc" : "/ab";
    strcat(path, kept); //: 0 bytes past a stack object of 8 bytes
}

CASE(strlen_without_an_end) {
    char *text = memset(calloc(1, 5 - BUG), 'a', 4); //: allocated
    sink = strlen(text);                             //: 0 bytes past a heap block of 4 bytes
    free(text);
}

CASE(strcmp_after_free) {
    char *text = strdup("word"); //: allocated
    if (BUG) free(text);         //: freed
    sink = strcmp(text, "ward"); //: a heap block of 5 bytes that was freed
    if (!BUG) free(text);
}

CASE(strtol_without_an_end) {
    char digits[3] = {'1', '2', BUG ? '3' : 0};
    sink = strtol(digits, NULL, 10); //: 0 bytes past a stack object of 3 bytes
}

CASE(wcscpy_too_much) {
    wchar_t *copy = malloc((3 - BUG) * sizeof *copy);
    wcscpy(copy, L"ab"); //: 0 bytes past a heap block of 8 bytes
    free(copy);
}

CASE(printf_after_free) {
    char *text = strdup("");
    if (BUG) free(text);
    printf("%s%.0d", text, 0); //: a heap block of 1 byte that was freed
    if (!BUG) free(text);
}

CASE(sprintf_too_much) {
    char digits[4];
    sprintf(digits, "%d", 999 + BUG * one); //: 0 bytes past a stack object of 4 bytes
}

CASE(sscanf_into_too_narrow) {
    int number;
    sscanf("1", BUG ? "%ld" : "%d", &number); //: write of 8 bytes, 0 bytes past a stack object of 4 bytes
}

CASE(file_after_close) {
    FILE *file = fopen("/dev/null", "w"); //: allocated
    if (BUG) fclose(file);                //: freed
    fputc('a', file);                     //: that was freed
    if (!BUG) fclose(file);
}

CASE(mutex_after_free) {
    pthread_mutex_t *lock = calloc(1, sizeof *lock);
    if (BUG) free(lock);
    pthread_mutex_lock(lock); //: a heap block of 40 bytes that was freed
    if (!BUG) free(lock);
}

CASE(read_call_too_much) {
    char buffer[16];
    sink = read(open("/dev/zero", O_RDONLY), buffer, 16 + BUG); //: write of 17 bytes, 0 bytes past a stack object
}

CASE(writev_call_after_free) {
    struct iovec part = {calloc(1, 6), 6};
    if (BUG) free(part.iov_base);
    sink = writev(open("/dev/null", O_WRONLY), &part, 1); //: read of 6 bytes, 0 bytes into a heap block of 6 bytes
    if (!BUG) free(part.iov_base);
}

CASE(fstat_call_into_too_little) {
    struct stat *status = malloc(sizeof *status - 8 * BUG);
    sink = fstat(0, status); //: past a heap block of 136 bytes
    free(status);
}

// Other kinds of access, and other ways for a pointer to travel.

CASE(vector_store) {
    int *numbers = malloc(6 * sizeof *numbers);
    *(four_ints *)(numbers + 2 + BUG) = (four_ints){one}; //: write of 16 bytes, 0 bytes past a heap block of 24 bytes
    free(numbers);
}

CASE(atomic_add) {
    atomic_int *counters = calloc(2, sizeof *counters);
    atomic_fetch_add(&counters[1 + BUG], 1); //: write of 4 bytes, 0 bytes past a heap block of 8 bytes
    free(counters);
}

CASE(pointer_through_memcpy) {
    char *block = malloc(11), *copy;
    memcpy(&copy, &block, sizeof block * one);
    copy[10 + BUG] = 1; //: 0 bytes past a heap block of 11 bytes
    free(block);
}

APART void OWN(put_into_argument)(int at, ...) {
    va_list arguments;
    va_start(arguments, at);
    va_arg(arguments, char *)[at] = 1; //: 0 bytes past a stack object of 12 bytes
    va_end(arguments);
}
CASE(pointer_through_varargs) { OWN(put_into_argument)(11 + BUG, (char[12]){0}); }

CASE(pointer_through_boxed_integer) {
    char *block = malloc(14);
    volatile uintptr_t boxed = (uintptr_t)block | 0x7ffc000000000001;
    ((char *)(boxed & 0xfffffffffffe))[13 + BUG] = 1; //: 0 bytes past a heap block of 14 bytes
    free(block);
}

static void OWN(forgive)(int signal) { _exit(0); }
CASE(despite_a_signal_handler) {
    char *block = malloc(3);
    signal(SIGSEGV, OWN(forgive));
    block[2 + BUG] = 1; //: 0 bytes past a heap block of 3 bytes
    free(block);
}

#endif
