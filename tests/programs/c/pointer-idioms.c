// What real libraries do with pointers, all of which checked mode must allow.
//@ options: --checked
//@ levels: 0 2
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define APART __attribute__((noinline)) static

struct link {
    struct link *next;
};

struct item {
    long value;
    struct link link;
    char name[];
};

static volatile size_t far = 3u << 30, one = 1;

APART int at(const char *base, size_t index) { return base[index]; }

// As in zstd and LZ4, the base lies so far before its object that it borrows from the pointer's upper half.
static void far_bases(void) {
    static char global[4] = "abc";
    char local[4] = "def", *heap = strdup("ghi");
    printf("far %c%c%c", at(global - far, far + 1), at(local - far, far + 1), at(heap - far, far + 1));
    printf(" near %c%c%c\n", at(global - 2 * one, 2), at(local - 2 * one, 2), at(heap - 2 * one, 2));
    free(heap);
}

static void container_and_flexible_array(void) {
    struct item *item = malloc(sizeof *item + 5);
    strcpy(item->name, "four");
    item->value = 4;
    struct link *volatile link = &item->link;
    struct item *found = (struct item *)((char *)link - offsetof(struct item, link));
    printf("container %ld %s\n", found->value, found->name);
    free(found);
}

// Pointers into a block are moved by the distance that the block moved.
static void relocation(void) {
    char *old = strdup("moved"), *volatile inside = old + 2;
    volatile uintptr_t old_address = (uintptr_t)old;
    char *new = realloc(old, 1 << 20);
    printf("relocated %c\n", inside[(uintptr_t)new - old_address]);
    free(new);
}

static void pool(void) {
    char *arena = malloc(4096);
    struct link *free_list = NULL;
    for (struct link *cell = (void *)arena; (char *)cell < arena + 4096; cell += 4)
        cell->next = free_list, free_list = cell;
    int count = 0;
    for (; free_list; free_list = free_list->next) count++;
    printf("pool %d\n", count);
    free(arena);
}

static void protected_block(void) {
    char *pages = aligned_alloc(4096, 8192);
    printf("protect %d", mprotect(pages, 4096, PROT_READ));
    printf(" %d %d\n", mprotect(pages, 4096, PROT_READ | PROT_WRITE), madvise(pages, 4096, MADV_DONTNEED));
    free(pages);
}

APART int depth_is_sane(const char *outer) {
    char inner = 0;
    long distance = outer - &inner;
    return distance > 0 && distance < 1 << 20;
}

// Far more objects than tags are alive at once, and each is used after its tag has gone to others.
APART long descend(int depth, const long *outer, const char *large) {
    long own[2] = {depth, large[2999]};
    return (depth ? descend(depth - 1, own, large) : 0) + outer[0] + own[1];
}

static void many_objects(void) {
    enum { COUNT = 200000 };

    int **blocks = malloc(COUNT * sizeof *blocks);
    for (int index = 0; index < COUNT; index++) *(blocks[index] = malloc(4 + index % 60)) = index;
    long sum = 0;
    for (int index = 0; index < COUNT; index++) sum += *blocks[index], free(blocks[index]);
    free(blocks);
    char large[3000] = {[2999] = 1};
    printf("many %ld %ld\n", sum, descend(20000, &sum, large));
}

static jmp_buf escape;

APART void jump_out(int size) {
    char bytes[size];
    snprintf(bytes, size, "%d", size);
    longjmp(escape, bytes[0]);
}

static void jumps(void) {
    volatile int rounds = 0;
    char kept[8] = "kept";
    if (setjmp(escape), rounds++ < 1000) jump_out(10 + rounds);
    printf("jumps %d %s\n", rounds, kept);
}

enum { STACK_SIZE = 256 << 10 };

static char *own_stack;

static void use_own_stack(void) {
    char text[16];
    snprintf(text, sizeof text, "stack %d", (size_t)(text - own_stack) < STACK_SIZE);
    puts(text);
}

static void *thread_main(void *unused) { return use_own_stack(), unused; }

static void handler(int signal) { use_own_stack(); }

static void stacks_on_the_heap(void) {
    char *stack = own_stack = malloc(STACK_SIZE);
    ucontext_t outer, inner;
    getcontext(&inner);
    inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    inner.uc_link = &outer;
    makecontext(&inner, use_own_stack, 0);
    swapcontext(&outer, &inner);

    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, STACK_SIZE);
    pthread_create(&thread, &attributes, thread_main, NULL);
    pthread_join(thread, NULL);

    sigaltstack(&inner.uc_stack, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(stack);
}

static void strings_that_fill_their_block(void) {
    char *letters = memcpy(malloc(3), "abc", 3), copy[4] = {0};
    printf("strings %.3s %zu %d %d", letters, strnlen(letters, 3), !strncmp(letters, "abc", 3),
           !strcmp(letters, "ax"));
    printf(" %s %d\n", strncpy(copy, letters, 3), memchr(letters, 'b', 1000 * one) == letters + 1);
    memcpy(letters + 3, copy, one - 1);
    free(letters);
}

static _Thread_local char scratch[32];

static void *churn(void *shared) {
    long sum = 0;
    for (int round = 0; round < 50000; round++) {
        char *block = malloc(16 + round % 100);
        snprintf(scratch, sizeof scratch, "%d", round);
        sum += at(strcpy(block, scratch), 0) + at(shared, round % 4);
        free(block);
    }
    return (void *)sum;
}

static void threads(void) {
    pthread_t all[6];
    char shared[4] = "abc";
    long total = 0;
    for (int index = 0; index < 6; index++) pthread_create(&all[index], NULL, churn, shared);
    for (int index = 0; index < 6; index++) {
        void *sum;
        pthread_join(all[index], &sum);
        total += (long)sum;
    }
    printf("threads %ld\n", total);
}

int main(void) {
    char marker = 0;
    far_bases();
    container_and_flexible_array();
    relocation();
    pool();
    protected_block();
    printf("depth %d\n", depth_is_sane(&marker));
    many_objects();
    jumps();
    stacks_on_the_heap();
    strings_that_fill_their_block();
    threads();
}
