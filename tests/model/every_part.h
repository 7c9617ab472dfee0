// A model of three inputs that uses every part that a model can have.
#pragma once

#include "base/random.h"
#include "model/model.h"

enum { PART_INPUTS = 3 };

static inline const Expr *field_along(ExprPool *pool, int field, int times_first, int times_second) {
    return expr_field(pool, field, (Orders){{times_first, times_second}});
}

// Its fields are 0 and 1 from one network, 2 and 3 from lattices, and 4 from a second network.
static inline void add_every_source(Model *model) {
    static const double broken[] = {0, 0.2, 0.5, 0.5, 0.6, 0.7, 0.9, 1}, even[] = {0.1, 0.3, 0.5, 0.7, 0.9};
    ExprPool *pool = model->pool;
    Random random = {1};
    const Expr *t = expr_input(pool, 0), *x = expr_input(pool, 1);
    model_add_network(
        model, (const Expr *[]){t, expr_unary(pool, EXPR_SIN, expr_mul(pool, t, x)), expr_input(pool, 2)}, 3);
    model_add_layer(model, (Layer){.width = 5, .activation = ACTIVATION_TANH});
    model_add_layer(model, (Layer){.width = 1, .is_output = true});
    model_add_layer(model, (Layer){4, .activation = ACTIVATION_ELU, .source_count = 3,
                                   .sources = {1, LAYER_FEATURES, 0}});
    model_add_layer(model, (Layer){.width = 1, .activation = ACTIVATION_SIGMOID, .is_output = true});
    double *values = NEW(model->arena, double, 40);
    for (int i = 0; i < 40; i++)
        values[i] = random_normal(&random);
    model_add_lattice(model, (Lattice){2, {1, 0}, {8, 5}, {broken, even}, {3, 1}, .values = values});
    model_add_lattice(model, (Lattice){.values = values});
    model_add_scalar(model, 0);
    model_add_network(model, &x, 1);
    model_add_layer(model, (Layer){.width = 6, .activation = ACTIVATION_RELU});
    model_add_layer(model, (Layer){.width = 1, .is_output = true});
    for (int w = 0; w < model->weight_count; w++)
        model->weights[w] = 0.7 * random_normal(&random);
}

static inline Model *model_of_every_part(Arena *arena) {
    static const double at[] = {0.2, 0.4, 0.8}, levels[] = {1, -2, 5};
    static const Table sloped = {"sloped", 3, at, levels, false}, held = {"held", 3, at, levels, true};
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, PART_INPUTS);
    add_every_source(model);
    for (int field = 0; field < model->field_count; field++)
        for (int first = 0; first <= 2; first++)
            for (int second = 0; first + second <= 2; second++)
                model_add_output(model, "field", field_along(pool, field, first, second));
    const Expr *t = expr_input(pool, 0), *x = expr_input(pool, 1), *negative = expr_constant(pool, "c", -3);
    for (ExprKind kind = EXPR_ADD; kind < EXPR_TABLE; kind++)
        model_add_output(model, "operation",
                         kind < EXPR_NEG ? expr_binary(pool, kind, t, x) : expr_unary(pool, kind, x));
    model_add_output(model, "choice",
                     expr_if(pool, expr_binary(pool, EXPR_LESS, t, x), expr_table(pool, &sloped, t),
                             expr_table(pool, &held, x)));
    model_add_output(model, "scalar", expr_sub(pool, expr_neg(pool, expr_scalar(pool, 0)), negative));
    model_add_output(model, "endless", expr_binary(pool, EXPR_MIN, x, expr_number(pool, INFINITY)));
    return model;
}

static inline double *part_points(Arena *arena, int count) {
    Random random = {2};
    double *points = NEW(arena, double, count *PART_INPUTS);
    for (int i = 0; i < count * PART_INPUTS; i++)
        points[i] = 0.01 + 0.98 * random_uniform(&random);
    return points;
}

static inline double *outputs_at(Arena *arena, const Model *model, const double *points, int count) {
    double *values = NEW(arena, double, count * model->output_count);
    evaluator_run(evaluator_create(arena, model, model->outputs, model->output_count, 1), points, count,
                  values);
    return values;
}
