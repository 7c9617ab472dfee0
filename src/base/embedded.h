// Files that the build puts into the library.
#pragma once

#include <stddef.h>

typedef struct {
    const char *name; // without its folder; null ends a list
    const char *text; // ended by a NUL
    size_t size;
} Embedded;

extern const Embedded embedded_examples[], embedded_assets[];

// Or null.
const Embedded *embedded_find(const Embedded *list, const char *name);
