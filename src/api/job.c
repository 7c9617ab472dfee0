#include "api/job.h"

#include <omp.h>
#include <string.h>

#include "api/call.h"
#include "api/options.h"
#include "api/problem.h"
#include "api/result.h"
#include "base/ranks.h"
#include "cuda/device.h"
#include "output/summary.h"

static void pass_progress(void *listener, const Progress *progress) {
    const pinnace_options *options = listener;
    if (options->on_progress && !options->quiet)
        options->on_progress(options->listener,
                             &(pinnace_progress){progress->stage, progress->step, progress->seconds,
                                                 progress->loss, progress->error, progress->note});
}

static bool ask_to_stop(void *listener) {
    const pinnace_options *options = listener;
    return options->wants_stop && options->wants_stop(options->listener);
}

static Run start_run(pinnace_options *options) {
    // OpenBLAS waits for ever for threads that OpenMP will not start.
    if (options->threads > omp_get_thread_limit())
        options->threads = omp_get_thread_limit();
    omp_set_num_threads((int)options->threads);
    return (Run){.tol = options->tol,
                 .seed = options->seed,
                 .threads = (int)options->threads,
                 .time_limit = options->time_limit,
                 .iterations = options->iterations,
                 .paper_preset = options->preset == PINNACE_PRESET_PAPER,
                 .started = clock_seconds(),
                 .on_progress = pass_progress,
                 .wants_stop = ask_to_stop,
                 .listener = options};
}

void job_open_device(Job *job) {
    if (job->options.device == PINNACE_DEVICE_CUDA)
        device_use_gpu(job->arena, &job->run);
}

void job_require_cpu(const Job *job, const char *work) {
    if (job->options.device != PINNACE_DEVICE_CPU)
        fail(ERROR_INPUT, "%s runs on the CPU only: leave out --device cuda", work);
}

static void add_summary(const Job *job, Outcome *outcome) {
    json_object_set_new(outcome->summary, "seconds",
                        json_pack("{sf sf sf}", "train", job->train_seconds, "check", job->check_seconds,
                                  "total", run_seconds(&job->run)));
    json_t *files = json_pack("[s]", SUMMARY_FILE);
    for (int i = 0; i < outcome->bundle.file_count; i++)
        json_array_append_new(files, json_string(outcome->bundle.files[i].name));
    json_object_set_new(outcome->summary, "files", files);
    Text text = json_write(job->arena, outcome->summary, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    text_add(&text, "\n");
    bundle_add(&outcome->bundle, SUMMARY_FILE, text);
}

// Half a run is worth less than a finished result, unless it grew out of that result.
static void save(Job *job, const Outcome *outcome) {
    const json_t *earlier = folder_summary(job->folder);
    if (summary_status(outcome->summary) == STATUS_INTERRUPTED && earlier && !job->continues_result &&
        summary_status(earlier) != STATUS_INTERRUPTED) {
        folder_save_checkpoint(job->folder, bundle_find(&outcome->bundle, MODEL_FILE));
        run_note(&job->run,
                 "The earlier result in %s stays. This run is saved beside it, as " CHECKPOINT_FILE ".",
                 job->options.output);
    } else {
        folder_save(job->folder, &outcome->bundle);
    }
}

typedef struct {
    Outcome (*work)(Job *job);
    const pinnace_problem *problem;
    const pinnace_options *options;
    bool shares_training;
    pinnace_result *result;
} Request;

static void run_job(Arena *arena, void *context) {
    Request *request = context;
    Job job = {.arena = arena_create(arena),
               .options = options_checked(arena, request->options, request->problem)};
    if (ranks_count() > 1 && !(request->shares_training && job.options.method == PINNACE_METHOD_PINN &&
                               job.options.device == PINNACE_DEVICE_CPU))
        fail(ERROR_INPUT, "MPI ranks share only `solve` with a network on the CPU: run this without mpirun");
    job.run = start_run(&job.options);
    job.problem = problem_of_handle(job.arena, request->problem);
    if (job.options.output && !ranks_own())
        job.folder = folder_open(job.arena, job.options.output);
    Outcome outcome = request->work(&job);
    add_summary(&job, &outcome);
    if (job.folder)
        save(&job, &outcome);
    Bundle bundle = bundle_copy(arena, &outcome.bundle);
    arena_free(job.arena);
    request->result = result_open(arena, bundle, MODEL_FILE, job.run.threads);
}

static pinnace_result *answer_request(Request request, pinnace_error *error) {
    return api_call(run_job, &request, 0, true, error) ? request.result : nullptr;
}

pinnace_result *job_run(Outcome (*work)(Job *job), const pinnace_problem *problem,
                        const pinnace_options *options, pinnace_error *error) {
    return answer_request((Request){work, problem, options, .shares_training = false}, error);
}

pinnace_result *job_run_on_ranks(Outcome (*work)(Job *job), const pinnace_problem *problem,
                                 const pinnace_options *options, pinnace_error *error) {
    return answer_request((Request){work, problem, options, .shares_training = true}, error);
}

static bool same_bytes(const char *a, size_t a_size, const char *b, size_t b_size) {
    return a_size == b_size && !memcmp(a, b, a_size);
}

static bool same_source(const ProblemSource *a, const ProblemSource *b) {
    bool same = same_bytes(a->text, a->size, b->text, b->size) && a->override_count == b->override_count &&
                a->attachment_count == b->attachment_count;
    for (int i = 0; same && i < a->override_count; i++)
        same = !strcmp(a->overrides[i], b->overrides[i]);
    for (int i = 0; same && i < a->attachment_count; i++)
        same = same_bytes(a->attachments[i].bytes, a->attachments[i].size, b->attachments[i].bytes,
                          b->attachments[i].size);
    return same;
}

const ModelFile *job_resume(Job *job, const char *kind) {
    const char *folder = job->options.output, *name = CHECKPOINT_FILE;
    if (!job->options.resume)
        return nullptr;
    if (!folder)
        fail(ERROR_INPUT, "--resume needs the folder of the earlier run as the output");
    Text bytes = folder_read_file(job->arena, folder, name);
    job->continues_result = !bytes.data;
    if (!bytes.data)
        bytes = folder_read_file(job->arena, folder, name = MODEL_FILE);
    if (!bytes.data) {
        run_note(&job->run, "Nothing was saved in %s, so this run starts afresh.", folder);
        return nullptr;
    }
    const char *path = text_format(job->arena, "%s/%s", folder, name);
    ModelFile *file = NEW(job->arena, ModelFile, 1);
    *file = model_file_read(job->arena, job->problem->pool, path, bytes.data, bytes.length);
    if (strcmp(file->kind, kind) != 0)
        fail(ERROR_INPUT, "%s comes from `%s`, so `%s` cannot resume it", path, file->kind, kind);
    if (!same_source(&file->source, &job->problem->source))
        fail(ERROR_INPUT,
             "the problem file, its tables or --set differ from those of %s: leave out --resume to start "
             "afresh",
             path);
    result_require_fields(path, job->problem, file);
    return file;
}

Outcome job_grid_outcome(Job *job, const char *kind, const GridAnswer *found) {
    job->train_seconds = run_seconds(&job->run);
    Answer answer = {.kind = kind,
                     .method = "grid",
                     .problem = job->problem,
                     .model = found->model,
                     .verdict = found->verdict,
                     .iterations = found->iterations,
                     .history = found->history,
                     .unknowns = found->unknowns,
                     .std_errors = found->std_errors};
    return answer_outcome(job->arena, &answer, &job->run);
}
