#include "feedback/baselines.h"

#include <string.h>

#include "base/text.h"

enum { EARLY_PERIODS = 16, SHORTEST_HOLD = 64, LONGEST_HOLD = 4096, LONGEST_SLOW_HOLD = 256 };
enum { LONGEST_TUNING = 600, GAIN_STEPS = 12, MOST_MOVES = 4 };

typedef struct {
    double early, last; // the quantity after EARLY_PERIODS, and at the end
    bool settles;
} Hold;

// It has settled once the change since half the time is small against the change since the start.
static Hold hold(Process *process, int action, Run *run) {
    const Expr *quantity = process->task->quantity;
    process_start(process, start_of_test(process->task->problem));
    double first = process_value(process, quantity);
    Hold held = {first, first, false};
    int longest = process->is_quick ? LONGEST_HOLD : LONGEST_SLOW_HOLD;
    for (int p = 1; p <= longest && !held.settles && !isnan(process_act(process, action)); p++) {
        if (p & (p - 1))
            continue;
        double now = process_value(process, quantity);
        held.settles =
            p >= SHORTEST_HOLD && fabs(now - held.last) <= 1e-2 * fabs(now - first) + 1e-6 * fabs(now);
        held.early = p <= EARLY_PERIODS ? now : held.early;
        held.last = now;
        if (run_interrupted(run))
            break;
    }
    return held;
}

Reach reach_find(Process *process, Run *run) {
    const Task *task = process->task;
    Reach reach = {INFINITY, -INFINITY, task->quantity != nullptr, 0};
    Hold first = {0};
    for (int a = 0; task->quantity && a < task->actions.count; a++) {
        Hold held = hold(process, a, run);
        first = a ? first : held;
        reach.lowest = fmin(reach.lowest, held.last);
        reach.highest = fmax(reach.highest, held.last);
        reach.settles &= held.settles;
        reach.gain = reach.settles ? held.last - first.last : held.early - first.early;
    }
    return reach;
}

const char *single_loop_obstacle(const Task *task, Reach reach) {
    if (!task->quantity)
        return "the cost holds no (quantity - set_point)^2 of states at a point";
    if (task->problem->control_count > 1)
        return "it drives one control, and there are several";
    return reach.gain != 0 && isfinite(reach.gain) ? nullptr : "the control does not move the quantity";
}

typedef struct {
    double direction;              // 1 if more of the control raises the quantity, else -1
    double proportional, integral; // the gains, the second for one period
    double sum;
} Loop;

// How far the quantity is from its set-point, positive where more of the control is wanted.
static double shortfall(const Loop *loop, const Process *process) {
    const Task *task = process->task;
    return loop->direction *
           (process_value(process, task->set_point) - process_value(process, task->quantity));
}

static int bang_bang_choose(void *self, const Process *process, int) {
    return shortfall(self, process) >= 0 ? process->task->actions.count - 1 : 0;
}

Controller bang_bang_create(Arena *arena, Reach reach) {
    return (Controller){COPY(arena, Loop, &(Loop){.direction = copysign(1, reach.gain)}, 1),
                        bang_bang_choose};
}

// The sum stands still while the output is beyond the levels, so that it does not wind up.
static int pi_choose(void *self, const Process *process, int age) {
    Loop *loop = self;
    const Rows *levels = &process->task->actions;
    double least = levels->values[0], most = levels->values[levels->count - 1],
           error = shortfall(loop, process);
    loop->sum = age ? loop->sum : (least + most) / 2;
    double wanted = loop->sum + loop->proportional * error;
    if (error > 0 ? wanted < most : wanted > least)
        loop->sum += loop->integral * error;
    int nearest = 0;
    for (int a = 1; a < levels->count; a++)
        nearest = fabs(levels->values[a] - wanted) < fabs(levels->values[nearest] - wanted) ? a : nearest;
    return nearest;
}

Controller pi_tune(Arena *arena, Process *process, Reach reach, CostScale scale, Run *run,
                   const char **gains) {
    const Problem *problem = process->task->problem;
    const Control *control = &problem->controls[0];
    double unit = (control_most(control) - control_least(control)) / fabs(reach.gain), best_score = INFINITY;
    Episode episode = episode_create(arena, process, (int)fmin(horizon_periods(problem), LONGEST_TUNING), 0);
    Loop *best = NEW(arena, Loop, 1);
    double ratio = process->is_quick ? sqrt(2) : 4;
    int count = process->is_quick ? 2 * GAIN_STEPS : GAIN_STEPS / 2;
    for (int p = 0; p < count; p++)
        for (int i = 0; i < count * 2 / 3; i++) {
            Loop loop = {copysign(1, reach.gain), 0.25 * unit * pow(ratio, p), 0, 0};
            loop.integral = loop.proportional * pow(ratio, -i);
            episode_run(&episode, process, start_of_test(problem), (Controller){&loop, pi_choose}, run);
            double score = episode_score(&episode, scale);
            if (score < best_score) {
                best_score = score;
                *best = loop;
            }
        }
    *gains = text_format(arena, "gain %.3g, integral time %.3g", best->direction * best->proportional,
                         problem->feedback->period * best->proportional / best->integral);
    return (Controller){best, pi_choose};
}

typedef struct {
    Process *model;
    Horizon horizon;
    bool from_readings;
    Rows snapshots; // [move]
} Predictor;

int affordable_moves(const Task *task, int sequences) {
    int moves = 1;
    while (moves < MOST_MOVES && pow(task->actions.count, moves + 1) <= sequences)
        moves++;
    return moves;
}

// The least cost from the snapshot of `move` on, and the action that starts it.
static double cheapest(const Predictor *predictor, int move, int *choice) {
    Process *model = predictor->model;
    int periods = move || predictor->horizon.moves == 1 ? predictor->horizon.stride : 1;
    double least = INFINITY;
    for (int action = 0, later; action < model->task->actions.count; action++) {
        double cost = 0;
        model->restore(model, rows_at(predictor->snapshots, move));
        for (int p = 0; p < periods && !isnan(cost); p++)
            cost += process_act(model, action);
        if (move + 1 < predictor->horizon.moves && !isnan(cost)) {
            model->save(model, rows_at(predictor->snapshots, move + 1));
            cost += cheapest(predictor, move + 1, &later);
        }
        if (cost < least) {
            least = cost;
            *choice = action;
        }
    }
    return least;
}

static int mpc_choose(void *self, const Process *process, int) {
    const Predictor *predictor = self;
    if (predictor->from_readings)
        memcpy(predictor->snapshots.values, process->readings, predictor->snapshots.width * sizeof(double));
    else
        process->save(process, predictor->snapshots.values);
    memcpy(predictor->model->parameters, process->parameters, sizeof process->parameters);
    int choice = 0;
    cheapest(predictor, 0, &choice);
    return choice;
}

Controller mpc_create(Arena *arena, Process *model, Horizon horizon, bool from_readings) {
    Predictor predictor = {model, horizon, from_readings,
                           rows_create(arena, horizon.moves, model->snapshot_size)};
    return (Controller){COPY(arena, Predictor, &predictor, 1), mpc_choose};
}
