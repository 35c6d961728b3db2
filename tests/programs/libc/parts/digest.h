// Seeded inputs, and a digest that stands for thousands of results in one line of expected output.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static inline uint64_t next_random(void) {
    static uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static uint64_t digest;

static inline void absorb(uint64_t value) { digest = (digest ^ digest >> 29 ^ value) * 0x100000001b3 + 1; }

static inline void absorb_text(const char *text) {
#ifdef SHOW_ALL
    puts(text);
#endif
    do absorb((unsigned char)*text);
    while (*text++);
}

static inline void report(const char *title) {
    printf("%s: %016llx\n", title, (unsigned long long)digest);
    digest = 0;
}
