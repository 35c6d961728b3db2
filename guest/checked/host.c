// What the host calls in a checked guest.
// Headers: glibc
#include <stdlib.h>

#include "checked.h"

static struct site host = {.text = "by the host"};

// Before it reads or writes for the guest.
void __stockade_entry_check_access(const void *pointer, size_t size, bool writes) {
    check(pointer, size, writes ? WRITE : READ);
}

void *__stockade_entry_library_malloc(size_t size) {
    __stockade_check_site = (uintptr_t)&host;
    return malloc(size);
}

void __stockade_entry_library_free(void *block) {
    __stockade_check_site = (uintptr_t)&host;
    free(block);
}
