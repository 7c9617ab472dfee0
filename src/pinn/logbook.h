// What all of one training's steps add to.
#pragma once

#include "base/history.h"
#include "base/random.h"
#include "base/run.h"

typedef struct {
    Run *run;
    long iterations, last_iteration; // the latter is negative for no limit
    History history;
    double pause_at; // by clock_seconds
    Random random;
    double work; // about the seconds that the steps take on one core, reckoned from their sizes
} Logbook;

bool logbook_must_stop(Logbook *logbook);

// For a stored state that does not fit the training that reads it.
[[noreturn]] void refuse_to_resume(void);

// Records a step, with its loss and the named parts of that, and tells the caller of it. A new name gets a
// column.
void logbook_add(Logbook *logbook, double loss, const char *const *names, const double *parts, int count,
                 double error);
