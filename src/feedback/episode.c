#include "feedback/episode.h"

#include <string.h>

#include "surrogate/verdict.h"

enum { PERIODS_BETWEEN_LOOKS = 64 };
constexpr double BROKEN_SCORE = 1000;

Episode episode_create(Arena *arena, const Process *process, int length, int recorded) {
    const Problem *problem = process->task->problem;
    return (Episode){
        .length = length,
        .actions = NEW(arena, int, length),
        .costs = NEW(arena, double, length),
        .quantities = NEW(arena, double, length),
        .readings = rows_create(arena, recorded, reading_count(problem)),
        .lines = rows_create(arena, process->line ? recorded : 0, problem->state_count * LINE_POINTS)};
}

void episode_run(Episode *episode, Process *process, Start start, Controller controller, Run *run) {
    const Expr *quantity = process->task->quantity;
    process_start(process, start);
    for (episode->survived = 0; episode->survived < episode->length; episode->survived++) {
        int p = episode->survived;
        if (p % PERIODS_BETWEEN_LOOKS == 0 && run_interrupted(run))
            return;
        episode->actions[p] = controller.choose(controller.self, process, p);
        episode->costs[p] = process_act(process, episode->actions[p]);
        if (isnan(episode->costs[p]))
            return;
        episode->quantities[p] = quantity ? process_value(process, quantity) : NAN;
        if (p < episode->readings.count)
            memcpy(rows_at(episode->readings, p), process->readings,
                   episode->readings.width * sizeof(double));
        if (p < episode->lines.count)
            memcpy(rows_at(episode->lines, p), process->line, episode->lines.width * sizeof(double));
    }
}

Spread episode_spread(const Episode *episode, const double *values, int first) {
    if (episode->survived < episode->length)
        return (Spread){NAN, NAN};
    double mean = 0, variance = 0;
    for (int p = first; p < episode->length; p++)
        mean += values[p] / (episode->length - first);
    for (int p = first; p < episode->length; p++)
        variance += pow(values[p] - mean, 2) / (episode->length - first);
    return (Spread){mean, sqrt(variance)};
}

// The mean cost is taken from each of several moments on, so that it tells when the last of the start is
// gone.
double episode_score(const Episode *episode, CostScale scale) {
    static const struct {
        double from, weight;
    } parts[] = {{0, 2}, {1.0 / 32, 0.3}, {1.0 / 16, 0.3}, {1.0 / 8, 0.3}, {1.0 / 4, 1.5}};
    double score = 0;
    for (int p = 0; p < LENGTH(parts); p++) {
        double mean = episode_spread(episode, episode->costs, (int)(parts[p].from * episode->length)).mean;
        score += parts[p].weight * asinh((mean - scale.usual) / scale.spread);
    }
    return score < BROKEN_SCORE ? score : BROKEN_SCORE;
}
