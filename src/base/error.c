#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

typedef struct {
    jmp_buf landing;
    Error *error;
} Trap;

static thread_local Trap *innermost;

bool attempt(void (*body)(void *context), void *context, Error *error) {
    Trap trap = {.error = error};
    Trap *outer = innermost;
    error->kind = ERROR_NONE;
    error->message[0] = '\0';
    innermost = &trap;
    if (!setjmp(trap.landing))
        body(context);
    innermost = outer;
    return error->kind == ERROR_NONE;
}

void fail(ErrorKind kind, const char *format, ...) {
    if (!innermost)
        abort(); // every public call opens an attempt
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(innermost->error->message, sizeof innermost->error->message, format, arguments);
    va_end(arguments);
    text_blank_controls(innermost->error->message);
    innermost->error->kind = kind;
    longjmp(innermost->landing, 1);
}
