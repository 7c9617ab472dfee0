// Prints the seconds of one Gauss-Newton step on a dense network. gauss_newton_step.py runs it, and describes
// the problem.
//
//     gauss_newton_step cpu|cuda WIDTH POINTS STEPS
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "cuda/device.h"

enum { INPUTS = 2, HIDDEN_LAYERS = 3, FIELDS = 3 };

typedef struct {
    Arena *arena;
    bool on_gpu;
    int width, point_count, step_count;
} Request;

static Model *dense_network(Arena *arena, int width, Random *random) {
    Model *model = model_create(arena, pool_create(arena), INPUTS);
    const Expr *features[] = {expr_input(model->pool, 0), expr_input(model->pool, 1)};
    model_add_network(model, features, INPUTS);
    for (int l = 0; l <= HIDDEN_LAYERS; l++) {
        int first = model->weight_count;
        model_add_layer(model, l < HIDDEN_LAYERS ? (Layer){.width = width, .activation = ACTIVATION_TANH}
                                                 : (Layer){.width = FIELDS, .is_output = true});
        for (int w = first; w < model->weight_count; w++)
            model->weights[w] = random_normal(random) / sqrt(l ? width : INPUTS);
    }
    return model;
}

static void write_residuals(ExprPool *pool, double scale, const Expr **residuals) {
    const Orders t = {{1, 0}}, xx = {{0, 2}}, none = {0};
    const Expr *y = expr_field(pool, 0, none), *u = expr_field(pool, 1, none), *p = expr_field(pool, 2, none);
    const Expr *target = expr_unary(pool, EXPR_SIN, expr_scale(pool, M_PI, expr_input(pool, 1)));
    residuals[0] = expr_sub(pool, expr_sub(pool, expr_field(pool, 0, t), expr_field(pool, 0, xx)), u);
    residuals[1] = expr_add(pool, expr_add(pool, expr_field(pool, 2, t), expr_field(pool, 2, xx)),
                            expr_sub(pool, y, target));
    residuals[2] = expr_add(pool, expr_scale(pool, 2, u), p);
    for (int j = 0; j < FIELDS; j++)
        residuals[j] = expr_scale(pool, scale, residuals[j]);
}

static void time_steps(void *context) {
    const Request *request = context;
    Arena *arena = request->arena;
    Run run = {0};
    if (request->on_gpu)
        device_use_gpu(arena, &run);
    Random random = {0};
    Model *model = dense_network(arena, request->width, &random);
    const Expr *residuals[FIELDS];
    write_residuals(model->pool, 1 / sqrt(request->point_count), residuals);
    double *points = NEW(arena, double, (size_t)request->point_count *INPUTS);
    for (int i = 0; i < request->point_count * INPUTS; i++)
        points[i] = random_uniform(&random);
    LossBlock block = {request->point_count, FIELDS, 0, 1,
                       &(LossPart){.formulas = residuals, .points = points}};
    GaussNewton *optimizer = device_gauss_newton(
        arena, &run, device_loss(arena, &run, model, &block, 1, PRECISION_DOUBLE, omp_get_max_threads()));
    for (int step = 0; step <= request->step_count; step++) {
        if (!gauss_newton_step(optimizer, model->weights))
            fail(ERROR_INPUT, "step %d did not lower the loss", step);
        if (!step) // the first takes the memory
            run.started = clock_seconds();
    }
    printf("%g\n", run_seconds(&run) / request->step_count);
}

int main(int argument_count, char **arguments) {
    int sizes[3] = {0};
    for (int i = 0; argument_count == 5 && i < LENGTH(sizes); i++)
        sizes[i] = (int)strtol(arguments[2 + i], nullptr, 10);
    if (sizes[0] < 1 || sizes[1] < 1 || sizes[2] < 1) {
        fputs("usage: gauss_newton_step cpu|cuda WIDTH POINTS STEPS\n", stderr);
        return ERROR_INPUT;
    }
    Request request = {arena_create(nullptr), !strcmp(arguments[1], "cuda"), sizes[0], sizes[1], sizes[2]};
    Error error;
    if (!attempt(time_steps, &request, &error))
        fprintf(stderr, "%s\n", error.message);
    arena_free(request.arena);
    return (int)error.kind;
}
