#include "surrogate/trial.h"

#include <string.h>

#include "formula/calculus.h"

enum { WAVES = 5, TRIALS_PER_INITIAL_START = 7 };
constexpr double FLAT_SHARE = 0.25;
constexpr double PAPER_NOISE = 0.01;

static double random_between(Random *random, double low, double high) {
    return low + (high - low) * random_uniform(random);
}

Start start_random(const Problem *problem, StartKind kind, Random *random) {
    Start start = {.problem = problem, .kind = kind, .seed = random_bits(random)};
    const Input *parameters = problem->inputs + problem->coordinate_count;
    for (int p = 0; p < parameter_count(problem); p++)
        start.parameters[p] = random_between(random, parameters[p].low, parameters[p].high);
    return start;
}

Start start_of_test(const Problem *problem) {
    Start start = {.problem = problem, .kind = START_INITIAL};
    const Input *parameters = problem->inputs + problem->coordinate_count;
    for (int p = 0; p < parameter_count(problem); p++)
        start.parameters[p] = (parameters[p].low + parameters[p].high) / 2;
    return start;
}

typedef struct {
    const Start *start;
    const double *point;
} StartPoint;

static double start_input(void *context, const Expr *leaf) {
    const StartPoint *at = context;
    const Problem *problem = at->start->problem;
    if (leaf->index >= problem->coordinate_count)
        return at->start->parameters[leaf->index - problem->coordinate_count];
    return leaf->index == problem->time ? problem->inputs[problem->time].low : at->point[leaf->index];
}

static double initial_state(const Start *start, const double *point, int state) {
    const Problem *problem = start->problem;
    const Expr *formula = problem_condition(problem, state, problem->time, 0)->right;
    if (formula->uses & USES_DIFF)
        formula = expr_expand_diffs(problem->pool, formula, nullptr);
    return expr_value(formula, start_input, &(StartPoint){start, point});
}

static double part_along(const Problem *problem, const double *point, int coordinate) {
    const Input *input = &problem->inputs[coordinate];
    return (point[coordinate] - input->low) / (input->high - input->low);
}

// In [0, 1]. Wave k has up to k half wavelengths along each coordinate, and an amplitude of up to k^-3.
static double smooth_shape(const Problem *problem, const double *point, Random *random) {
    double sum = 0, most = 0;
    for (int k = 1; k <= WAVES; k++) {
        double amplitude = random_uniform(random) / (k * k * k), phase = 2 * M_PI * random_uniform(random);
        for (int c = 0; c < problem->coordinate_count; c++) {
            double halves = k * random_between(random, -1, 1);
            if (c != problem->time)
                phase += M_PI * (problem->inputs[c].periodic ? 2 * round(halves) : halves) *
                         part_along(problem, point, c);
        }
        sum += amplitude * cos(phase);
        most += amplitude;
    }
    return (1 + sum / most) / 2;
}

static double straight_shape(const Problem *problem, const double *point, Random *noise) {
    double sum = 0;
    for (int c = 0; c < problem->coordinate_count; c++) {
        double part = c == problem->time ? 0 : part_along(problem, point, c);
        sum += part / fmax(1, problem->coordinate_count - 1);
        noise->state = random_bits(noise) + (uint64_t)llround(1e6 * part);
    }
    return sum;
}

void start_states(void *start, const double *point, double *states) {
    const Start *self = start;
    const Problem *problem = self->problem;
    Random random = {self->seed};
    for (int s = 0; s < problem->state_count; s++) {
        double low = problem->feedback->start_low[s], high = problem->feedback->start_high[s];
        double a = random_between(&random, low, high), b = random_between(&random, low, high);
        if (self->kind == START_INITIAL) {
            states[s] = initial_state(self, point, s);
        } else if (self->kind == START_STRAIGHT) {
            Random noise = {random_bits(&random)};
            states[s] = a + (b - a) * straight_shape(problem, point, &noise);
            states[s] += PAPER_NOISE * (high - low) * random_uniform(&noise);
        } else {
            bool flat = problem->coordinate_count == 1 || random_uniform(&random) < FLAT_SHARE;
            states[s] = flat ? a : a + (b - a) * smooth_shape(problem, point, &random);
        }
    }
}

void start_readings(Start *start, const double *points, int point_count, double *readings) {
    for (int p = 0; p < point_count; p++) {
        double states[MOST_FIELDS] = {0};
        start_states(start, points + p * start->problem->coordinate_count, states);
        for (int s = 0; s < start->problem->state_count; s++)
            readings[s * point_count + p] = states[s];
    }
}

void start_plant(Start *start, Plant *plant) {
    plant_set_parameters(plant, start->parameters);
    plant_reset(plant);
    if (start->kind != START_INITIAL)
        plant_set_profile(plant, start_states, start);
}

Trial trial_create(const Problem *problem, uint64_t seed, int number) {
    static const double switch_chances[] = {1, 0.3, 0.06, 0.015};
    Random random = {seed};
    random.state = random_bits(&random) + (uint64_t)number;
    random.state = random_bits(&random);
    StartKind kind = number % TRIALS_PER_INITIAL_START ? START_SMOOTH : START_INITIAL;
    Start start = number ? start_random(problem, kind, &random) : start_of_test(problem);
    return (Trial){.start = start,
                   .random = random,
                   .switch_chance = switch_chances[number % LENGTH(switch_chances)],
                   .between_levels = number % 3 == 2};
}

static double draw_control(Trial *trial, const Control *control) {
    if (control->level_count && !trial->between_levels)
        return control->levels[random_below(&trial->random, control->level_count)];
    double low = control_least(control), high = control_most(control), margin = 0.1 * (high - low);
    return fmin(high, fmax(low, random_between(&trial->random, low - margin, high + margin)));
}

void trial_advance(Trial *trial) {
    const Problem *problem = trial->start.problem;
    for (int c = 0; c < problem->control_count; c++)
        if (!trial->age || random_uniform(&trial->random) < trial->switch_chance)
            trial->controls[c] = draw_control(trial, &problem->controls[c]);
    trial->age++;
}

void trial_situation(const Trial *trial, double *situation) {
    const Problem *problem = trial->start.problem;
    double *parameters = situation + reading_count(problem);
    memcpy(parameters, trial->start.parameters, parameter_count(problem) * sizeof(double));
    memcpy(parameters + parameter_count(problem), trial->controls, problem->control_count * sizeof(double));
}
