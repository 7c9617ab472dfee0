#include "grid/survey.h"

#include <math.h>

#include "grid/vector.h"

// By the number of axes that a formula varies along, and by the dimension of space.
static const int SAMPLES[AXES + 1] = {1, 2048, 160, 32, 16}, MOST_ELEMENTS[AXES] = {256, 64, 12, 4};
constexpr double WIDTHS_IN_ELEMENT = 8; // a width is the formula's range over its steepest slope

// A formula of the inputs at the centres of a tensor of even cells.
typedef struct {
    const Mesh *mesh;
    int counts[AXES];
    size_t total;
    double *values;
} Survey;

static double cell_length(const Survey *survey, int axis) {
    const Mesh *mesh = survey->mesh;
    return (mesh->edges[axis][mesh->counts[axis]] - mesh->edges[axis][0]) / survey->counts[axis];
}

static Survey survey_of(Arena *arena, const Form *form, const double *parameters, const Mesh *mesh,
                        const Expr *formula) {
    Survey survey = {mesh, .total = 1};
    int varying = 0, input_count = form->problem->input_count;
    for (int a = 0; a < AXES; a++)
        varying += survey.counts[a] = form_uses_input(form, formula, form->coordinates[a]);
    for (int a = 0; a < AXES; a++)
        survey.total *= survey.counts[a] = survey.counts[a] ? SAMPLES[varying] : 1;
    double *points = NEW(arena, double, survey.total *input_count);
    for (size_t i = 0; i < survey.total; i++) {
        double *point = points + i * input_count;
        vector_copy(input_count, parameters, point);
        for (int a = AXES - 1, rest = (int)i; a >= 0; rest /= survey.counts[a--])
            if (form->coordinates[a] >= 0)
                point[form->coordinates[a]] =
                    mesh->edges[a][0] + (rest % survey.counts[a] + 0.5) * cell_length(&survey, a);
    }
    survey.values = NEW(arena, double, survey.total);
    formulas_at_points(arena, &formula, 1, points, input_count, survey.total, survey.values);
    return survey;
}

// [cell]: the largest change from the cell before it along the axis, over the formula's range.
static double *steepness_along(Arena *arena, const Survey *survey, int axis) {
    double *steepness = NEW(arena, double, survey->counts[axis]), low = INFINITY, high = -INFINITY;
    size_t inner = 1, count = survey->counts[axis];
    for (int a = axis + 1; a < AXES; a++)
        inner *= survey->counts[a];
    for (const double *line = survey->values; line < survey->values + survey->total; line += count * inner)
        for (size_t cell = 0; cell < count; cell++)
            for (const double *value = line + cell * inner; value < line + (cell + 1) * inner; value++) {
                double change = cell ? fabs(*value - value[-(ptrdiff_t)inner]) : 0;
                steepness[cell] = change > steepness[cell] ? change : steepness[cell];
                low = *value < low ? *value : low;
                high = *value > high ? *value : high;
            }
    vector_scale(count, high > low ? 1 / (high - low) : 0, steepness);
    return steepness;
}

// A region with a sharp rim, such as a disc: edges around it, if it is small.
static void box_in(Arena *arena, const Survey *survey, const double *steepness, int axis, Mesh *mesh) {
    int first = 0, last = survey->counts[axis] - 1;
    while (first < last && steepness[first] == 0)
        first++;
    while (last > first && steepness[last] == 0)
        last--;
    double low = mesh->edges[axis][0], length = cell_length(survey, axis);
    if (first < last && 4 * (last - first) < survey->counts[axis])
        mesh_cut(arena, mesh, axis, (double[]){low + first * length, low + last * length}, 2);
}

static void halve_where_steep(Arena *arena, const Survey *survey, const double *steepness, int axis, int most,
                              Mesh *mesh) {
    double *cuts = NEW(arena, double, most), length = cell_length(survey, axis);
    for (int count = 1; count && mesh->counts[axis] < most;) {
        const double *edges = mesh->edges[axis];
        count = 0;
        for (int element = 0, cell = 0; element < mesh->counts[axis]; element++) {
            double steepest = 0;
            for (; cell < survey->counts[axis] && edges[0] + cell * length < edges[element + 1]; cell++)
                steepest = fmax(steepest, steepness[cell]);
            if ((edges[element + 1] - edges[element]) / length * steepest > WIDTHS_IN_ELEMENT)
                cuts[count++] = (edges[element] + edges[element + 1]) / 2;
        }
        mesh_cut(arena, mesh, axis, cuts, count);
    }
}

static bool is_comparison(const Expr *node) {
    return node->kind == EXPR_LESS || node->kind == EXPR_LESS_EQUAL || node->kind == EXPR_SIGN;
}

// Sums and products are no narrower than their parts, and the problem's breaks cover the steps along one
// coordinate.
static bool can_be_narrow(Arena *arena, const Expr *node) {
    if (node->uses != USES_INPUT || node->kind <= EXPR_MUL || node->kind == EXPR_NEG ||
        (node->kind == EXPR_POW && node->args[1]->value == 2))
        return false;
    if (is_comparison(node))
        return expr_find(arena, &node, 1, EXPR_INPUT).count > 1;
    ExprList parts = expr_nodes(arena, &node, 1);
    for (int i = 0; i < parts.count; i++)
        if (is_comparison(parts.items[i]) ||
            (parts.items[i]->kind == EXPR_TABLE && parts.items[i]->table->hold))
            return false;
    return node->kind != EXPR_DIV || node->args[1]->uses;
}

void mesh_see_features(Arena *arena, const Form *form, const double *parameters, Mesh *mesh) {
    const Expr **formulas = NEW(arena, const Expr *, form->term_count);
    for (int i = 0; i < form->term_count; i++)
        formulas[i] = form->terms[i].formula;
    ExprList nodes = expr_nodes(arena, formulas, form->term_count);
    for (int i = 0; i < nodes.count; i++) {
        Arena *scratch = arena_create(arena);
        Survey survey = can_be_narrow(scratch, nodes.items[i])
                            ? survey_of(scratch, form, parameters, mesh, nodes.items[i])
                            : (Survey){0};
        for (int axis = 0; axis < AXES; axis++) {
            if (survey.counts[axis] <= 1 || (form_has_pole(form, axis) && nodes.items[i]->kind == EXPR_DIV))
                continue;
            const double *steepness = steepness_along(scratch, &survey, axis);
            if (is_comparison(nodes.items[i]))
                box_in(arena, &survey, steepness, axis, mesh);
            else
                halve_where_steep(arena, &survey, steepness, axis,
                                  MOST_ELEMENTS[axis ? form->dimension : form->dimension / 2], mesh);
        }
        arena_free(scratch);
    }
}
