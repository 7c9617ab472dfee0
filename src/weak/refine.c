#include "weak/refine.h"

#include <cblas.h>
#include <stdlib.h>

#include "weak/orthogonal.h"

enum { BISECTIONS = 12, CUBIC_TERMS = 4, NEIGHBOURS = 2 };
// A cell is divided into parts that go as this power of its squared miss, within these bounds.
constexpr double PARTS_POWER = 0.3;
constexpr double LEAST_PARTS = 0.5;
constexpr double MOST_PARTS = 6;
// A cheap control magnifies the small misses of other fields, and of the other axis. So a witness's say, and
// an axis's share of the growth, go only as these powers of their squared misses.
constexpr double WITNESS_POWER = 0.3;
constexpr double AXIS_POWER = 0.25;

// Sets rough[node][function], in one cell, to what a cubic that is fitted over its neighbours too misses of
// each function. A fit by coarser units would spread the miss at a kink along the whole axis.
static void cell_roughness(Arena *arena, const Rule *rule, const Cell *cell, const double *table, size_t size,
                           double *rough) {
    size_t first = 0, count = 0;
    for (int i = rule->count - 1; i >= 0; i--)
        if (rule->cells[i]->segment == cell->segment && labs(rule->cells[i] - cell) <= NEIGHBOURS)
            first = i, count++;
    Arena *scratch = arena_create(arena);
    double *powers = NEW(scratch, double, count *CUBIC_TERMS),
           *misses = COPY(scratch, double, table + first * size, count * size);
    for (size_t i = 0; i < count; i++)
        for (int k = 0; k < CUBIC_TERMS; k++)
            powers[i * CUBIC_TERMS + k] = pow((rule->nodes[first + i].at - cell->from) / cell_width(cell), k);
    remove_span(scratch, (int)count, (Columns){CUBIC_TERMS, powers}, (Columns){(int)size, misses});
    for (size_t i = 0; i < count; i++)
        if (rule->cells[first + i] == cell)
            cblas_dcopy((int)size, misses + i * size, 1, rough + (first + i) * size, 1);
    arena_free(scratch);
}

// [witness][cell]: the integral over the cell, and across the other axis, of its squared roughness.
static double *cell_misses(Arena *arena, const Space *space, int d, const Witness *witnesses,
                           int witness_count) {
    Cells cells = space->cells[d];
    double *misses = NEW(arena, double, (size_t)cells.count *witness_count);
    Arena *scratch = arena_create(arena);
    Patch patch = space_patch(space);
    Rule *rule = &patch.along[d];
    for (BasisKind kind = BASIS_CONTINUOUS; kind < BASIS_KINDS; kind++) {
        if (basis_is_shared(space->bases[d], kind)) {
            rule->tables[kind][0] = rule->tables[BASIS_CONTINUOUS][0];
            continue;
        }
        int size = space->bases[d][kind].size;
        double *rough = NEW(scratch, double, (size_t)rule->count *size);
        for (int k = 0; k < cells.count; k++)
            cell_roughness(scratch, rule, &cells.items[k], rule->tables[kind][0], size, rough);
        rule->tables[kind][0] = rough;
    }
    size_t count = patch_size(&patch), across = patch.along[1].count;
    const double *shares = patch_weights(scratch, &patch);
    double *values = NEW(scratch, double, count);
    for (int w = 0; w < witness_count; w++) {
        if (space->layout->fields[witnesses[w].field].kinds[d] == BASIS_CONSTANT)
            continue;
        Channel channel = space_channel(space, &patch, witnesses[w].field, (Orders){});
        channel_read(&channel, witnesses[w].core, values, NEW(scratch, double, channel_work(&channel)));
        for (size_t p = 0; p < count; p++)
            misses[(size_t)w * cells.count + (rule->cells[d ? p % across : p / across] - cells.items)] +=
                shares[p] * pow(witnesses[w].importance * values[p], 2);
    }
    arena_free(scratch);
    return misses;
}

// With `parts` for the cell that misses most.
static Cells divided(Arena *arena, Cells cells, const double *misses, double parts) {
    double *all = NEW(arena, double, cells.count), most = misses[cblas_idamax(cells.count, misses, 1)];
    for (int k = 0; k < cells.count; k++)
        all[k] =
            fmin(fmax(parts * (most > 0 ? pow(misses[k] / most, PARTS_POWER) : 1), LEAST_PARTS), MOST_PARTS);
    return cells_divide(arena, cells, all);
}

static Cells refined(Arena *arena, Cells cells, const double *misses, double growth) {
    double low = 1, high = 100;
    for (int k = 0; k < BISECTIONS; k++) {
        Arena *scratch = arena_create(arena);
        double middle = sqrt(low * high);
        *(divided(scratch, cells, misses, middle).count < growth * cells.count ? &low : &high) = middle;
        arena_free(scratch);
    }
    return divided(arena, cells, misses, high);
}

void refine_cells(Arena *arena, const Space *space, const Witness *witnesses, int witness_count,
                  double growth, Cells *cells) {
    const Layout *layout = space->layout;
    double *misses[WEAK_AXES] = {}, *by_field[WEAK_AXES] = {}, needs[WEAK_AXES] = {}, total = 0;
    for (int d = 0; d < layout->axis_count; d++) {
        by_field[d] = cell_misses(arena, space, d, witnesses, witness_count);
        misses[d] = NEW(arena, double, space->cells[d].count);
    }
    for (size_t w = 0; w < (size_t)witness_count; w++) {
        double sum = 0;
        for (int d = 0; d < layout->axis_count; d++)
            sum += cblas_dasum(space->cells[d].count, by_field[d] + w * space->cells[d].count, 1);
        for (int d = 0; sum > 0 && d < layout->axis_count; d++)
            cblas_daxpy(space->cells[d].count, pow(sum, WITNESS_POWER) / sum,
                        by_field[d] + w * space->cells[d].count, 1, misses[d], 1);
    }
    for (int d = 0; d < layout->axis_count; d++)
        total += needs[d] = pow(cblas_dasum(space->cells[d].count, misses[d], 1), AXIS_POWER);
    for (int d = 0; d < layout->axis_count; d++)
        cells[d] = refined(arena, space->cells[d], misses[d], pow(growth, total > 0 ? needs[d] / total : 1));
}
