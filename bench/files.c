// Writes and reads a large file through stdio, then creates, lists, reads and removes many small ones.

#include "text.h"
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_SIZE = 4 << 20, SMALL_FILES = 1000 };

static FILE *open_or_exit(const char *path, const char *mode) {
    FILE *file = fopen(path, mode);
    if (!file) perror(path), exit(1);
    return file;
}

static long count_lines(const char *path) {
    FILE *file = open_or_exit(path, "r");
    long lines = 0;
    for (char line[256]; fgets(line, sizeof line, file);) lines++;
    fclose(file);
    return lines;
}

int main(void) {
    unsigned char *text = make_text(TEXT_SIZE);
    FILE *large = open_or_exit("large.txt", "w");
    for (int round = 0; round < 16; round++)
        for (int at = 0; at < TEXT_SIZE; at += 128) fwrite(text + at, 1, 128, large);
    fclose(large);
    long lines = 0, bytes = 0;
    for (int round = 0; round < 4; round++) lines += count_lines("large.txt");
    char path[300];
    if (mkdir("small", 0700)) return 2;
    for (int number = 0; number < SMALL_FILES; number++) {
        snprintf(path, sizeof path, "small/%d.txt", number);
        FILE *file = open_or_exit(path, "w");
        fwrite(text + number, 1, 500 + number, file);
        fclose(file);
    }
    for (int round = 0; round < 40; round++) {
        DIR *folder = opendir("small");
        for (struct dirent *entry; (entry = readdir(folder));) {
            struct stat status;
            snprintf(path, sizeof path, "small/%s", entry->d_name);
            if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
                bytes += status.st_size, lines += count_lines(path);
        }
        closedir(folder);
    }
    for (int number = 0; number < SMALL_FILES; number++) {
        snprintf(path, sizeof path, "small/%d.txt", number);
        unlink(path);
    }
    printf("%ld %ld\n", lines, bytes);
    return rmdir("small") || unlink("large.txt");
}
