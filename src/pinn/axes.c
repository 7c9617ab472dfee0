#include "pinn/axes.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sorting.h"
#include "kernel/program.h"

// A kink in the data leaves the fields smooth enough for the units. It gets a cut only if there are few.
enum { MOST_KINK_CUTS = 6, LINE_COUNT = 4 };

static void add_cut(Arena *arena, Axis *axis, int *count, double value) {
    double at = (value - axis->low) / (axis->high - axis->low);
    for (int k = 0; k < *count; k++)
        if (fabs(axis->cuts[k] - at) < 1e-9)
            return;
    PUSH(arena, axis->cuts, *count, at);
}

static void cut_axis(Arena *arena, const System *system, int d, Axis *axis) {
    const Problem *problem = system->problem;
    const Break *breaks_end = problem->breaks + problem->break_count;
    int count = 0, kinks = 0;
    add_cut(arena, axis, &count, axis->low);
    add_cut(arena, axis, &count, axis->high);
    for (const Break *found = problem->breaks; found < breaks_end; found++)
        kinks += found->coordinate == d && !found->jumps;
    for (const Break *found = problem->breaks; found < breaks_end; found++)
        if (found->coordinate == d && (found->jumps || kinks <= MOST_KINK_CUTS))
            add_cut(arena, axis, &count, found->at);
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (const Part *part = relation->parts; part < relation->parts + relation->part_count; part++)
            if (d < problem->coordinate_count && part->place.fixed >> d & 1)
                add_cut(arena, axis, &count, part->place.at[d]);
    qsort(axis->cuts, count, sizeof(double), compare_numbers);
    axis->segment_count = count - 1;
}

// sqrt(|f''| / the range of f) is the wave number of a sine, and the inverse width of a bump.
static void note_detail(Axis *axis, const double *line) {
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < DETAIL_CELLS; i++) {
        low = fmin(low, line[i]);
        high = fmax(high, line[i]);
    }
    if (!(high - low > 1e-9 * fabs(high) && isfinite(high - low)))
        return;
    for (int i = 1; i + 1 < DETAIL_CELLS; i++)
        if (axis_segment(axis, (i - 0.5) / DETAIL_CELLS, -1) ==
            axis_segment(axis, (i + 1.5) / DETAIL_CELLS, 1)) {
            double bend = fabs(line[i - 1] - 2 * line[i] + line[i + 1]);
            axis->detail[i] = fmax(axis->detail[i], DETAIL_CELLS * sqrt(bend / (high - low)));
        }
}

// Reads each of the data's formulas along a few lines parallel to each axis.
static void measure_detail(Arena *arena, const Program *data, const double *unknowns, Separable *network) {
    double *registers = program_registers(arena, data);
    double *lines = NEW(arena, double, (size_t)data->result_count *DETAIL_CELLS);
    Random random = {0};
    for (int pass = 0; pass < LINE_COUNT * network->axis_count; pass++) {
        int d = pass % network->axis_count;
        double through[MAX_AXES];
        for (int e = 0; e < network->axis_count; e++)
            through[e] = 0.1 + 0.8 * random_uniform(&random);
        for (int first = 0; first < DETAIL_CELLS; first += TILE) {
            for (int k = 0; k < data->leaf_count; k++)
                for (int p = 0, e = data->leaves[k]->index; p < TILE; p++)
                    program_register(registers, k)[p] =
                        data->leaves[k]->kind == EXPR_SCALAR
                            ? unknowns[e]
                            : axis_input(&network->axes[e],
                                         e == d ? (first + p + 0.5) / DETAIL_CELLS : through[e]);
            program_run(data, registers, TILE);
            for (size_t j = 0; j < (size_t)data->result_count; j++)
                tile_gather(program_register(registers, data->results[j]), 1, TILE,
                            lines + j * DETAIL_CELLS + first);
        }
        for (size_t j = 0; j < (size_t)data->result_count; j++)
            note_detail(&network->axes[d], lines + j * DETAIL_CELLS);
    }
}

// The length that the detail asks for may grow by no more than the distance moved.
static void grade_detail(Axis *axis) {
    for (int i = 1; i < DETAIL_CELLS; i++)
        axis->detail[i] =
            fmax(axis->detail[i], axis->detail[i - 1] / (1 + 2 * axis->detail[i - 1] / DETAIL_CELLS));
    for (int i = DETAIL_CELLS - 2; i >= 0; i--)
        axis->detail[i] =
            fmax(axis->detail[i], axis->detail[i + 1] / (1 + 2 * axis->detail[i + 1] / DETAIL_CELLS));
}

// The largest parts of the equations, conditions and costs that hold no field.
static const Program *compile_data(Arena *arena, const System *system) {
    const Expr **formulas = nullptr, **data = nullptr;
    int count = 0, data_count = 0;
    for (const Relation *relation = system->relations; relation < system->relations + system->relation_count;
         relation++)
        for (int k = 0; k < relation->part_count; k++)
            PUSH(arena, formulas, count, relation->parts[k].formula);
    const Program *whole = program_compile(arena, formulas, count, USES_FIELD);
    for (int k = 0; k < whole->leaf_count; k++)
        if (whole->leaves[k]->kind != EXPR_FIELD)
            PUSH(arena, data, data_count, whole->leaves[k]);
    return program_compile(arena, data, data_count, ~0U);
}

Separable *axes_for_system(Arena *arena, const System *system, const double *unknowns) {
    const Problem *problem = system->problem;
    if (problem->input_count > MAX_AXES)
        fail(ERROR_INPUT,
             "the network takes at most %d coordinates and parameters together, and this problem has %d",
             MAX_AXES, problem->input_count);
    Separable *network = NEW(arena, Separable, 1);
    *network =
        (Separable){arena, problem->input_count, problem->field_count, NEW(arena, Axis, problem->input_count),
                    NEW(arena, SeparableField, problem->field_count)};
    for (int d = 0; d < network->axis_count; d++) {
        network->axes[d] = (Axis){.low = problem->inputs[d].low,
                                  .high = problem->inputs[d].high,
                                  .is_parameter = d >= problem->coordinate_count};
        cut_axis(arena, system, d, &network->axes[d]);
    }
    Arena *scratch = arena_create(arena);
    measure_detail(scratch, compile_data(scratch, system), unknowns, network);
    arena_free(scratch);
    for (int d = 0; d < network->axis_count; d++)
        grade_detail(&network->axes[d]);
    return network;
}
