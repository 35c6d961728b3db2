// Calls by the guest's types, and guest memory.

#include "check.h"

TEST(numbers_cross_whole_or_not_at_all) {
    stockade_function *add;
    stockade_value result, wide = {.kind = STOCKADE_INT128, .halves = {0, 1}},
                           z = {.kind = STOCKADE_COMPLEX, .parts = {1, 2}};
    OK(stockade_function_find(toolbox, "add", &add));
    OK(stockade_function_call(isolate, add, VALUES(stockade_integer(-3), stockade_bool(true)), &result));
    CHECK(result.kind == STOCKADE_INTEGER && result.integer == -2);
    FAILS(stockade_function_call(isolate, add, VALUES(stockade_integer(1L << 40), result), NULL), RANGE_ERROR,
          "argument 1");
    FAILS(stockade_function_call(isolate, add, VALUES(stockade_text("1"), result), NULL), SIGNATURE_ERROR,
          "argument 1");
    stockade_function_free(add);

    OK(stockade_call(isolate, "invert", VALUES(stockade_integer(1)), &result));
    CHECK(result.kind == STOCKADE_UNSIGNED && result.natural == UINT64_MAX - 1);
    OK(stockade_call(isolate, "invert", &result, 1, &result));
    CHECK(result.kind == STOCKADE_INTEGER && result.integer == 1);
    OK(stockade_call(isolate, "negate_wide", &wide, 1, &result));
    CHECK(result.kind == STOCKADE_INT128 && result.halves[0] == 0 && result.halves[1] == UINT64_MAX);
    OK(stockade_call(isolate, "turn", &z, 1, &result));
    CHECK(result.kind == STOCKADE_COMPLEX && result.parts[0] == -2 && result.parts[1] == 1);
    OK(stockade_call(isolate, "sum", VALUES(stockade_integer(2), stockade_integer(30), stockade_unsigned(4)),
                     &result));
    CHECK(result.integer == 34);
}

TEST(structs_cross_by_value) {
    stockade_value point = stockade_record(VALUES(stockade_member("y", stockade_real(1.5)))), result;
    OK(stockade_call(isolate, "scale", VALUES(point, stockade_integer(2)), &result));
    SHOWS(result, "{x: 0.0, y: 3.0}");
    OK(stockade_call(isolate, "name", VALUES(stockade_text("GREEN")), &result));
    CHECK(!strcmp(stockade_value_member(&result, "text")->text, "green") &&
          !stockade_value_member(&result, "other"));
    CHECK(stockade_value_member(stockade_value_member(&result, "at"), "y")->real == 2);
    stockade_value copy;
    OK(stockade_value_copy(stockade_value_member(&result, "marks"), &copy));
    stockade_value_free(&result);
    SHOWS(copy, "[7, 8]");
}

TEST(writes_come_back_only_where_they_are_wanted) {
    char text[] = "quiet";
    OK(stockade_call(isolate, "shout", VALUES(stockade_bytes(text, 5), stockade_integer(5)), NULL));
    CHECK(!strcmp(text, "quiet"));
    OK(stockade_call(isolate, "shout",
                     VALUES(stockade_writable(stockade_bytes(text, 5)), stockade_integer(5)), NULL));
    CHECK(!strcmp(text, "QUIET"));

    double numbers[] = {1, 2};
    stockade_value two = stockade_integer(2), items[] = {stockade_real(3), stockade_real(4)};
    OK(stockade_call(isolate, "double_all",
                     VALUES(stockade_writable(stockade_array(numbers, 2, STOCKADE_FLOAT64)), two), NULL));
    OK(stockade_call(isolate, "double_all", VALUES(stockade_writable(stockade_list(items, 2)), two), NULL));
    CHECK(numbers[1] == 4 && items[1].real == 8);
    FAILS(stockade_call(isolate, "double_all", VALUES(stockade_array(numbers, 2, STOCKADE_INT64), two), NULL),
          SIGNATURE_ERROR, "int64");

    stockade_value point =
        stockade_writable(stockade_record(VALUES(stockade_member("x", two), stockade_member("y", items[1]))));
    OK(stockade_call(isolate, "mirror", &point, 1, NULL));
    SHOWS(point, "{x: 8.0, y: 2.0}");

    stockade_value out = stockade_null();
    OK(stockade_call(isolate, "divide", VALUES(stockade_integer(7), two, stockade_out(&out)), NULL));
    CHECK(out.kind == STOCKADE_INTEGER && out.integer == 1);
    out = stockade_null();
    for (int round = 0; round < 2; round++)
        OK(stockade_call(isolate, "pick", VALUES(stockade_out(&out)), NULL));
    SHOWS(out, "\"picked\"");
}

TEST(memory_is_copied_in_and_out) {
    stockade_pointer block;
    stockade_value value;
    char bytes[3] = "";
    OK(stockade_copy_in(isolate, "text", 5, &block));
    OK(stockade_write(isolate, block, "n", 1));
    OK(stockade_read(isolate, block + 1, bytes, 2));
    CHECK(!strcmp(bytes, "ex"));
    OK(stockade_read_text(isolate, block, &value));
    SHOWS(value, "\"next\"");
    OK(stockade_guest_free(isolate, block));
    FAILS(stockade_read(isolate, 0, bytes, 1), MEMORY_ERROR, "0x0");

    OK(stockade_guest_malloc(isolate, 16, &block));
    value = stockade_list(VALUES(stockade_real(5), stockade_real(6)));
    OK(stockade_write_value(isolate, block, "struct point", &value));
    OK(stockade_call(isolate, "mirror", VALUES(stockade_address(block)), NULL));
    OK(stockade_read_value(isolate, block, "struct point", &value));
    OK(stockade_write_global(isolate, "origin", &value));
    stockade_value_free(&value);
    OK(stockade_read_global(isolate, "origin", &value));
    SHOWS(value, "{x: 6.0, y: 5.0}");
    OK(stockade_module_global(toolbox, "origin", &block));
    OK(stockade_read_value(isolate, block, "double", &value));
    CHECK(value.real == 6);
}

TEST(buffers_are_shared_and_outlive_a_reset) {
    stockade_buffer *buffer, *view, *file;
    stockade_value first;
    OK(stockade_buffer_new(isolate, 5, &buffer));
    memcpy(stockade_buffer_data(buffer), "quiet", stockade_buffer_length(buffer));
    OK(stockade_call(isolate, "shout",
                     VALUES(stockade_address(stockade_buffer_pointer(buffer)), stockade_integer(5)), NULL));
    OK(stockade_buffer_view(isolate, stockade_buffer_pointer(buffer) + 2, 3, &view));
    OK(stockade_buffer_map_file(isolate, "toolbox.c", false, &file));
    OK(stockade_call(isolate, "first", VALUES(stockade_address(stockade_buffer_pointer(file))), &first));
    CHECK(first.integer == '#' && !stockade_buffer_is_writable(file) && stockade_buffer_is_writable(view));
    stockade_buffer_free(file);
    FAILS(stockade_buffer_map_file(isolate, "missing", false, &file), HOST_ERROR, "missing");
    OK(stockade_isolate_reset(isolate));
    CHECK(!memcmp(stockade_buffer_data(view), "IET", 3));
    stockade_buffer_free(view);
    stockade_buffer_free(buffer);
}
