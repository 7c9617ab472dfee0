#include "testing.h"

#include "pinn/paper_model.h"
#include "pinn/relation_blocks.h"
#include "pinn/train.h"

static const Problem *parse(Arena *arena, const char *text) {
    return problem_parse(arena, &(ProblemSource){.name = "test.yaml", .text = text, .size = strlen(text)});
}

static Run run_of(long iterations) {
    return (Run){
        .tol = 1e-3, .threads = 1, .time_limit = INFINITY, .iterations = iterations, .paper_preset = true};
}

static double output_at(Arena *arena, const Model *model, int output, const double *point) {
    double value;
    evaluator_run(evaluator_create(arena, model, model->outputs + output, 1, 1), point, 1, &value);
    return value;
}

#define ODE "domain: {t: [0, 1]}\nstates: [y]\nconditions: {t = 0: y = 1}\n"
#define LINEAR_QUADRATIC ODE "controls: [u]\nequations: [y_t = y/2 + u]\nminimize: {domain: y^2 + u^2/2}\n"

#ifndef __SANITIZE_ADDRESS__ // there it would take a minute, and the next test runs the same code
// The paper's Eq. 6 has the exact answer. A third of its steps come within a fifth of each field's size.
TEST(an_ode_trains_towards_its_optimum) {
    Run run = run_of(100);
    Trainer trainer = paper_trainer(arena, parse(arena, LINEAR_QUADRATIC), &run, nullptr);
    assert_int_equal(trainer.run(trainer.self, run.tol, INFINITY), TRAINING_STOPPED);
    Trained trained = trainer.result(trainer.self);
    assert_int_equal(trained.iterations, 100);
    assert_int_equal(trained.history->row_count, 100);
    assert_int_equal(trained.model->weight_count, 40701 + 30501 + 20501); // of y, u and λ
    for (int k = 0; k <= 4; k++) {
        double t = k / 4.0, denominator = exp(1.5 * t) * (2 + exp(3));
        assert_near(output_at(arena, trained.model, 0, &t), (2 * exp(3 * t) + exp(3)) / denominator, 0.2);
        assert_near(output_at(arena, trained.model, 1, &t), 2 * (exp(3 * t) - exp(3)) / denominator, 0.35);
    }
    assert_true(trained.history->rows[99].values[0] < trained.history->rows[0].values[0] / 50);
    assert_near(trained.cost, (exp(3) - 1) / (exp(3) + 2), 0.1);
}
#endif

static bool stop_at_once(void *) {
    return true;
}

TEST(a_paused_and_resumed_run_gives_the_same_bytes) {
    const Problem *problem = parse(arena, LINEAR_QUADRATIC);
    Run run = run_of(3);
    Trainer whole = paper_trainer(arena, problem, &run, nullptr),
            first = paper_trainer(arena, problem, &run, nullptr);
    whole.run(whole.self, run.tol, INFINITY);
    assert_int_equal(first.run(first.self, run.tol, 0), TRAINING_PAUSED);
    Trained saved = first.result(first.self);
    assert_int_equal(saved.iterations, 1);
    Trainer second = paper_trainer(arena, problem, &run, &saved);
    second.run(second.self, run.tol, INFINITY);
    Trained want = whole.result(whole.self), got = second.result(second.self);
    assert_int_equal(got.history->row_count, 3);
    assert_memory_equal(got.model->weights, want.model->weights, want.model->weight_count * sizeof(double));

    run.wants_stop = stop_at_once;
    assert_int_equal(first.run(first.self, run.tol, INFINITY), TRAINING_STOPPED);
    assert_int_equal(first.result(first.self).iterations, 1);
}

// The loss terms of given fields, written as formulas of the problem, with no network.
static const double *terms_of(Arena *arena, const Problem *problem, const char *const *fields,
                              const char *excess, const RelationBlocks **blocks) {
    Model *model = model_create(arena, problem->pool, problem->input_count);
    for (int f = 0; f < 3 && fields[f]; f++)
        model_add_output(model, problem->field_names[f],
                         formula_parse(problem->pool, &problem->scope, fields[f]).left);
    const Expr *excesses[] = {formula_parse(problem->pool, &problem->scope, excess).left};
    *blocks = relation_blocks_create(arena, system_derive(arena, problem), model,
                                     (BlockSettings){50, 0.1, excesses});
    relation_blocks_draw(*blocks, &(Random){1});
    LeastSquares loss = loss_create(arena, model, (*blocks)->blocks, (*blocks)->block_count,
                                    kernels_best(PRECISION_DOUBLE), 1);
    double *rows = NEW(arena, double, loss.row_count), *sums = NEW(arena, double, (*blocks)->term_count + 1);
    loss.residuals(loss.self, model->weights, rows);
    for (int t = 0; t < (*blocks)->term_count; t++) {
        const LossTerm *term = &(*blocks)->terms[t];
        for (int site = 0; site < (*blocks)->blocks[term->block].site_count; site++)
            sums[1 + t] += pow(rows[term->first_row + site], 2);
        sums[0] += sums[1 + t];
    }
    return sums;
}

// With the state at zero, λ = (1 - t) sin πx, and the gradient for u(t) is 2 (u - target) + ∫ λ sin πx dx.
#define ZONE(bounds, target)                                                                                 \
    "domain: {t: [0, 1], x: [0, 1]}\nstates: [y]\ncontrols: {u: {of: [t]" bounds "}}\n"                      \
    "equations: [y_t = y_xx + (u - t)*sin(pi*x)]\nconditions: {t = 0: y = 0, boundary: y = 0}\n"             \
    "minimize: {domain: y*(1 + pi^2*(1 - t))*sin(pi*x) + (u - " target ")^2}\n"

TEST(an_exact_optimum_with_an_integral_has_no_loss) {
    const char *fields[] = {"0", "t", "(1 - t)*sin(pi*x)"};
    const RelationBlocks *blocks;
    assert_near(terms_of(arena, parse(arena, ZONE("", "t - (1 - t)/4")), fields, "0", &blocks)[0], 0, 1e-8);
    assert_int_equal(blocks->block_count, 6); // inside, both faces, both ends, and the control's
    const Problem *off_by_one = parse(arena, ZONE(", max: 5", "t - (1 - t)/4 - 1"));
    assert_near(terms_of(arena, off_by_one, fields, "0", &blocks)[0], 0.1 * 4, 1e-3);
    assert_near(terms_of(arena, off_by_one, fields, "2", &blocks)[0], 0, 1e-8);
}

TEST(data_are_a_term_of_their_own) {
    const char *text = ODE "equations: [y_t = -y]\ndata: [{file: log.csv}]\n", *table = "t,y\n0,1.1\n1,0.5\n";
    Attachment log = {"log.csv", table, strlen(table)};
    const Problem *problem = problem_parse(
        arena, &(ProblemSource){"test.yaml", text, strlen(text), .attachment_count = 1, .attachments = &log});
    const RelationBlocks *blocks;
    const double *terms = terms_of(arena, problem, (const char *[3]){"exp(-t)"}, "0", &blocks);
    assert_string_equal(blocks->terms[blocks->term_count - 1].name, "y data");
    assert_near(terms[blocks->term_count], (0.01 + pow(exp(-1) - 0.5, 2)) / 2, 1e-14);
    assert_near(terms[0], terms[blocks->term_count], 1e-14);
}

TEST(a_control_keeps_to_its_coordinates_and_bounds) {
    const Expr *excess;
    const Model *free = paper_model(arena, parse(arena, ZONE("", "1")), 0, &excess);
    assert_near(output_at(arena, free, 1, (double[]){0.7, 0.1}),
                output_at(arena, free, 1, (double[]){0.7, 0.9}), 0);
    assert_true(expr_is_zero(excess));
    const Model *bounded = paper_model(arena, parse(arena, ZONE(", min: 5, max: 6", "1")), 0, &excess);
    assert_near(output_at(arena, bounded, 1, (double[]){0.7, 0.1}), 5, 0);
}

typedef struct {
    Arena *arena;
    const char *text;
    const Trained *resume;
} Attempt;

static void train_one_step(void *context) {
    const Attempt *job = context;
    Run run = run_of(1);
    Trainer trainer = paper_trainer(job->arena, parse(job->arena, job->text), &run, job->resume);
    trainer.run(trainer.self, run.tol, INFINITY);
}

static void assert_refused(Attempt job, const char *reason) {
    Error error;
    assert_false(attempt(train_one_step, &job, &error));
    assert_int_equal(error.kind, ERROR_INPUT);
    assert_contains(error.message, reason);
}

TEST(what_it_cannot_do_is_refused_by_name) {
    const char *limited = "domain: {t: [0, 1]}\nstates: [y]\ncontrols: [u]\nequations: [y_t = u]\n"
                          "conditions: {t = 0: y = 0, domain: y <= 1}\nminimize: {domain: u^2}\n";
    const char *layered = "domain: {x: [0, 1]}\nstates: [y]\nconditions: {boundary: y = 0}\n"
                          "equations:\n  - div(if(x < 0.5, 1, 2)*grad(y)) = 1\n";
    assert_refused((Attempt){arena, limited, nullptr}, "cannot handle limits");
    assert_refused((Attempt){arena, layered, nullptr}, "coefficient jumps");
    assert_refused((Attempt){arena, ODE "equations: [y_t = sqrt(y - 5)]\n", nullptr}, "not a number at t = ");
    Trained other = {.model = &(Model){0}, .history = &(History){0}, .state = "{}"};
    assert_refused((Attempt){arena, LINEAR_QUADRATIC, &other}, "not trained with --preset paper");
}

int main() {
    const struct CMUnitTest tests[] = {
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(an_ode_trains_towards_its_optimum),
#endif
        cmocka_unit_test(a_paused_and_resumed_run_gives_the_same_bytes),
        cmocka_unit_test(an_exact_optimum_with_an_integral_has_no_loss),
        cmocka_unit_test(data_are_a_term_of_their_own),
        cmocka_unit_test(a_control_keeps_to_its_coordinates_and_bounds),
        cmocka_unit_test(what_it_cannot_do_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
