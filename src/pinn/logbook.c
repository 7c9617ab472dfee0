#include "pinn/logbook.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

bool logbook_must_stop(Logbook *logbook) {
    return run_must_stop(logbook->run) ||
           (logbook->last_iteration >= 0 && logbook->iterations >= logbook->last_iteration);
}

void refuse_to_resume(void) {
    fail(ERROR_INPUT,
         "the stored result holds no state that this training can go on from; solve without --resume");
}

static int column_of(History *history, const char *name) {
    for (int k = 0; k < history->name_count; k++)
        if (!strcmp(history->names[k], name))
            return k;
    for (HistoryRow *row = history->rows; row < history->rows + history->row_count; row++)
        row->values = memcpy(NEW(history->arena, double, history->name_count + 1), row->values,
                             history->name_count * sizeof(double));
    PUSH(history->arena, history->names, history->name_count,
         COPY(history->arena, char, name, strlen(name) + 1));
    return history->name_count - 1;
}

void logbook_add(Logbook *logbook, double loss, const char *const *names, const double *parts, int count,
                 double error) {
    History *history = &logbook->history;
    column_of(history, "loss");
    for (int k = 0; k < count; k++)
        column_of(history, names[k]);
    Arena *scratch = arena_create(history->arena);
    double *values = NEW(scratch, double, history->name_count);
    values[0] = loss;
    for (int k = 0; k < count; k++)
        values[column_of(history, names[k])] += parts[k];
    history_add(history, ++logbook->iterations, run_seconds(logbook->run), values);
    run_report(logbook->run, "train", logbook->iterations, values[0], isfinite(error) ? error : NAN);
    arena_free(scratch);
}
