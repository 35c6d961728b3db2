// Runs SQL on a database: sql DATABASE STATEMENT...
#include <stdio.h>

#include "sqlite3.h"

static int print_row(void *context, int count, char **values, char **names) {
    (void)context;
    for (int i = 0; i < count; i++)
        printf("%s: %s%s", names[i], values[i] ? values[i] : "NULL", i + 1 < count ? ", " : "\n");
    return 0;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: sql DATABASE STATEMENT...\n", stderr);
        return 2;
    }
    sqlite3 *database;
    int result = sqlite3_open(argv[1], &database);
    for (int i = 2; i < argc && result == SQLITE_OK; i++)
        result = sqlite3_exec(database, argv[i], print_row, NULL, NULL);
    if (result != SQLITE_OK) fprintf(stderr, "sql: %s\n", sqlite3_errmsg(database));
    sqlite3_close(database);
    return result != SQLITE_OK;
}
