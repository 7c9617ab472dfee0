// `simulate`: the states under a given control.
#include "api/control_file.h"
#include "api/surrogate.h"

static Outcome simulate(Job *job) {
    const char *path = job->options.control;
    const Model *controls = path ? control_file_read(job->arena, job->problem, &job->run, path) : nullptr;
    if (job->options.surrogate)
        return simulate_on_surrogate(job, controls);
    GridAnswer found = grid_method_simulate(job->arena, job->problem, &job->run, controls);
    return job_grid_outcome(job, "simulate", &found);
}

pinnace_result *pinnace_simulate(const pinnace_problem *problem, const pinnace_options *options,
                                 pinnace_error *error) {
    return job_run(simulate, problem, options, error);
}
