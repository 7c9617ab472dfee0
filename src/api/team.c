#include "api/team.h"

#include <math.h>

#include "base/ranks.h"
#include "pinnace.h"

typedef struct {
    Run *own;
    Run common; // what the trainer sees: it stops at the same step on every rank
    Trainer trainer;
} Team;

static double from_first_rank(double value) {
    double sum = ranks_own() ? 0 : value;
    ranks_sum(&sum, 1);
    return sum;
}

static bool wants_stop(void *listener) {
    Run *run = ((Team *)listener)->own;
    double votes[] = {run_interrupted(run), !ranks_own() && run_must_stop(run)};
    ranks_sum(votes, 2);
    run->interrupted = votes[0] > 0;
    return votes[0] + votes[1] > 0;
}

static void pass_progress(void *listener, const Progress *progress) {
    const Run *run = ((Team *)listener)->own;
    if (run->on_progress && !ranks_own())
        run->on_progress(run->listener, progress);
}

// The ranks' clocks differ, so the trainer pauses wherever it can, and rank 0 says whether to go on.
static TrainingOutcome train(void *self, double tol, double pause_after) {
    Team *team = self;
    double pause_at = clock_seconds() + pause_after;
    tol = from_first_rank(tol);
    team->common.interrupted = false;
    for (;;) {
        TrainingOutcome outcome = team->trainer.run(team->trainer.self, tol, 0);
        if (outcome != TRAINING_PAUSED || from_first_rank(clock_seconds() >= pause_at) > 0)
            return outcome;
    }
}

static Trained result(void *self) {
    const Team *team = self;
    return team->trainer.result(team->trainer.self);
}

Trainer team_trainer(StartTrainer *start, Arena *arena, const Problem *problem, Run *run,
                     const Trained *resume) {
    if (ranks_count() == 1)
        return start(arena, problem, run, resume);
    run_note(run, "Training on %d ranks.", ranks_count());
    Team *team = NEW(arena, Team, 1);
    *team = (Team){.own = run, .common = *run};
    team->common.time_limit = INFINITY;
    team->common.on_progress = pass_progress;
    team->common.wants_stop = wants_stop;
    team->common.listener = team;
    team->trainer = start(arena, problem, &team->common, resume);
    while (ranks_own())
        train(team, NAN, NAN);
    return (Trainer){team, train, result};
}

int pinnace_ranks_join() {
    ranks_join();
    return ranks_own();
}

void pinnace_ranks_leave(const char *reason) {
    ranks_leave(reason ? reason : "it ended early");
}
