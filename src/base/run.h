// What every long computation is given: its settings, its clock, and a line to the caller.
#pragma once

#include <stdint.h>

typedef struct {
    const char *stage; // "train", "check", ...
    long step;
    double seconds;
    double loss, error; // NaN where there is none
    const char *note;   // a sentence for the user instead of figures, or null
} Progress;

typedef struct {
    double tol;
    uint64_t seed;
    int threads;       // at least 1
    double time_limit; // seconds from `started`
    long iterations;   // negative: no limit
    bool paper_preset;
    const struct Gpu *gpu; // null: train on the CPU
    double started;        // by clock_seconds
    // Either may be null. Both are called on the thread that started the run.
    void (*on_progress)(void *listener, const Progress *progress);
    bool (*wants_stop)(void *listener);
    void *listener;
    bool interrupted;
} Run;

double clock_seconds();
double run_seconds(const Run *run);

// Once true, it stays true.
bool run_interrupted(Run *run);
// Interrupted, or out of time.
bool run_must_stop(Run *run);

void run_report(Run *run, const char *stage, long step, double loss, double error);
void run_note(Run *run, const char *format, ...) __attribute__((format(printf, 2, 3)));
