#include "pinn/gauge.h"

#include <string.h>

#include "base/random.h"
#include "formula/calculus.h"
#include "kernel/program.h"

enum { TILE_COUNT = 4, SAMPLE_COUNT = TILE_COUNT * TILE };

typedef struct {
    Part part;
    ExprList channels;
    const Program *program; // the formula, then its derivative by each channel
    double *registers;
    double volume;
} GaugePart;

struct Gauge {
    const Problem *problem;
    int field, part_count;
    GaugePart *parts;
    double *response;
};

// A factor holds only inputs, so any scales and unknowns will do.
static double factor_size(Arena *arena, const Problem *problem, const Relation *relation, const Part *part) {
    Gauge *gauge = gauge_create_placed(arena, problem, &relation->parts[0].place, part->factor, false);
    return gauge_read(gauge, NEW(arena, Scale, problem->field_count),
                      NEW(arena, double, problem->unknown_count), false)
        .magnitude;
}

Gauge *gauge_create(Arena *arena, const Problem *problem, const Relation *relation) {
    Gauge *gauge = NEW(arena, Gauge, 1);
    *gauge = (Gauge){problem, relation->field, relation->part_count,
                     NEW(arena, GaugePart, relation->part_count), NEW(arena, double, problem->field_count)};
    for (int k = 0; k < relation->part_count; k++) {
        const Part *part = &relation->parts[k];
        ExprList channels = expr_find(arena, &part->formula, 1, EXPR_FIELD);
        const Expr **formulas = NEW(arena, const Expr *, 1 + channels.count);
        formulas[0] = part->formula;
        for (int c = 0; c < channels.count; c++)
            formulas[1 + c] = expr_partial(problem->pool, part->formula, channels.items[c]);
        const Program *program = program_compile(arena, formulas, 1 + channels.count, ~0U);
        double volume = part->factor ? factor_size(arena, problem, relation, part) : 1;
        for (int c = 0; c < problem->coordinate_count; c++)
            volume *= part->integrated >> c & 1 ? problem->inputs[c].high - problem->inputs[c].low : 1;
        gauge->parts[k] = (GaugePart){*part, channels, program, program_registers(arena, program), volume};
    }
    return gauge;
}

Gauge *gauge_create_placed(Arena *arena, const Problem *problem, const Place *place, const Expr *formula,
                           bool integrate) {
    Part part = {expr_expand_diffs(problem->pool, formula, problem->coordinates_of), *place, 0, 0, nullptr};
    if (integrate) {
        part.formula = expr_mul(problem->pool, part.formula, problem_cost_weight(problem, place));
        part.integrated = ~place->fixed;
    }
    return gauge_create(arena, problem, &(Relation){.field = -1, .part_count = 1, .parts = &part});
}

// That of a smooth change along a coordinate.
static double wave_number(const Problem *problem, int coordinate) {
    return 2 / (problem->inputs[coordinate].high - problem->inputs[coordinate].low);
}

static double channel_gain(const Problem *problem, const Expr *channel) {
    double gain = 1;
    for (int c = 0; c < problem->coordinate_count; c++)
        for (int order = 0; order < channel->orders.along[c]; order++)
            gain *= wave_number(problem, c);
    return gain;
}

// A leaf takes the same draws in every part and every relation.
static void draw_leaf(const Gauge *gauge, const Part *part, const Expr *leaf, const Scale *scales,
                      const double *unknowns, bool spread, int tile, double *lanes) {
    const Problem *problem = gauge->problem;
    double centre, radius = 0;
    uint64_t stream = (uint64_t)leaf->index;
    if (leaf->kind == EXPR_SCALAR) {
        centre = unknowns[leaf->index];
    } else if (leaf->kind == EXPR_FIELD) {
        centre = orders_total(leaf->orders) ? 0 : scales[leaf->index].offset;
        radius = spread ? scales[leaf->index].size * channel_gain(problem, leaf) : 0;
        stream += MAX_INPUTS * (uint64_t)(1 + orders_total(leaf->orders));
    } else {
        const Input *input = &problem->inputs[leaf->index];
        bool fixed = leaf->index < problem->coordinate_count && part->place.fixed >> leaf->index & 1;
        double length = input->high - input->low;
        centre = fixed ? part->place.at[leaf->index] + 1e-11 * part->side * length : input->low + length / 2;
        radius = fixed ? 0 : length / 2;
    }
    Random random = {(stream * TILE_COUNT + tile) << 32};
    for (int p = 0; p < TILE; p++)
        lanes[p] = centre + radius * (2 * random_uniform(&random) - 1);
}

// Draws at which a formula is undefined, such as the root of a negative number, count as zero.
static double finite_or_zero(double value) {
    return isfinite(value) ? value : 0;
}

// Returns the part's response to the relation's own field.
static double read_responses(const Gauge *gauge, const GaugePart *part, Reading *reading) {
    double own = 0;
    for (int c = 0; c < part->channels.count; c++) {
        const Expr *channel = part->channels.items[c];
        const double *slopes = program_register(part->registers, part->program->results[1 + c]);
        double sum = 0, magnitude = 0, share = part->volume / SAMPLE_COUNT;
        for (int p = 0; p < TILE; p++) {
            sum += finite_or_zero(slopes[p]);
            magnitude += fabs(finite_or_zero(slopes[p]));
        }
        double response = share * magnitude * channel_gain(gauge->problem, channel);
        reading->response[channel->index] += response;
        if (channel->index != gauge->field)
            continue;
        own += response;
        reading->own_slope += orders_total(channel->orders) ? 0 : share * sum;
        for (int d = 0; d < gauge->problem->coordinate_count; d++)
            reading->own_along[d] += channel->orders.along[d] ? response : 0;
    }
    return own;
}

Reading gauge_read(Gauge *gauge, const Scale *scales, const double *unknowns, bool spread) {
    Reading reading = {.response = gauge->response};
    memset(reading.response, 0, gauge->problem->field_count * sizeof(double));
    double values[SAMPLE_COUNT] = {0};
    for (const GaugePart *part = gauge->parts; part < gauge->parts + gauge->part_count; part++) {
        double own = 0;
        for (int tile = 0; tile < TILE_COUNT; tile++) {
            for (int k = 0; k < part->program->leaf_count; k++)
                draw_leaf(gauge, &part->part, part->program->leaves[k], scales, unknowns, spread, tile,
                          program_register(part->registers, k));
            program_run(part->program, part->registers, TILE);
            const double *results = program_register(part->registers, part->program->results[0]);
            for (int p = 0; p < TILE; p++)
                values[tile * TILE + p] += part->volume * finite_or_zero(results[p]);
            own += read_responses(gauge, part, &reading);
        }
        if (own > 0 && (reading.own_least == 0 || own < reading.own_least))
            reading.own_least = own;
    }
    for (int p = 0; p < SAMPLE_COUNT; p++) {
        reading.mean += values[p] / SAMPLE_COUNT;
        reading.magnitude += fabs(values[p]) / SAMPLE_COUNT;
    }
    return reading;
}

double reading_reach(const Problem *problem, const Reading *reading, const Scale *scales) {
    double reach = 0;
    for (int f = 0; f < problem->field_count; f++)
        reach += reading->response[f] * scales[f].size;
    return reach;
}
