#include "api/result.h"

#include <string.h>

#include "api/call.h"
#include "api/options.h"
#include "output/feedback_export.h"
#include "output/folder.h"
#include "output/summary.h"

static const ResultKind kinds[] = {
    {"solve", true, export_solution},
    {"simulate", true, export_solution},
    {"surrogate", false, export_surrogate},
    {"learn", false, export_policy},
};

static const ResultKind *kind_of(const char *path, const ModelFile *file) {
    for (int k = 0; k < LENGTH(kinds); k++)
        if (!strcmp(kinds[k].name, file->kind))
            return &kinds[k];
    fail(ERROR_INPUT, "%s comes from `%s`, which is newer than this Pinnace: upgrade it", path, file->kind);
}

void result_require_fields(const char *path, const Problem *problem, const ModelFile *file) {
    const Model *model = file->model;
    bool fits = model->input_count == problem->input_count &&
                model->output_count >= problem_adjoint_field(problem, 0) &&
                model->output_count <= problem_adjoint_field(problem, problem->state_count);
    for (int o = 0; fits && o < model->output_count; o++)
        fits = !strcmp(model->output_names[o], problem->field_names[o]);
    if (!fits && kind_of(path, file)->has_fields)
        fail(ERROR_INPUT, "%s is damaged: its model does not fit its problem", path);
}

pinnace_result *result_open(Arena *arena, Bundle bundle, const char *model_path, int threads) {
    const Text *summary = bundle_find(&bundle, SUMMARY_FILE), *model = bundle_find(&bundle, MODEL_FILE);
    pinnace_result *result = NEW(arena, pinnace_result, 1);
    ModelFile file = model_file_read(arena, pool_create(arena), model_path, model->data, model->length);
    *result =
        (pinnace_result){arena, bundle, .kind = kind_of(model_path, &file), .file = file, .threads = threads};
    result->problem = problem_parse(arena, &result->file.source);
    result_require_fields(model_path, result->problem, &result->file);
    result->summary = json_read(arena, summary->data, summary->length);
    result->status = (pinnace_status)summary_status(result->summary);
    result->text = summary_text(arena, result->summary);
    return result;
}

typedef struct {
    const char *folder, *name;
    const pinnace_options *options;
    const pinnace_result *given;
    pinnace_result *loaded;
} Request;

static void load(Arena *arena, void *context) {
    Request *request = context;
    int threads = (int)options_checked(arena, request->options, nullptr).threads;
    request->loaded = result_open(arena, folder_read(arena, request->folder),
                                  text_format(arena, "%s/" MODEL_FILE, request->folder), threads);
}

pinnace_result *pinnace_load(const char *folder, const pinnace_options *options, pinnace_error *error) {
    Request request = {.folder = folder, .options = options};
    return api_call(load, &request, 0, true, error) ? request.loaded : nullptr;
}

static void save(Arena *arena, void *context) {
    const Request *request = context;
    folder_save(folder_open(arena, request->folder), &request->given->bundle);
}

bool pinnace_save(const pinnace_result *result, const char *folder, pinnace_error *error) {
    return api_call(save, &(Request){.folder = folder, .given = result}, 0, false, error);
}

static void export(Arena *arena, void *context) {
    const Request *request = context;
    const pinnace_result *result = request->given;
    Bundle code = {.arena = arena};
    export_require_name(request->name);
    result->kind->export(&code, result->problem, &result->file, result->summary, request->name);
    export_save(&code, request->folder);
}

bool pinnace_export(const pinnace_result *result, const char *folder, const char *name,
                    pinnace_error *error) {
    return api_call(export, &(Request){.folder = folder, .name = name, .given = result}, 1, false, error);
}

void pinnace_result_free(pinnace_result *result) {
    if (result)
        arena_free(result->arena);
}

pinnace_status pinnace_result_status(const pinnace_result *result) {
    return result->status;
}

double pinnace_result_cost(const pinnace_result *result) {
    return json_figure_value(json_object_get(result->summary, "cost"));
}

const char *pinnace_result_text(const pinnace_result *result) {
    return result->text;
}

const char *pinnace_result_file(const pinnace_result *result, const char *name, size_t *size) {
    const Text *bytes = bundle_find(&result->bundle, name);
    if (size)
        *size = bytes ? bytes->length : 0;
    return bytes ? text_string(bytes) : nullptr;
}

const char *pinnace_result_input(const pinnace_result *result, int index, double range[2]) {
    if (!result->kind->has_fields || index < 0 || index >= result->problem->input_count)
        return nullptr;
    const Input *input = &result->problem->inputs[index];
    if (range) {
        range[0] = input->low;
        range[1] = input->high;
    }
    return input->name;
}

const char *pinnace_result_output(const pinnace_result *result, int index) {
    const Model *model = result->file.model;
    return result->kind->has_fields && index >= 0 && index < model->output_count ? model->output_names[index]
                                                                                 : nullptr;
}
