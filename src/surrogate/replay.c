#include "surrogate/replay.h"

#include <string.h>

#include "base/error.h"
#include "surrogate/statistics.h"
#include "surrogate/trial.h"

enum { MOMENTS = 9, CONTROL_SAMPLES = 16, MOST_VALUES = 1 << 25 };
static const int NODES_PER_PIECE[TRUNK_AXES] = {0, 41, 21, 11}; // by the dimension of space

static void require_one_plant(const Problem *problem) {
    for (int i = problem->coordinate_count; i < problem->input_count; i++) {
        bool matters = dynamics_use_input(problem, i);
        for (int s = 0; s < problem->state_count; s++)
            matters |= expr_contains(problem->pool, problem_condition(problem, s, problem->time, 0)->right,
                                     expr_input(problem->pool, i));
        if (matters)
            fail(ERROR_INPUT,
                 "--surrogate runs one plant, but the states depend on the parameter `%s`: leave out "
                 "--surrogate, or "
                 "`export` the surrogate",
                 problem->inputs[i].name);
    }
}

// Each control is sampled through the period and the domain, to see that it is held.
static void read_period(const Problem *problem, Evaluator *evaluator, double from, double *held) {
    const double period = problem->feedback->period, end = problem->inputs[problem->time].high;
    Random random = {0};
    for (int i = 0; evaluator && i < CONTROL_SAMPLES; i++) {
        double point[MAX_INPUTS], values[MOST_FIELDS];
        for (int c = 0; c < problem->input_count; c++)
            point[c] = problem->inputs[c].low +
                       (problem->inputs[c].high - problem->inputs[c].low) * random_uniform(&random);
        point[problem->time] = from + fmin(period, end - from) * (0.001 + 0.998 * i / (CONTROL_SAMPLES - 1));
        evaluator_run(evaluator, point, 1, values);
        for (int c = 0; c < problem->control_count; c++) {
            if (i && fabs(values[c] - held[c]) > 1e-9 * fabs(held[c]))
                fail(ERROR_INPUT,
                     "`%s` varies within the period from t = %g to %g, and a surrogate holds it: give one "
                     "value for "
                     "each period, or leave out --surrogate",
                     problem->controls[c].name, from, from + period);
            held[c] = values[c];
        }
    }
    for (int c = 0; c < problem->control_count; c++) {
        double least = control_least(&problem->controls[c]), most = control_most(&problem->controls[c]);
        if (fabs(held[c] - (least + most) / 2) > (most - least) * (0.5 + 1e-6))
            fail(ERROR_INPUT,
                 "`%s` is %g at t = %g, but the surrogate knows it from %g to %g: change --control, or leave "
                 "out --surrogate",
                 problem->controls[c].name, held[c], from, least, most);
    }
}

static double moment_time(const Problem *problem, int moment) {
    return problem->feedback->period * pow(moment / (MOMENTS - 1.0), 2);
}

// Time first. Nodes crowd where a switch is felt, and are repeated between periods and at breaks.
static Lattice lay_out(Arena *arena, const Problem *problem, int periods) {
    Lattice lattice = {
        .axis_count = 1, .inputs = {problem->time}, .node_counts = {periods * MOMENTS}, .degrees = {3}};
    double *times = NEW(arena, double, periods *MOMENTS);
    for (int n = 0; n < periods * MOMENTS; n++) {
        int period = n / MOMENTS;
        times[n] = problem->inputs[problem->time].low +
                   problem->feedback->period * (period + pow(n % MOMENTS / (MOMENTS - 1.0), 2));
    }
    lattice.nodes[0] = times;
    for (int c = 0; c < problem->coordinate_count; c++) {
        if (c == problem->time)
            continue;
        double *edges;
        int each = NODES_PER_PIECE[problem->coordinate_count - 1], a = lattice.axis_count++;
        lattice.node_counts[a] = each * cut_coordinate(arena, problem, c, 1, &edges);
        double *nodes = NEW(arena, double, lattice.node_counts[a]);
        for (int n = 0; n < lattice.node_counts[a]; n++) {
            double part = (1 - cos(M_PI * (n % each) / (each - 1))) / 2;
            nodes[n] = (1 - part) * edges[n / each] + part * edges[n / each + 1];
        }
        lattice.inputs[a] = c;
        lattice.degrees[a] = 3;
        lattice.nodes[a] = nodes;
    }
    return lattice;
}

// The lattice's nodes within one period.
static const View *period_view(Arena *arena, const Surrogate *surrogate, const Lattice *lattice,
                               int periods) {
    const Problem *problem = surrogate->problem;
    int count = MOMENTS * problem->state_count;
    for (int a = 1; a < lattice->axis_count; a++)
        count *= lattice->node_counts[a];
    if ((double)count * periods > MOST_VALUES)
        fail(ERROR_INPUT, "%d periods are too many to store: shorten the horizon", periods);
    Spot *spots = NEW(arena, Spot, count);
    for (int i = 0; i < count; i++) {
        int rest = i;
        for (int a = lattice->axis_count - 1; a > 0; rest /= lattice->node_counts[a--])
            spots[i].at[lattice->inputs[a]] = lattice->nodes[a][rest % lattice->node_counts[a]];
        spots[i].at[problem->time] = moment_time(problem, rest % MOMENTS);
        spots[i].state = rest / MOMENTS;
    }
    return view_create(arena, surrogate, spots, count);
}

static void add_lattice_output(Model *model, const Problem *problem, Lattice lattice, const double *values) {
    lattice.values = values;
    int field = model_add_lattice(model, lattice);
    model_add_output(model, problem->field_names[field], expr_field(model->pool, field, (Orders){0}));
}

const Model *surrogate_replay(Arena *arena, const Surrogate *surrogate, const Model *controls) {
    const Problem *problem = surrogate->problem;
    const Input *time = &problem->inputs[problem->time];
    require_one_plant(problem);
    double period = problem->feedback->period, situation[MAX_INPUTS];
    int periods = (int)ceil((time->high - time->low) / period - 1e-6);
    Lattice lattice = lay_out(arena, problem, periods);
    const View *whole = period_view(arena, surrogate, &lattice, periods);
    const View *sensors =
        view_create(arena, surrogate, sensor_spots(arena, problem, period), reading_count(problem));
    Evaluator *evaluator =
        controls ? evaluator_create(arena, controls, controls->outputs, controls->output_count, 1) : nullptr;

    int each = whole->spot_count / problem->state_count;
    Rows states = rows_create(arena, problem->state_count, periods * each);
    Rows held = rows_create(arena, problem->control_count, periods);
    double *values = NEW(arena, double, whole->spot_count), *starts = NEW(arena, double, periods);
    Trial trial = {.start = start_of_test(problem)};
    start_readings(&trial.start, problem->feedback->sensors, problem->feedback->sensor_count, situation);
    for (int p = 0; p < periods; p++) {
        starts[p] = time->low + p * period;
        read_period(problem, evaluator, starts[p], trial.controls);
        trial_situation(&trial, situation);
        view_read(whole, situation, values);
        view_read(sensors, situation, situation);
        for (int s = 0; s < states.count; s++)
            memcpy(rows_at(states, s) + p * each, values + s * each, each * sizeof(double));
        for (int c = 0; c < held.count; c++)
            rows_at(held, c)[p] = trial.controls[c];
        starts[p] -= 1e-9 * period; // so that a time which is rounded down has its own period's control
    }
    Model *model = model_create(arena, problem->pool, problem->input_count);
    for (int s = 0; s < states.count; s++)
        add_lattice_output(model, problem, lattice, rows_at(states, s));
    Lattice steps = {.axis_count = 1, .inputs = {problem->time}, .node_counts = {periods}, .nodes = {starts}};
    for (int c = 0; c < held.count; c++)
        add_lattice_output(model, problem, steps, rows_at(held, c));
    return model;
}
