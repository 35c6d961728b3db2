// The inline assembly found in ordinary libraries: barriers, several outputs, flags, memory operands, string
// moves and asm goto.
//@ levels: 0 2
//@ bitcode

#include <stdint.h>
#include <stdio.h>

static int is_odd(unsigned x) {
    __asm__ goto("testl $1, %0\n\tjnz %l1" : : "r"(x) : "cc" : odd);
    return 0;
odd:
    return 1;
}

int main(void) {
    uint64_t hidden = 42, lo, hi, q, r;
    __asm__ volatile("" : "+r"(hidden) : : "memory");
    __asm__ volatile("nop\n\tpause\n\tmfence" : : : "memory");
    __asm__("mulq %3" : "=a"(lo), "=d"(hi) : "0"(0xfedcba9876543210u), "rm"(hidden) : "cc");
    __asm__("divq %4" : "=a"(q), "=d"(r) : "0"(lo), "1"(hi), "r"((uint64_t)1000003) : "cc");
    printf("mul %llx:%016llx div %llu rem %llu\n", (unsigned long long)hi, (unsigned long long)lo,
           (unsigned long long)q, (unsigned long long)r);
    uint64_t a0 = UINT64_MAX, a1 = UINT64_MAX;
    _Bool carry;
    __asm__("addq %3, %0\n\tadcq $0, %1" : "+&r"(a0), "+&r"(a1), "=@ccc"(carry) : "r"(hidden));
    printf("add %llu %llu carry %d\n", (unsigned long long)a0, (unsigned long long)a1, carry);
    uint32_t word = 0x11223344, top;
    __asm__("bswap %0\n\troll %%cl, %0" : "+&r"(word) : "c"(4) : "cc");
    __asm__("bsrl %1, %0" : "=r"(top) : "rm"(word) : "cc");
    printf("word %08x top bit %u\n", word, top);
    static int counter = 10;
    int old = 5;
    unsigned char swapped;
    __asm__ volatile("lock; xaddl %0, %1" : "+r"(old), "+m"(counter) : : "cc");
    int expect = 15;
    __asm__ volatile("lock cmpxchgl %3, %1\n\tsete %2"
                     : "+a"(expect), "+m"(counter), "=q"(swapped)
                     : "r"(99)
                     : "cc");
    printf("xadd %d swapped %d counter %d\n", old, swapped, counter);
    char text[16] = "", *dst = text;
    const char *src = "string move";
    size_t n = 12;
    __asm__ volatile("rep movsb" : "+D"(dst), "+S"(src), "+c"(n) : : "memory");
    printf("%s, advanced %td, left %zu\n", text, dst - text, n);
    long values[4] = {1, 20, 300, 4000}, sum = 0, i = 4;
    __asm__("1: addq -8(%[p],%[i],8), %[s]\n\tdecq %[i]\n\tjnz 1b"
            : [s] "+&r"(sum), [i] "+&r"(i)
            : [p] "r"(values), "m"(values)
            : "cc");
    double root = 1.5625;
    __asm__("sqrtsd %0, %0" : "+x"(root));
    uint32_t t0, t1;
    __asm__ volatile("rdtsc" : "=a"(t0), "=d"(t1));
    (void)t0;
    (void)t1;
    printf("loop %ld sqrt %g goto %d%d\n", sum, root, is_odd(7), is_odd((unsigned)hidden));
    return 0;
}
