// `learn`: choose a plant, survey it, learn on it, and hold the contest on the fine grid.
#include "api/surrogate.h"
#include "base/error.h"
#include "output/feedback_outcome.h"

enum { PAPER_LOOK_AHEAD = 11, TIMED_PERIODS = 256 };
constexpr double SURROGATE_SHARE = 0.5; // of the time limit, by its end
constexpr double LEARNING_SHARE = 0.9;  // of the time limit, by its end
// By the dimension of space: a grid that is quick to learn on, and sensors enough to determine a smooth
// state.
static const PlantResolution PRACTICE_GRIDS[TRUNK_AXES] = {
    {1, 1, 2, 3}, {3, 4, 2, 2}, {2, 4, 2, 2}, {1, 5, 2, 2}};
static const int AMPLE_SENSORS[TRUNK_AXES] = {1, 17, 7, 4};

typedef struct {
    Job *job;
    Task task;
    bool on_grid;
    Surrogate surrogate;      // of the problem's own sensors; its model is null if there is none
    const char *no_surrogate; // why
} School;

static Surrogate train_within_share(Job *job, const Problem *problem, bool paper_preset) {
    Run run = job->run;
    run.time_limit *= SURROGATE_SHARE;
    run.iterations = -1;
    run.paper_preset = paper_preset;
    Surrogate surrogate = surrogate_train(job->arena, problem, &run);
    job->run.interrupted = run.interrupted;
    return surrogate;
}

static void train_for_mpc(void *context) {
    School *school = context;
    school->surrogate = train_within_share(school->job, school->job->problem, false);
}

static void find_surrogate(School *school) {
    Job *job = school->job;
    const char *obstacle = surrogate_obstacle(job->arena, job->problem);
    Error error;
    if (job->options.surrogate)
        school->surrogate = surrogate_of_job(job);
    else if (!school->on_grid)
        school->surrogate = train_within_share(job, job->problem, job->run.paper_preset);
    else if (obstacle || (!job->options.no_check && !attempt(train_for_mpc, school, &error)))
        school->no_surrogate = text_format(job->arena, "it needs a surrogate, and %s",
                                           obstacle ? obstacle : "none could be trained");
}

// The problem with evenly spaced sensors, or null if that would add none or too many.
static const Problem *with_ample_sensors(Arena *arena, const Problem *problem) {
    int width = problem->coordinate_count, each = AMPLE_SENSORS[width - 1];
    Feedback *feedback = COPY(arena, Feedback, problem->feedback, 1);
    feedback->sensor_count = (int)pow(each, width - 1);
    feedback->sensors = NEW(arena, double, feedback->sensor_count *width);
    for (int s = 0; s < feedback->sensor_count; s++)
        for (int c = 0, rest = s; c < width; c++)
            if (c != problem->time) {
                const Input *input = &problem->inputs[c];
                feedback->sensors[s * width + c] =
                    input->low + (input->high - input->low) * (rest % each) / (each - 1);
                rest /= each;
            }
    Problem *ample = COPY(arena, Problem, problem, 1);
    ample->feedback = feedback;
    return feedback->sensor_count > problem->feedback->sensor_count && !surrogate_obstacle(arena, ample)
               ? ample
               : nullptr;
}

// The plant to learn on need not be limited to the sensors that the policy will have.
static Surrogate practice_surrogate(const School *school) {
    Job *job = school->job;
    Surrogate best = school->surrogate;
    const Problem *ample = best.drift > job->run.tol ? with_ample_sensors(job->arena, job->problem) : nullptr;
    Surrogate fuller = ample ? train_within_share(job, ample, false) : best;
    if (fuller.drift < best.drift / 2) {
        run_note(&job->run,
                 "These sensors do not determine the state, so the policy learns on a new surrogate that "
                 "keeps %d of "
                 "its own. The other serves MPC.",
                 fuller.problem->feedback->sensor_count);
        best = fuller;
    }
    if (best.drift > job->run.tol)
        run_note(
            &job->run,
            "warning: the surrogate drifts by %.1e, which is above --tol; --plant grid may learn better.",
            best.drift);
    return best;
}

// The paper's has a node at each sensor, and takes one implicit step a period.
static PlantResolution practice_grid(const Job *job) {
    int dimension = (int)fmin(job->problem->coordinate_count, TRUNK_AXES) - 1;
    if (!job->run.paper_preset)
        return PRACTICE_GRIDS[dimension];
    int nodes = (int)lround(pow(job->problem->feedback->sensor_count, 1 / fmax(dimension, 1)));
    return (PlantResolution){nodes > 2 ? nodes - 1 : 1, 1, 1, 1};
}

static Process *practice_plant(const School *school, const Surrogate *surrogate) {
    Arena *arena = school->job->arena;
    return school->on_grid ? process_on_grid(arena, &school->task, practice_grid(school->job), false)
                           : process_on_surrogate(arena, &school->task, surrogate);
}

static double periods_per_second(Process *process) {
    process_start(process, start_of_test(process->task->problem));
    double started = clock_seconds();
    int periods = 0;
    while (periods < TIMED_PERIODS && !isnan(process_act(process, periods % process->task->actions.count)))
        periods++;
    return periods / (clock_seconds() - started);
}

static void judge(const School *school, Lessons *lessons, Process *practice, const Survey *survey) {
    Job *job = school->job;
    lessons->status = STATUS_UNCHECKED;
    lessons->message = "No check on the grid was asked for.";
    if (!job->options.no_check && !run_interrupted(&job->run)) {
        Entrants entrants = {lessons->learnt.policy, survey, practice, nullptr, school->no_surrogate};
        if (school->surrogate.model)
            entrants.predictor = process_on_surrogate(job->arena, &school->task, &school->surrogate);
        Contest *contest = NEW(job->arena, Contest, 1);
        *contest = contest_run(job->arena, &school->task, entrants, &job->run);
        job->check_seconds = run_seconds(&job->run) - job->train_seconds;
        lessons->contest = contest;
        lessons->message = contest->message;
        lessons->status = contest->is_out_of_reach               ? STATUS_INFEASIBLE
                          : isnan(contest->contenders[DQN].cost) ? STATUS_INACCURATE
                                                                 : STATUS_UNCHECKED;
    }
    if (job->run.interrupted) {
        lessons->status = STATUS_INTERRUPTED;
        lessons->message = text_format(job->arena, "Stopped after %ld steps, with the best policy so far.",
                                       lessons->learnt.steps);
    }
}

static Outcome learn(Job *job) {
    const pinnace_options *options = &job->options;
    School school = {job, task_of_learning(job->arena, job->problem),
                     .on_grid = options->plant == PINNACE_PLANT_GRID};
    if (options->look_ahead && !job->run.paper_preset)
        fail(ERROR_INPUT, "--look-ahead belongs to the paper's reward: add --preset paper, or leave it out");
    job_require_cpu(job, "`learn`");
    find_surrogate(&school);
    Surrogate surrogate = school.on_grid ? school.surrogate : practice_surrogate(&school);
    Process *practice = practice_plant(&school, &surrogate);
    job->run.time_limit *= LEARNING_SHARE;
    Survey survey = survey_create(job->arena, practice, practice_plant(&school, &surrogate), &job->run);
    Lessons lessons = {&school.task, .plant = school.on_grid ? "grid" : "surrogate"};
    int look_ahead = options->look_ahead ? (int)options->look_ahead : PAPER_LOOK_AHEAD;
    lessons.learnt = job->run.paper_preset ? paper_q_learn(job->arena, practice, look_ahead, &job->run)
                                           : q_learn(job->arena, practice, &survey, &job->run);
    lessons.plant_speed = periods_per_second(practice);
    job->train_seconds = run_seconds(&job->run);
    bool ran_out = job->train_seconds >= job->run.time_limit;
    judge(&school, &lessons, practice, &survey);
    if (ran_out && lessons.status == STATUS_UNCHECKED) {
        lessons.status = STATUS_INACCURATE;
        lessons.message =
            text_format(job->arena, "Learning ran out of time after %ld steps: raise --time-limit. %s",
                        lessons.learnt.steps, lessons.message);
    }
    return learning_outcome(job->arena, &lessons, &job->run);
}

pinnace_result *pinnace_learn(const pinnace_problem *problem, const pinnace_options *options,
                              pinnace_error *error) {
    return job_run(learn, problem, options, error);
}
