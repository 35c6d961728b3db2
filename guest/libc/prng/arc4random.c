// Unpredictable numbers, straight from the host.
// Headers: glibc
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

void arc4random_buf(void *buffer, size_t size) {
    for (size_t filled = 0; filled < size;) {
        ssize_t count = getrandom((char *)buffer + filled, size - filled, 0);
        if (count >= 0)
            filled += count;
        else if (errno != EINTR)
            abort();
    }
}

uint32_t arc4random(void) {
    uint32_t value;
    arc4random_buf(&value, sizeof value);
    return value;
}

uint32_t arc4random_uniform(uint32_t bound) {
    if (bound < 2) return 0;
    uint32_t value;
    // The lowest values would make some results more likely than others.
    do value = arc4random();
    while (value < -bound % bound);
    return value % bound;
}
