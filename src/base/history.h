// Named quantities by optimizer step: the rows of history.csv.
#pragma once

#include "base/arena.h"

typedef struct {
    long step;
    double seconds;
    double *values; // one for each name
} HistoryRow;

typedef struct {
    Arena *arena;
    int name_count;
    const char **names; // the first is the total: "loss", or "cost" on the grid
    int row_count;
    HistoryRow *rows;
} History;

// Keeps `names`.
static inline History *history_create(Arena *arena, const char **names, int name_count) {
    return COPY(arena, History, (&(History){.arena = arena, .name_count = name_count, .names = names}), 1);
}

static inline void history_add(History *history, long step, double seconds, const double *values) {
    PUSH(history->arena, history->rows, history->row_count,
         (HistoryRow){step, seconds, COPY(history->arena, double, values, history->name_count)});
}
