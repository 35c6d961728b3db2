#!/usr/bin/env bash
# Runs SQLite in the sandbox, then shows a refusal and a crash being contained.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/target/release:$PATH

# show STATUS COMMAND... prints the command, runs it, and checks its status.
show() {
    local expected=$1 status=0 word line=\$
    shift
    for word; do
        [[ $word == *' '* ]] && line+=" \"$word\"" || line+=" $word"
    done
    echo "$line"
    "$@" || status=$?
    ((status == 0)) || echo "(status $status)"
    ((status == expected)) || {
        echo "demo: expected status $expected; run target/release/stockade doctor" >&2
        exit 1
    }
}

scripts/vendor-sources.sh
sqlite=target/sources/libsqlite3-sys/sqlite3
demo=target/demo
rm -rf $demo
mkdir -p $demo/data

echo $'\n# Compile SQLite, unchanged. This takes about a minute, once.'
show 0 stockade build -o $demo/sql.stk -I $sqlite examples/sql.c $sqlite/sqlite3.c

echo $'\n# Run it, with one folder granted.'
show 0 stockade run --dir $demo/data $demo/sql.stk $demo/data/squares.db \
    "create table squares as with recursive n(i) as (select 1 union all select i + 1 from n limit 1000000) select i, i * i as square from n" \
    "select sqlite_version() as sqlite, count(*) as rows, sum(square) as total from squares"

echo $'\n# Without the grant, it cannot reach the file.'
show 1 stockade run $demo/sql.stk $demo/data/squares.db "drop table squares"

echo $'\n# A guest that overruns its buffer is stopped inside its own memory.'
show 139 stockade run examples/overrun.c 99999999999
