#include "base/run.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

double clock_seconds() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double run_seconds(const Run *run) {
    return clock_seconds() - run->started;
}

bool run_interrupted(Run *run) {
    if (!run->interrupted && run->wants_stop)
        run->interrupted = run->wants_stop(run->listener);
    return run->interrupted;
}

bool run_must_stop(Run *run) {
    return run_interrupted(run) || run_seconds(run) >= run->time_limit;
}

void run_report(Run *run, const char *stage, long step, double loss, double error) {
    if (run->on_progress)
        run->on_progress(run->listener, &(Progress){stage, step, run_seconds(run), loss, error, nullptr});
}

void run_note(Run *run, const char *format, ...) {
    if (!run->on_progress)
        return;
    char note[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    run->on_progress(run->listener, &(Progress){"note", 0, run_seconds(run), NAN, NAN, note});
}
