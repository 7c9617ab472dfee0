#include "feedback/task.h"

#include "base/error.h"
#include "formula/calculus.h"

static bool reads_only_states(Arena *arena, const Problem *problem, const Expr *formula) {
    ExprList fields = expr_find(arena, &formula, 1, EXPR_FIELD);
    for (int f = 0; f < fields.count; f++)
        if (fields.items[f]->index >= problem->state_count || orders_total(fields.items[f]->orders))
            return false;
    return fields.count && !(formula->uses & USES_DIFF);
}

static void split_miss(Task *task, const Expr *miss) {
    ExprPool *pool = task->problem->pool;
    task->quantity = miss;
    task->set_point = expr_number(pool, 0);
    for (int side = 0; side < 2 && (miss->kind == EXPR_SUB || miss->kind == EXPR_ADD); side++)
        if (!(miss->args[side]->uses & USES_FIELD)) {
            task->quantity = miss->args[!side];
            task->set_point = miss->kind == EXPR_SUB ? miss->args[side] : expr_neg(pool, miss->args[side]);
        }
}

// The first square of states alone, in a cost at a point.
static void find_quantity(Arena *arena, Task *task) {
    const Problem *problem = task->problem;
    uint32_t space = ((1U << problem->coordinate_count) - 1) & ~(1U << problem->time);
    for (int c = 0; c < problem->coordinate_count; c++)
        task->watched[c] = (problem->inputs[c].low + problem->inputs[c].high) / 2;
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++) {
        ExprList powers = expr_find(arena, &cost->formula, 1, EXPR_POW);
        for (int i = 0; i < powers.count && cost->place.fixed == space; i++) {
            const Expr *base = powers.items[i]->args[0], *exponent = powers.items[i]->args[1];
            if (exponent->kind != EXPR_NUMBER || exponent->value != 2 ||
                !reads_only_states(arena, problem, base))
                continue;
            split_miss(task, base);
            for (int c = 0; c < problem->coordinate_count; c++)
                task->watched[c] = c == problem->time ? task->watched[c] : cost->place.at[c];
            return;
        }
    }
}

Task task_of_plant(Arena *arena, const Problem *problem, const char *command) {
    require_feedback(problem, command);
    for (const Placed *cost = problem->costs; cost < problem->costs + problem->cost_count; cost++) {
        if (cost->place.fixed >> problem->time & 1)
            problem_fail(
                problem, cost->origin,
                "feedback is rewarded in every period, so a cost at one time cannot count; remove it, or "
                "give it a place without `t`");
        if (expr_contains(problem->pool, cost->formula, expr_input(problem->pool, problem->time)))
            problem_fail(problem, cost->origin,
                         "a policy is not told the time; make a set-point that changes one of `parameters`");
    }
    Task task = {.problem = problem};
    find_quantity(arena, &task);
    return task;
}

static Rows list_actions(Arena *arena, const Problem *problem) {
    int count = 1;
    for (const Control *c = problem->controls; c < problem->controls + problem->control_count; c++) {
        if (!c->level_count)
            problem_fail(problem, c->origin,
                         "`learn` chooses among levels; add them, like `%s: {of: [t], levels: [0, 0.5, 1]}`",
                         c->name);
        count *= c->level_count;
        if (count > MOST_ACTIONS)
            problem_fail(problem, c->origin, "the levels make more than %d combinations; give fewer",
                         MOST_ACTIONS);
    }
    if (count == 1)
        problem_fail(problem, problem->controls[0].origin,
                     "with one level there is nothing to choose; add more");
    Rows actions = rows_create(arena, count, problem->control_count);
    for (int a = 0; a < count; a++)
        for (int c = problem->control_count - 1, rest = a; c >= 0; rest /= problem->controls[c--].level_count)
            rows_at(actions, a)[c] = problem->controls[c].levels[rest % problem->controls[c].level_count];
    return actions;
}

Task task_of_learning(Arena *arena, const Problem *problem) {
    Task task = task_of_plant(arena, problem, "learn");
    task.actions = list_actions(arena, problem);
    if (!problem->cost_count)
        fail(ERROR_INPUT, "%s: `learn` needs a cost; add one like\n  minimize:\n    x = 0.5: (%s - 0.5)^2",
             problem->source.name, problem->field_names[0]);
    if (problem->limit_count)
        problem_fail(problem, problem->limits[0].origin,
                     "`learn` cannot promise a limit; put a price on breaking it under `minimize`, like "
                     "`domain: 100*max(T - 510, 0)^2`");
    if (observation_size(problem) > MAX_INPUTS)
        fail(ERROR_INPUT,
             "%s: the policy would see %d numbers, and the limit is %d; use fewer sensors or a shorter "
             "`history`",
             problem->source.name, observation_size(problem), MAX_INPUTS);
    return task;
}
