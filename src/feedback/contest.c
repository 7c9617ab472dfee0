#include "feedback/contest.h"

#include "base/text.h"
#include "feedback/policy.h"

enum { RECORDED_PERIODS = 1000 };
constexpr double TIE = 0.01;

static void compete(Arena *arena, Contender *contender, Controller controller, Process *grid, Run *run) {
    const Problem *problem = grid->task->problem;
    int length = horizon_periods(problem);
    Episode *episode = &contender->episode;
    *episode = episode_create(arena, grid, length, length < RECORDED_PERIODS ? length : RECORDED_PERIODS);
    episode_run(episode, grid, start_of_test(problem), controller, run);
    contender->took_part = true;
    contender->cost = episode_spread(episode, episode->costs, 0).mean * length * problem->feedback->period;
    contender->settled_cost = episode_spread(episode, episode->costs, length / 4).mean;
    contender->quantity = episode_spread(episode, episode->quantities, length / 4);
    for (int p = 1; p < episode->survived; p++)
        contender->switches += episode->actions[p] != episode->actions[p - 1];
    if (episode->survived < length)
        contender->note = text_format(arena, "%s after %d periods",
                                      run->interrupted ? "stopped" : "the plant ran away", episode->survived);
}

static double figure_of(const Contender *contender, bool settled) {
    double figure = settled ? contender->settled_cost : contender->cost;
    return contender->took_part && !isnan(figure) ? figure : INFINITY;
}

static void tell_winner(Text *message, const Contender *contenders, bool settled) {
    const Contender *rival = &contenders[DQN + 1];
    for (const Contender *c = rival; c < contenders + CONTENDERS; c++)
        rival = figure_of(c, settled) < figure_of(rival, settled) ? c : rival;
    double own = figure_of(&contenders[DQN], settled), other = figure_of(rival, settled);
    if (isinf(own) || isinf(other))
        return;
    text_add(message, settled ? " Over the last three quarters, " : " Over the whole episode, ");
    if (fabs(own - other) <= TIE * fabs(other))
        text_add(message, "it is level with the best baseline, %s.", rival->name);
    else if (own < other)
        text_add(message, "it beats every baseline; the best, %s, costs %.0f%% more.", rival->name,
                 100 * (other - own) / fabs(own));
    else
        text_add(message, "%s beats it: the policy costs %.0f%% more.", rival->name,
                 100 * (own - other) / fabs(other));
}

static const char *tell(Arena *arena, const Contest *contest) {
    Text message = {.arena = arena};
    if (contest->is_out_of_reach)
        text_add(&message,
                 "No level can hold the set-point, %g: the levels settle between %.4g and %.4g. Widen them, "
                 "or move it. ",
                 contest->set_point, contest->reach.lowest, contest->reach.highest);
    text_add(&message, isnan(contest->contenders[DQN].cost)
                           ? "On the grid, the plant runs away under the policy."
                           : "The policy was scored on the grid; no check can show that it is the best.");
    tell_winner(&message, contest->contenders, false);
    tell_winner(&message, contest->contenders, true);
    return message.data;
}

Contest contest_run(Arena *arena, const Task *task, Entrants entrants, Run *run) {
    Contest contest = {{{.name = "dqn"}, {.name = "bang-bang"}, {.name = "pi"}, {.name = "mpc"}},
                       .set_point = NAN};
    Contender *contenders = contest.contenders;
    Process *grid = process_on_grid(arena, task, (PlantResolution){0}, true);
    compete(arena, &contenders[DQN], actor_controller(actor_create(arena, task, entrants.policy)), grid, run);

    Reach reach = contest.reach = reach_find(entrants.practice, run);
    contenders[BANG_BANG].note = contenders[PI].note = single_loop_obstacle(task, reach);
    if (!contenders[PI].note) {
        compete(arena, &contenders[BANG_BANG], bang_bang_create(arena, reach), grid, run);
        Controller pi =
            pi_tune(arena, entrants.practice, reach, entrants.survey->costs, run, &contenders[PI].note);
        compete(arena, &contenders[PI], pi, grid, run);
    }
    contenders[MPC].note = entrants.no_predictor;
    if (entrants.predictor) {
        Horizon horizon = {affordable_moves(task, entrants.predictor->is_quick ? 1000 : 150),
                           entrants.survey->stride};
        contenders[MPC].note =
            text_format(arena, "%d moves over %d periods", horizon.moves,
                        horizon.moves > 1 ? 1 + (horizon.moves - 1) * horizon.stride : horizon.stride);
        compete(arena, &contenders[MPC], mpc_create(arena, entrants.predictor, horizon, true), grid, run);
    }
    if (task->quantity)
        contest.set_point = process_value(grid, task->set_point);
    // A level that holds the set-point itself may seem to miss it by the plant's error.
    double margin = 0.02 * (reach.highest - reach.lowest);
    contest.is_out_of_reach = reach.settles && (contest.set_point < reach.lowest - margin ||
                                                contest.set_point > reach.highest + margin);
    contest.message = tell(arena, &contest);
    return contest;
}
