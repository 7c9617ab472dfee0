// The plant handle, for a caller's own controller or learner.
#include <string.h>

#include "api/call.h"
#include "api/problem.h"
#include "api/surrogate.h"
#include "feedback/process.h"

struct pinnace_plant {
    Arena *arena;
    Task task;
    Process *process;
    bool is_bounded; // a surrogate knows only the controls' ranges
    bool is_broken;
};

typedef struct {
    pinnace_plant *plant;
    const pinnace_problem *problem;
    const char *surrogate;
    long seed;
    const double *values;
    double reward;
} Request;

static void create(Arena *arena, void *context) {
    Request *request = context;
    const Problem *problem = problem_of_handle(arena, request->problem);
    pinnace_plant *plant = request->plant = NEW(arena, pinnace_plant, 1);
    *plant = (pinnace_plant){arena, task_of_plant(arena, problem, "pinnace_plant_create"),
                             .is_bounded = request->surrogate};
    if (request->surrogate) {
        Surrogate surrogate = surrogate_load(arena, problem, request->surrogate, nullptr);
        plant->process = process_on_surrogate(arena, &plant->task, &surrogate);
    } else {
        plant->process = process_on_grid(arena, &plant->task, (PlantResolution){0}, false);
    }
    process_start(plant->process, start_of_test(problem));
}

pinnace_plant *pinnace_plant_create(const pinnace_problem *problem, const char *surrogate,
                                    pinnace_error *error) {
    Request request = {.problem = problem, .surrogate = surrogate};
    return api_call(create, &request, 1, true, error) ? request.plant : nullptr;
}

void pinnace_plant_free(pinnace_plant *plant) {
    if (plant)
        arena_free(plant->arena);
}

pinnace_plant_shape pinnace_plant_describe(const pinnace_plant *plant) {
    const Problem *problem = plant->task.problem;
    return (pinnace_plant_shape){reading_count(problem),   parameter_count(problem),
                                 problem->control_count,   problem->feedback->history,
                                 horizon_periods(problem), problem->feedback->period};
}

const char *pinnace_plant_control(const pinnace_plant *plant, int index, double range[2],
                                  const double **levels, int *level_count) {
    const Problem *problem = plant->task.problem;
    if (index < 0 || index >= problem->control_count)
        return nullptr;
    const Control *control = &problem->controls[index];
    range[0] = control_least(control);
    range[1] = control_most(control);
    *levels = control->levels;
    *level_count = control->level_count;
    return control->name;
}

static void require_within(const char *name, double value, double low, double high) {
    double slack = 1e-6 * fmax(fabs(low), fabs(high)); // the caller may work in single precision
    if (!isfinite(value) || value < low - slack || value > high + slack)
        fail(ERROR_INPUT, "`%s` must be a number from %g to %g, not %g", name, low, high, value);
}

static void take_parameters(const Problem *problem, const double *given, double *parameters) {
    const Input *inputs = problem->inputs + problem->coordinate_count;
    for (int p = 0; p < parameter_count(problem); p++)
        require_within(inputs[p].name, given[p], inputs[p].low, inputs[p].high);
    memcpy(parameters, given, parameter_count(problem) * sizeof(double));
}

static void reset(Arena *, void *context) {
    const Request *request = context;
    const Problem *problem = request->plant->task.problem;
    Start start = request->seed < 0 ? start_of_test(problem)
                                    : start_random(problem, START_SMOOTH, &(Random){request->seed});
    if (request->values)
        take_parameters(problem, request->values, start.parameters);
    process_start(request->plant->process, start);
    request->plant->is_broken = false;
}

bool pinnace_plant_reset(pinnace_plant *plant, long seed, const double *parameters, pinnace_error *error) {
    return api_call(reset, &(Request){plant, .seed = seed, .values = parameters}, 1, false, error);
}

static void set_parameters(Arena *, void *context) {
    const Request *request = context;
    take_parameters(request->plant->task.problem, request->values, request->plant->process->parameters);
}

bool pinnace_plant_set_parameters(pinnace_plant *plant, const double *parameters, pinnace_error *error) {
    return api_call(set_parameters, &(Request){plant, .values = parameters}, 0, false, error);
}

static void step(Arena *, void *context) {
    Request *request = context;
    pinnace_plant *plant = request->plant;
    const Problem *problem = plant->task.problem;
    for (int c = 0; c < problem->control_count; c++) {
        const Control *control = &problem->controls[c];
        require_within(control->name, request->values[c],
                       plant->is_bounded ? control_least(control) : control->min,
                       plant->is_bounded ? control_most(control) : control->max);
    }
    request->reward = plant->is_broken ? NAN : -plant->process->advance(plant->process, request->values);
    plant->is_broken = isnan(request->reward);
    if (plant->is_broken)
        fail(ERROR_INPUT, "the plant has run away, and must be reset");
}

bool pinnace_plant_step(pinnace_plant *plant, const double *controls, double *reward, pinnace_error *error) {
    Request request = {plant, .values = controls, .reward = NAN};
    bool stepped = api_call(step, &request, 1, false, error);
    *reward = request.reward;
    return stepped;
}

void pinnace_plant_read(const pinnace_plant *plant, double *sensors) {
    const Problem *problem = plant->task.problem;
    memcpy(sensors, plant->process->readings, reading_count(problem) * sizeof(double));
    memcpy(sensors + reading_count(problem), plant->process->parameters,
           parameter_count(problem) * sizeof(double));
}
