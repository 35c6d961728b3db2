// Fills, indexes, joins and updates an in-memory database.

#include "sqlite3.h"
#include <stdio.h>

static int print_row(void *unused, int columns, char **values, char **names) {
    (void)unused, (void)names;
    for (int i = 0; i < columns; i++) printf("%s%c", values[i], i + 1 < columns ? '|' : '\n');
    return 0;
}

int main(void) {
    sqlite3 *db;
    char *error = NULL;
    if (sqlite3_open(":memory:", &db)) return 1;
    sqlite3_exec(db,
                 "pragma temp_store = memory;"
                 "create table sale(id integer primary key, shop int, item text, cents int);"
                 "with recursive n(i) as (select 1 union all select i + 1 from n where i < 400000)"
                 "  insert into sale select i, i * 7919 % 1000, printf('item-%05d', i * 104729 % 50021), i * "
                 "31 % 9973 from n;"
                 "create index by_item on sale(item);"
                 "create index by_shop on sale(shop, cents);"
                 "select shop, sum(cents) from sale group by shop order by 2 desc, 1 limit 2;"
                 "select count(*) from sale a join sale b on a.item = b.item where a.shop < 200;"
                 "select count(*) from sale where item like '%12%3';"
                 "update sale set cents = cents + 1 where id % 3 = 0;"
                 "select sum(cents), count(distinct item) from sale;",
                 print_row, NULL, &error);
    if (error) return puts(error), 2;
    return sqlite3_close(db);
}
