// A parser that trusts its input. Each record is a length of four bytes, and then that many bytes.
#include <stddef.h>
#include <stdint.h>
#include <string.h>

int count_records(const unsigned char *data, size_t size) {
    int count = 0;
    for (const unsigned char *at = data; at != data + size; count++) {
        uint32_t length;
        memcpy(&length, at, sizeof length);
        at += sizeof length + length;
    }
    return count;
}
