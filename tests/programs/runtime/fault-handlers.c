// A program that handles its own faults: it mends a page, or jumps out, also after a stack overflow.
//@ levels: 0 2
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

static sigjmp_buf recovery;
static char *page, alternate[1 << 16];
static volatile int zero, faults, code;
static void *volatile address;

static void mend(int signal, siginfo_t *information, void *context) {
    faults++;
    address = information->si_addr;
    code = information->si_code;
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
}

static void escape(int signal, siginfo_t *information, void *context) {
    address = information->si_addr;
    code = information->si_code;
    siglongjmp(recovery, signal);
}

static void handle(int signal, void (*handler)(int, siginfo_t *, void *)) {
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}

static int (*volatile again)(int);
static int without_objects(int depth) { return again(depth + 1) ^ depth; }

static int with_objects(int depth) {
    volatile char block[1000];
    block[zero] = depth;
    return again(depth + 1) + block[zero];
}

int main(void) {
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle(SIGSEGV, mend);
    double sum = 0;
    for (int round = 0; round < 100; round++) {
        sum += round * 0.5;
        ((volatile char *)page)[round] = round;
        mprotect(page, 4096, PROT_READ);
    }
    printf("%d faults mended, at %td, refused %d, %d %g\n", faults, (char *)address - page, code == SEGV_ACCERR, page[99], sum);

    handle(SIGSEGV, escape);
    handle(SIGFPE, escape);
    handle(SIGILL, escape);
    if (!sigsetjmp(recovery, 1)) *(volatile int *)(long)(zero + 16) = 1;
    printf("null at %ld, unmapped %d\n", (long)address, code == SEGV_MAPERR);
    if (!sigsetjmp(recovery, 1)) printf("%d\n", faults / zero);
    printf("division %d\n", code == FPE_INTDIV);
    if (!sigsetjmp(recovery, 1)) __builtin_trap();
    puts("trap");
    if (!sigsetjmp(recovery, 1)) again(0);
    puts("null function");
    for (volatile int round = 0; round < 4; round++) {
        again = round % 2 ? with_objects : without_objects;
        if (!sigsetjmp(recovery, 1)) again(0);
        printf("overflow %d\n", round);
    }
}
