#include "check/reading.h"

#include <math.h>

#include "formula/calculus.h"

Reader reader_create(Arena *arena, const Study *study, const Model *model, const Expr *const *formulas,
                     int first, int count) {
    return (Reader){arena,
                    study->form,
                    study->parameters,
                    evaluator_create(arena, model, formulas, count, study->run->threads),
                    first,
                    count};
}

void reader_read(void *context, const Raster *raster, double *samples) {
    const Reader *reader = context;
    const Form *form = reader->form;
    const double *nodes[MAX_INPUTS];
    int counts[MAX_INPUTS];
    for (int input = 0; input < form->problem->input_count; input++) {
        nodes[input] = &reader->parameters[input];
        counts[input] = 1;
    }
    size_t before = 1,
           size = raster_size(raster); // the points of the axes that the problem lists before time
    for (int a = 0; a < AXES; a++)
        if (form->coordinates[a] >= 0) {
            nodes[form->coordinates[a]] = raster->at[a];
            counts[form->coordinates[a]] = raster->counts[a];
            before *= form->coordinates[a] < form->coordinates[TIME_AXIS] ? raster->counts[a] : 1;
        }
    Arena *scratch = arena_create(reader->arena);
    double *values = NEW(scratch, double, size * reader->count);
    evaluator_run_grid(reader->evaluator, nodes, counts, values);
    size_t times = raster->counts[TIME_AXIS], after = size / before / times;
    for (size_t i = 0; i < before; i++)
        for (size_t t = 0; t < times; t++, values += after * reader->count)
            for (int formula = 0; formula < reader->count; formula++)
                tile_gather(values + formula, reader->count, (int)after,
                            samples + (reader->first + formula) * size + (t * before + i) * after);
    arena_free(scratch);
}

typedef struct {
    ExprPool *pool;
    const double *unknowns;
} Fitting;

static const Expr *fitted_value(void *context, const Expr *node) {
    const Fitting *fitting = context;
    return node->kind == EXPR_SCALAR ? expr_number(fitting->pool, fitting->unknowns[node->index]) : nullptr;
}

const Expr *study_formula(Arena *arena, const Study *study, const Model *model, const Expr *formula) {
    formula = expr_rewrite(model->pool, formula, fitted_value, &(Fitting){model->pool, study->unknowns});
    return expr_substitute_fields(model->pool, formula, model->outputs, model_coordinates_of(arena, model));
}

// Even cells in each element, whose edges are repeated nodes. `raster` gets the same places, each inside its
// element.
static void add_lattice_axis(Arena *arena, const Grid *grid, int a, double density, Lattice *lattice,
                             Raster *raster) {
    const Axis *axis = &grid->axes[a];
    int cells = (int)fmax(3, ceil(density * (axis->bases[BASIS_STATE].size - 1))),
        count = axis->element_count * (cells + 1);
    double *nodes = NEW(arena, double, count);
    raster->counts[a] = count;
    raster->at[a] = NEW(arena, double, count);
    for (int i = 0; i < count; i++) {
        Spot spot = {i / (cells + 1), (double)(i % (cells + 1)) / cells};
        const double *edges = axis->edges + spot.element;
        nodes[i] = spot.unit == 1 ? edges[1] : edges[0] + spot.unit * (edges[1] - edges[0]);
        raster->at[a][i] = axis_position(axis, spot);
    }
    lattice->inputs[lattice->axis_count] = grid->form->coordinates[a];
    lattice->node_counts[lattice->axis_count] = count;
    lattice->nodes[lattice->axis_count] = nodes;
    lattice->degrees[lattice->axis_count++] = 3;
}

static const Expr *add_lattice(Arena *arena, const Study *study, Model *model, int field, double density) {
    const Grid *grid = study->solutions[FINE].grid;
    Lattice lattice = {0};
    Raster raster = {.counts = {1, 1, 1, 1}};
    for (int a = 0; a < AXES; a++)
        if (form_axis_in(study->form, a, study->form->problem->coordinates_of[field]))
            add_lattice_axis(arena, grid, a, density, &lattice, &raster);
        else
            raster.at[a] = grid->axes[a].at;
    double *values = NEW(arena, double, raster_size(&raster));
    grid_read_field(grid, study->solutions[FINE].values, study->solutions[FINE].multipliers, field, &raster,
                    values);
    lattice.values = values;
    return expr_field(model->pool, model_add_lattice(model, lattice), (Orders){0});
}

static double at_zero(void *, const Expr *) {
    return 0;
}

// The polynomials ripple about a limit that holds at their nodes. One that is a plain bound cuts that off.
static const Expr *within_limits(const Form *form, int field, const Expr *output) {
    ExprPool *pool = form->problem->pool;
    const Expr *value = expr_field(pool, field, (Orders){0});
    for (const Term *term = form->terms; term < form->terms + form->term_count; term++) {
        if (term->kind != TERM_LIMIT || term->place.fixed || term->formula->uses != USES_FIELD ||
            term->jet_count != 1 || term->jets[0] != value)
            continue;
        const Expr *slope = expr_partial(pool, term->formula, value);
        if (slope->uses)
            continue;
        double rise = expr_value(slope, nullptr, nullptr),
               bound = -expr_value(term->formula, at_zero, nullptr) / rise;
        output = expr_clip(pool, output, rise < 0 ? bound : -INFINITY, rise > 0 ? bound : INFINITY);
    }
    return output;
}

Model *study_as_model(Arena *arena, const Study *study, double density) {
    const Problem *problem = study->form->problem;
    Model *model = model_create(arena, problem->pool, problem->input_count);
    for (int field = 0; field < study->field_count; field++) {
        const Expr *output = add_lattice(arena, study, model, field, density);
        if (study->optimizing && study->outcome == OUTCOME_SOLVED)
            output = within_limits(study->form, field, output);
        int control = field - problem->state_count, adjoint = control - problem->control_count;
        if (adjoint >= 0)
            output = expr_div(model->pool, output,
                              study_formula(arena, study, model, study->form->divisors[adjoint]));
        else if (control >= 0 && study->optimizing)
            output = expr_clip(model->pool, output, problem->controls[control].min,
                               problem->controls[control].max);
        model_add_output(model, problem->field_names[field], output);
    }
    return model;
}
