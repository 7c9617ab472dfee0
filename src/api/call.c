#include "api/call.h"

#include <locale.h>
#include <omp.h>
#include <stdio.h>

typedef struct {
    void (*body)(Arena *arena, void *context);
    void *context;
    Arena *arena;
    locale_t locale;
} Call;

static void run_body(void *context) {
    Call *call = context;
    if (!call->locale)
        fail(ERROR_MACHINE, "out of memory");
    call->arena = arena_create(nullptr);
    call->body(call->arena, call->context);
}

bool api_call(void (*body)(Arena *arena, void *context), void *context, int threads, bool keep,
              pinnace_error *error) {
    Call call = {body, context, nullptr, newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    locale_t callers_locale = uselocale(call.locale);
    int callers_threads = omp_get_max_threads();
    omp_set_num_threads(threads ? threads : callers_threads);

    Error failure;
    bool succeeded = attempt(run_body, &call, &failure);
    if (!succeeded || !keep)
        arena_free(call.arena);

    omp_set_num_threads(callers_threads);
    uselocale(callers_locale);
    if (call.locale)
        freelocale(call.locale);
    if (error) {
        error->code = (pinnace_code)failure.kind;
        snprintf(error->message, sizeof error->message, "%s", failure.message);
    }
    return succeeded;
}

const char *pinnace_version() {
    return PINNACE_VERSION;
}
