#include "output/feedback_export.h"

#include "base/error.h"
#include "feedback/policy.h"

enum { TEST_CASES = 24 };
// Where two actions rank closer than this, rounding may choose either.
constexpr float CLEAR_LEAD = 2e-3F;

static int sensed_count(const Problem *problem) {
    return reading_count(problem) + parameter_count(problem);
}

// Leaves the comment open.
static void describe_arrays(Export *export, const Problem *problem) {
    Text *header = &export->header;
    const Spot *spots = sensor_spots(header->arena, problem, 0);
    text_add(header,
             "enum { %1$s_READINGS = %2$d, %1$s_PARAMETERS = %3$d, %1$s_CONTROLS = %4$d };\n\n/* The period "
             "is %5$.10g.\n *",
             export_capitals(header->arena, export->name), reading_count(problem), parameter_count(problem),
             problem->control_count, problem->feedback->period);
    for (int r = 0; r < reading_count(problem); r++) {
        text_add(header, " sensors[%d]: %s", r, problem->field_names[spots[r].state]);
        for (int c = 0, said = 0; c < problem->coordinate_count; c++)
            if (c != problem->time)
                text_add(header, "%s %s = %.10g", said++ ? "," : " at", problem->inputs[c].name,
                         spots[r].at[c]);
        text_add(header, "\n *");
    }
    for (int p = 0; p < parameter_count(problem); p++) {
        const Input *input = &problem->inputs[problem->coordinate_count + p];
        text_add(header, " sensors[%d]: the parameter %s, from %.10g to %.10g\n *",
                 reading_count(problem) + p, input->name, input->low, input->high);
    }
    for (int c = 0; c < problem->control_count; c++)
        text_add(header, " controls[%d]: %s, from %.10g to %.10g\n *", c, problem->controls[c].name,
                 control_least(&problem->controls[c]), control_most(&problem->controls[c]));
}

static void write_fields(CWriter *source, const Model *model, int count) {
    const Expr **fields = NEW(source->text.arena, const Expr *, count);
    for (int f = 0; f < count; f++)
        fields[f] = expr_field(model->pool, f, (Orders){0});
    c_write_model(source, "network", model, fields, count);
}

static void define_next(Export *export, const Problem *problem, const View *view) {
    CWriter *source = &export->source;
    int coordinates = problem->coordinate_count;
    if (view->is_folded) {
        write_fields(source, view->model, view->spot_count);
    } else {
        c_write_model(source, "network", view->model, view->model->outputs, 1);
        c_write_array(source, "places", problem->feedback->sensors, (size_t)view->spot_count * coordinates);
    }
    text_add(&source->text,
             "void %s_next(const float *sensors, const float *controls, float *next) {\n"
             "    real inputs[%d] = {0};\n"
             "    for (int i = 0; i < %d; i++)\n        inputs[%d + i] = sensors[i];\n"
             "    for (int i = 0; i < %d; i++)\n        inputs[%d + i] = controls[i];\n",
             export->name, view->model->input_count, sensed_count(problem), coordinates,
             problem->control_count, coordinates + sensed_count(problem));
    if (view->is_folded)
        text_add(&source->text, "    network(inputs, next);\n}\n");
    else
        text_add(
            &source->text,
            "    inputs[%1$d] = %2$s;\n    for (int i = 0; i < %3$d; i++) {\n"
            "        inputs[%4$d] = places[2 * i + %4$d];\n        network(inputs, next + i);\n    }\n}\n",
            problem->time, c_literal(source, problem->feedback->period), view->spot_count, !problem->time);
}

static void test_next(Export *export, const Problem *problem, const View *view) {
    CWriter *test = &export->test;
    Arena *arena = test->text.arena;
    Rows situations = rows_create(arena, TEST_CASES, situation_size(problem)),
         nexts = rows_create(arena, TEST_CASES, view->spot_count);
    double *allowed = NEW(arena, double, problem->state_count);
    for (int t = 0; t < TEST_CASES; t++) {
        Trial trial = trial_create(problem, 0, t);
        start_readings(&trial.start, problem->feedback->sensors, problem->feedback->sensor_count,
                       rows_at(situations, t));
        trial_advance(&trial);
        trial_situation(&trial, rows_at(situations, t));
        view_read(view, rows_at(situations, t), rows_at(nexts, t));
        for (int r = 0; r < nexts.width; r++)
            allowed[view->spots[r].state] =
                fmax(allowed[view->spots[r].state], 1e-4 * fabs(rows_at(nexts, t)[r]));
    }
    c_write_array(test, "situations", situations.values, (size_t)TEST_CASES * situations.width);
    c_write_array(test, "nexts", nexts.values, (size_t)TEST_CASES * nexts.width);
    c_write_array(test, "allowed", allowed, problem->state_count);
    text_add(&test->text,
             "int %1$s_selftest() {\n"
             "    int wrong = 0;\n"
             "    for (int t = 0; t < %2$d; t++) {\n"
             "        float next[%3$d];\n"
             "        %1$s_next(situations + %4$d * t, situations + %4$d * t + %5$d, next);\n"
             "        for (int r = 0; r < %3$d; r++)\n"
             "            wrong += !(fabsf(next[r] - nexts[%3$d * t + r]) <= allowed[r / %6$d]);\n"
             "    }\n"
             "    return wrong;\n"
             "}\n",
             export->name, TEST_CASES, nexts.width, situations.width, sensed_count(problem),
             problem->feedback->sensor_count);
}

void export_surrogate(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                      const char *name) {
    Arena *arena = bundle->arena;
    Surrogate surrogate = surrogate_open(arena, problem, file->model, file->details);
    const View *view = view_create(arena, &surrogate, sensor_spots(arena, problem, problem->feedback->period),
                                   reading_count(problem));
    Export export = export_begin(arena, summary, name, true);
    describe_arrays(&export, problem);
    text_add(
        &export.header,
        " Fills next[] with the %d readings one period later. It may be the same array as sensors[]. */\n"
        "void %s_next(const float *sensors, const float *controls, float *next);\n\n",
        reading_count(problem), name);
    define_next(&export, problem, view);
    test_next(&export, problem, view);
    export_end(&export, bundle);
}

static void define_step(Export *export, const Task *task, const Model *policy) {
    const Problem *problem = task->problem;
    write_fields(&export->source, policy, task->actions.count);
    c_write_array(&export->source, "actions", task->actions.values,
                  (size_t)task->actions.count * task->actions.width);
    text_add(&export->source.text,
             "void %1$s_reset(struct %1$s *policy) {\n    policy->has_readings = 0;\n}\n\n"
             "void %1$s_step(struct %1$s *policy, const float *sensors, float *controls) {\n"
             "    real ranks[%2$d];\n"
             "    int best = 0;\n"
             "    for (int i = %3$d - 1; i >= 0; i--)\n"
             "        policy->seen[i] = policy->has_readings && i >= %4$d ? policy->seen[i - %4$d] : "
             "sensors[i %% %4$d];\n"
             "    policy->has_readings = 1;\n",
             export->name, task->actions.count, observation_size(problem) - parameter_count(problem),
             reading_count(problem));
    for (int p = parameter_count(problem); p > 0; p--)
        text_add(&export->source.text, "    policy->seen[%d] = sensors[%d];\n", observation_size(problem) - p,
                 sensed_count(problem) - p);
    text_add(&export->source.text,
             "    network(policy->seen, ranks);\n"
             "    for (int a = 1; a < %1$d; a++)\n"
             "        best = ranks[a] > ranks[best] ? a : best;\n"
             "    for (int c = 0; c < %2$d; c++)\n"
             "        controls[c] = actions[%2$d * best + c];\n"
             "}\n",
             task->actions.count, problem->control_count);
}

static bool leads_clearly(const Actor *actor, int choice) {
    for (int a = 0; a < actor->task->actions.count; a++)
        if (a != choice && actor->ranks[choice] - actor->ranks[a] < CLEAR_LEAD)
            return false;
    return true;
}

// One sequence of readings, from random profiles down to near those that the policy is centred on.
static void test_step(Export *export, const Task *task, Actor *actor) {
    const Problem *problem = task->problem;
    CWriter *test = &export->test;
    Rows sensed = rows_create(test->text.arena, TEST_CASES, sensed_count(problem));
    Rows chosen = rows_create(test->text.arena, TEST_CASES, problem->control_count);
    Random random = {0};
    for (int t = 0; t < TEST_CASES; t++) {
        Start start = start_random(problem, START_SMOOTH, &random);
        double *row = rows_at(sensed, t);
        start_readings(&start, problem->feedback->sensors, problem->feedback->sensor_count, row);
        for (int i = 0; i < sensed.width; i++)
            row[i] = (float)(i < reading_count(problem)
                                 ? actor->centres[i] + (row[i] - actor->centres[i]) * pow(0.8, t)
                                 : start.parameters[i - reading_count(problem)]);
        actor_observe(actor, row, row + reading_count(problem), t);
        int choice = actor_choose(actor);
        for (int c = 0; c < chosen.width; c++)
            rows_at(chosen, t)[c] = leads_clearly(actor, choice) ? rows_at(task->actions, choice)[c] : NAN;
    }
    c_write_array(test, "sensed", sensed.values, (size_t)TEST_CASES * sensed.width);
    text_add(&test->text, "/* NaN where two choices are so close that rounding may take either. */\n");
    c_write_array(test, "chosen", chosen.values, (size_t)TEST_CASES * chosen.width);
    text_add(&test->text,
             "int %1$s_selftest() {\n"
             "    struct %1$s policy;\n"
             "    int wrong = 0;\n"
             "    %1$s_reset(&policy);\n"
             "    for (int t = 0; t < %2$d; t++) {\n"
             "        float controls[%4$d];\n"
             "        %1$s_step(&policy, sensed + %3$d * t, controls);\n"
             "        for (int c = 0; c < %4$d; c++)\n"
             "            wrong += !isnan(chosen[%4$d * t + c]) && controls[c] != chosen[%4$d * t + c];\n"
             "    }\n"
             "    return wrong;\n"
             "}\n",
             export->name, TEST_CASES, sensed.width, chosen.width);
}

void export_policy(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                   const char *name) {
    Arena *arena = bundle->arena;
    Task task = task_of_learning(arena, problem_parse(arena, &problem->source));
    Actor *actor = actor_create(arena, &task, file->model);
    Export export = export_begin(arena, summary, name, true);
    describe_arrays(&export, problem);
    text_add(&export.header,
             " Call %1$s_reset once, then %1$s_step at the start of each period, and hold the controls until "
             "the next.\n"
             " * A reading that is NaN gives the lowest levels, for as long as it is remembered. */\n"
             "struct %1$s {\n    float seen[%2$d]; /* the latest readings first, then the parameters */\n    "
             "int has_readings;\n};\n\n"
             "void %1$s_reset(struct %1$s *policy);\n"
             "void %1$s_step(struct %1$s *policy, const float *sensors, float *controls);\n\n",
             name, observation_size(problem));
    define_step(&export, &task, file->model);
    test_step(&export, &task, actor);
    export_end(&export, bundle);
}
