// Traps, limits, threads and snapshots.

#include <math.h>
#include <pthread.h>

#include "check.h"

TEST(a_trap_stops_the_isolate_until_a_reset) {
    stockade_value value;
    stockade_error *trap = stockade_call(isolate, "first", VALUES(stockade_null()), NULL);
    FAILS(stockade_call(isolate, "count", NULL, 0, NULL), STOPPED, "reset");
    OK(stockade_isolate_reset(isolate));
    CHECK(ask(isolate, "count") == 1 && stockade_error_status(trap) == 139);
    OK(stockade_error_backtrace(trap, &value));
    CHECK(!strcmp(value.items[0].text, "first"));
    stockade_value_free(&value);
    FAILS(trap, TRAPPED, "null pointer");
    FAILS(stockade_call(isolate, "leave", VALUES(stockade_integer(3)), NULL), EXITED, "status 3");
}

TEST(limits_hold) {
    stockade_builder *builder = stockade_builder_new(toolbox);
    stockade_builder_max_memory(builder, 32 << 20);
    stockade_builder_timeout(builder, INFINITY);
    isolate = build(builder);
    stockade_value has_room;
    OK(stockade_call(isolate, "has_room", VALUES(stockade_integer(64 << 20)), &has_room));
    CHECK(has_room.kind == STOCKADE_BOOL && !has_room.boolean);
    OK(stockade_isolate_set_timeout(isolate, 0.01));
    FAILS(stockade_call(isolate, "spin", NULL, 0, NULL), TIMED_OUT, "");
    stockade_isolate_free(isolate);
}

static void *count_then_spin(void *thread) {
    CHECK(ask(thread, "count_here") == 1 && ask(thread, "count") == 2);
    return stockade_call(thread, "spin", NULL, 0, NULL);
}

TEST(another_thread_has_its_own_locals_and_can_be_cancelled) {
    stockade_isolate *way_in;
    stockade_value is_spinning;
    pthread_t thread;
    void *error;
    CHECK(ask(isolate, "count_here") == 1 && ask(isolate, "count") == 1);
    OK(stockade_isolate_thread(isolate, &way_in));
    CHECK(pthread_create(&thread, NULL, count_then_spin, way_in) == 0);
    do OK(stockade_read_global(isolate, "is_spinning", &is_spinning));
    while (!is_spinning.boolean && sched_yield() == 0);
    OK(stockade_isolate_cancel(way_in));
    CHECK(pthread_join(thread, &error) == 0);
    FAILS(error, CANCELLED, "");
    stockade_isolate_free(way_in);
}

TEST(isolates_start_from_a_snapshot_and_return_to_it) {
    stockade_snapshot *snapshot;
    CHECK(ask(isolate, "count") == 1);
    OK(stockade_isolate_snapshot(isolate, &snapshot));
    CHECK(ask(isolate, "count") == 2);
    stockade_isolate *copy = build(stockade_builder_from_snapshot(snapshot));
    stockade_snapshot_free(snapshot);
    OK(stockade_isolate_reset(isolate));
    CHECK(ask(copy, "count") == 2 && ask(isolate, "count") == 2);
    stockade_isolate_free(copy);
}
