// Cells, bases and products, against plain sums.
#include "testing.h"

#include <cblas.h>

#include "weak/bilinear.h"

static double cuts[] = {0, 0.4, 1};
static const Axis axes[] = {{.low = 0, .high = 2, .segment_count = 2, .cuts = cuts},
                            {.low = -1, .high = 1, .segment_count = 1, .cuts = (double[]){0, 1}}};
static const FieldKind kinds[] = {
    {ROLE_STATE, {BASIS_CONTINUOUS, BASIS_CONTINUOUS}, -INFINITY, INFINITY},
    {ROLE_CONTROL, {BASIS_JUMPING, BASIS_CONSTANT}, -INFINITY, INFINITY},
    {ROLE_MULTIPLIER, {BASIS_CONTINUOUS, BASIS_CONTINUOUS}, -INFINITY, INFINITY}};
static const Layout layout = {2, 3, axes, {false, true}, .fields = kinds};

// Narrow at the cut.
static Cells graded_cells(Arena *arena) {
    Cell coarse[] = {{0, 0.399, 0}, {0.399, 0.4, 0}, {0.4, 1, 1}};
    return cells_divide(arena, (Cells){LENGTH(coarse), coarse}, (double[]){4, 2, 6});
}

static const Space *sample_space(Arena *arena) {
    return space_create(arena, &layout,
                        (Cells[]){graded_cells(arena), cells_scaled(arena, (Cells){1, &(Cell){0, 1, 0}}, 8)});
}

static double *random_values(Arena *arena, size_t count, uint64_t seed) {
    double *values = NEW(arena, double, count);
    Random random = {seed};
    for (size_t k = 0; k < count; k++)
        values[k] = random_normal(&random);
    return values;
}

TEST(cells_tile_each_segment_and_widen_gradually) {
    Cells cells = graded_cells(arena);
    double from = 0, narrowest = 1;
    for (const Cell *cell = cells.items; cell < cells.items + cells.count; from = cell++->to) {
        assert_true(cell->from == from && cell->from >= cuts[cell->segment] &&
                    cell->to <= cuts[cell->segment + 1]);
        if (cell > cells.items && cell[-1].segment == cell->segment)
            assert_near(log(cell_width(cell) / cell_width(cell - 1)), 0, log(1.8));
        narrowest = fmin(narrowest, cell_width(cell));
    }
    assert_true(from == 1);
    assert_near(narrowest, 5e-4, 1e-4);
}

TEST(saved_cells_come_back_unless_they_cross_a_cut) {
    Cells cells = graded_cells(arena);
    json_t *saved = cells_to_json(cells), *across = json_pack("[ff]", 0.5, 1.0);
    Cells read = cells_from_json(arena, axes, saved);
    assert_int_equal(read.count, cells.count);
    for (int k = 0; k < cells.count; k++)
        assert_true(read.items[k].to == cells.items[k].to && read.items[k].segment == cells.items[k].segment);
    assert_int_equal(cells_from_json(arena, axes, across).count, 0);
    json_decref(saved);
    json_decref(across);
}

// ∫ f g = δ, and around a closed axis ∫ (f g)' = 0.
TEST(a_basis_is_orthonormal_and_integrates_by_parts) {
    const Space *space = sample_space(arena);
    for (int d = 0; d < WEAK_AXES; d++) {
        const Rule *rule = &space->rules[d];
        const double *values = rule->tables[BASIS_CONTINUOUS][0], *slopes = rule->tables[BASIS_CONTINUOUS][1];
        size_t size = space->bases[d][BASIS_CONTINUOUS].size;
        for (size_t pair = 0; pair < size * size; pair++) {
            size_t f = pair / size, g = pair % size;
            double product = 0, change = 0;
            for (size_t i = 0; i < (size_t)space->nodes[d].quadrature_count; i++) {
                product += rule->nodes[i].weight * values[i * size + f] * values[i * size + g];
                change += rule->nodes[i].weight * (slopes[i * size + f] * values[i * size + g] +
                                                   values[i * size + f] * slopes[i * size + g]);
            }
            assert_near(product, f == g, 1e-6);
            if (layout.wraps[d])
                assert_near(change, 0, 1e-3);
        }
    }
}

TEST(a_bilinear_form_agrees_with_its_points) {
    const Space *space = sample_space(arena);
    Patch patch = space_patch(space);
    size_t points = patch_size(&patch), count = space->starts[ROLE_MULTIPLIER],
           states = space->starts[ROLE_CONTROL];
    Channel slope = space_channel(space, &patch, 0, (Orders){{1, 0}}),
            curve = space_channel(space, &patch, 0, (Orders){{0, 2}});
    Channel value = space_channel(space, &patch, 0, (Orders){}),
            control = space_channel(space, &patch, 1, (Orders){});
    Product products[] = {{value, slope, random_values(arena, points, 1)},
                          {value, curve, random_values(arena, points, 2)},
                          {value, value, random_values(arena, points, 3)},
                          {slope, control, random_values(arena, points, 4)}};
    double *in = random_values(arena, count, 5), *want = NEW(arena, double, count),
           *values = NEW(arena, double, points);
    double *work = NEW(arena, double, points);
    for (const Product *product = products; product < products + LENGTH(products); product++) {
        channel_read(&product->column, in + product->column.first, values, work);
        for (size_t p = 0; p < points; p++)
            values[p] *= product->coefficients[p];
        channel_add_back(&product->row, values, want + product->row.first, work);
    }
    Bilinear *bilinear = bilinear_create(arena, products, LENGTH(products));
    bilinear_update(bilinear);
    enum { WIDTH = 8 };
    double *columns = NEW(arena, double, count *WIDTH), *applied = NEW(arena, double, count *WIDTH);
    cblas_dcopy((int)count, in, 1, columns + 3, WIDTH);
    bilinear_apply(bilinear, WIDTH, columns, applied, NEW(arena, double, bilinear_work(bilinear, WIDTH)));
    double *matrix = NEW(arena, double, count *states), size = cblas_dnrm2((int)states, want, 1);
    bilinear_write(arena, bilinear, (Block){0, 0, (int)states, (int)count}, matrix);
    assert_true(size > 0);
    for (size_t row = 0; row < states; row++) {
        assert_near(applied[row * WIDTH + 3], want[row], 1e-11 * size);
        assert_near(cblas_ddot((int)count, matrix + row, (int)states, in, 1), want[row], 1e-11 * size);
    }
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_tile_each_segment_and_widen_gradually),
        cmocka_unit_test(saved_cells_come_back_unless_they_cross_a_cut),
        cmocka_unit_test(a_basis_is_orthonormal_and_integrates_by_parts),
        cmocka_unit_test(a_bilinear_form_agrees_with_its_points),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
