// Failures unwind to the nearest `attempt`. Arenas own every resource, so nothing leaks on the way.
#pragma once

// The values are the command's exit codes.
typedef enum { ERROR_NONE = 0, ERROR_INPUT = 2, ERROR_MACHINE = 3 } ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[2048];
} Error;

// Runs body(context). Returns false, with `error` filled, if it failed.
bool attempt(void (*body)(void *context), void *context, Error *error);

// Never call this, or allocate, inside an OpenMP region: a jump cannot leave one.
[[noreturn]] void fail(ErrorKind kind, const char *format, ...) __attribute__((format(printf, 2, 3)));
