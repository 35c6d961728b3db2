// Many system calls that each do little: short reads and writes on a file and a pipe, seeks and clock reads.

#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    int file = open("records", O_RDWR | O_CREAT | O_TRUNC, 0600), ends[2];
    if (file < 0 || pipe(ends) || ftruncate(file, 1 << 16)) return 1;
    unsigned long checksum = 0, record[2];
    for (unsigned long round = 0; round < 300000; round++) {
        off_t place = round * 7919 % 4096 * sizeof record;
        struct timespec now;
        if (pread(file, record, sizeof record, place) != sizeof record) return 2;
        record[round % 2] += round;
        if (write(ends[1], record, sizeof record) != sizeof record) return 3;
        if (read(ends[0], record, sizeof record) != sizeof record) return 4;
        if (lseek(file, place, SEEK_SET) != place || write(file, record, sizeof record) != sizeof record)
            return 5;
        if (clock_gettime(CLOCK_MONOTONIC, &now)) return 6;
        checksum = checksum * 31 + record[0] + record[1];
    }
    printf("%lu\n", checksum);
    return close(file) || unlink("records");
}
