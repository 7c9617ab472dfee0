// A plant as a controller meets it, whether the grid or a surrogate is behind it.
#pragma once

#include "feedback/task.h"
#include "surrogate/surrogate.h"
#include "surrogate/trial.h"

typedef struct Process Process;
struct Process {
    const Task *task;
    bool is_quick;                      // a period takes under a microsecond or so
    double parameters[MOST_PARAMETERS]; // may be set between periods

    // After `start` or `advance`:
    const double *readings; // [state][sensor]
    const double *watched;  // [state], at the task's point
    const double *line;     // [state][LINE_POINTS] through that point, if it was asked for

    void *self;
    int snapshot_size;
    void (*start)(Process *process, Start *start);
    // One period. Returns the rate of the running cost at its end, or NaN if the plant broke down.
    double (*advance)(Process *process, const double *controls);
    // All that the next period depends on, but the parameters. A surrogate's is its own sensors' readings.
    void (*save)(const Process *process, double *snapshot);
    void (*restore)(Process *process, const double *snapshot);
};

Process *process_on_grid(Arena *arena, const Task *task, PlantResolution resolution, bool with_line);
// The surrogate may have more sensors than the task.
Process *process_on_surrogate(Arena *arena, const Task *task, const Surrogate *surrogate);

void process_start(Process *process, Start start);

static inline double process_act(Process *process, int action) {
    return process->advance(process, rows_at(process->task->actions, action));
}

// The present value of the task's quantity or set-point.
double process_value(const Process *process, const Expr *formula);
