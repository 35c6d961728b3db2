// Uses an object of the host's, as code written for Sulong would.
#include <graalvm/llvm/polyglot.h>

void advance(void *counter) {
    int count = polyglot_as_i32(polyglot_get_member(counter, "count")) + polyglot_as_i32(polyglot_import("step"));
    polyglot_put_member(counter, "count", count);
    polyglot_export("last", count);
}
