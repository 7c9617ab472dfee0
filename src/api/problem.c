#include "api/problem.h"

#include <string.h>
#include <sys/stat.h>

#include "api/call.h"
#include "api/options.h"
#include "base/embedded.h"
#include "base/text.h"
#include "pinn/explain.h"

// Examples

const char *pinnace_example_name(int index) {
    const Embedded *example = embedded_examples;
    for (; example->name && index; index--)
        example++;
    return example->name;
}

static const Embedded *find_example(Arena *arena, const char *name) {
    const Embedded *example = embedded_find(embedded_examples, name);
    return example ? example : embedded_find(embedded_examples, text_format(arena, "%s.yaml", name));
}

static void read_example(Arena *arena, void *context) {
    const char **name_then_text = context, *name = *name_then_text, **names = nullptr;
    const Embedded *example = find_example(arena, name);
    if (example) {
        *name_then_text = example->text;
        return;
    }
    int count = 0;
    for (example = embedded_examples; example->name; example++)
        PUSH(arena, names, count,
             text_format(arena, "%.*s", (int)strcspn(example->name, "."), example->name));
    const char *nearest = nearest_word(name, names, count);
    fail(ERROR_INPUT, "there is no example `%s`; %s", name,
         nearest ? text_format(arena, "did you mean `%s`?", nearest) : "`pinnace example` lists them");
}

const char *pinnace_example_text(const char *name, pinnace_error *error) {
    return api_call(read_example, &name, 0, false, error) ? name : nullptr;
}

static ProblemSource example_source(Arena *arena, const Embedded *example) {
    ProblemSource source = {.name = example->name, .text = example->text, .size = example->size};
    for (const Embedded *table = embedded_examples; table->name; table++)
        if (strstr(table->name, ".csv") && strstr(example->text, table->name))
            PUSH(arena, source.attachments, source.attachment_count,
                 (Attachment){table->name, table->text, table->size});
    return source;
}

// Problems

typedef struct {
    const char *path, *text; // one of them
    const char *const *overrides;
    pinnace_problem *handle;
} Request;

static ProblemSource read_source(Arena *arena, const char *path, pinnace_problem *handle) {
    struct stat facts;
    bool is_file = !stat(path, &facts) && !S_ISDIR(facts.st_mode);
    const Embedded *example = is_file || strchr(path, '.') ? nullptr : find_example(arena, path);
    if (!example)
        return problem_source_read(arena, text_format(arena, "%s", path));
    handle->notice = text_format(arena, "note: there is no file %s, so this is the built-in example", path);
    return example_source(arena, example);
}

static void open_problem(Arena *arena, void *context) {
    Request *request = context;
    pinnace_problem *handle = request->handle = NEW(arena, pinnace_problem, 1);
    ProblemSource *source = NEW(arena, ProblemSource, 1);
    if (request->path)
        *source = read_source(arena, request->path, handle);
    else if (request->text)
        *source = (ProblemSource){"problem", text_format(arena, "%s", request->text), strlen(request->text),
                                  .folder = "."};
    else
        fail(ERROR_INPUT, "no problem was given");
    for (const char *const *override = request->overrides; override && *override; override++)
        PUSH(arena, source->overrides, source->override_count, text_format(arena, "%s", *override));
    handle->arena = arena;
    handle->problem = problem_parse(arena, source);
    handle->defaults = options_of_problem(arena, handle->problem);
}

pinnace_problem *pinnace_problem_read(const char *path, const char *const *overrides, pinnace_error *error) {
    Request request = {.path = path, .overrides = overrides};
    return api_call(open_problem, &request, 0, true, error) ? request.handle : nullptr;
}

pinnace_problem *pinnace_problem_parse(const char *text, const char *const *overrides, pinnace_error *error) {
    Request request = {.text = text, .overrides = overrides};
    return api_call(open_problem, &request, 0, true, error) ? request.handle : nullptr;
}

void pinnace_problem_free(pinnace_problem *problem) {
    if (problem)
        arena_free(problem->arena);
}

const char *pinnace_problem_warning(const pinnace_problem *problem, int index) {
    if (problem->notice && !index--)
        return problem->notice;
    return index >= 0 && index < problem->problem->warning_count ? problem->problem->warnings[index]
                                                                 : nullptr;
}

const Problem *problem_of_handle(Arena *arena, const pinnace_problem *handle) {
    if (!handle)
        fail(ERROR_INPUT, "no problem was given");
    return problem_parse(arena, &handle->problem->source);
}

typedef struct {
    const pinnace_problem *handle;
    char *text;
} Explanation;

static void explain(Arena *arena, void *context) {
    Explanation *explanation = context;
    explanation->text = strdup(explain_problem(arena, problem_of_handle(arena, explanation->handle)));
    if (!explanation->text)
        fail(ERROR_MACHINE, "out of memory");
}

char *pinnace_explain(const pinnace_problem *problem, pinnace_error *error) {
    Explanation explanation = {problem, nullptr};
    api_call(explain, &explanation, 0, false, error);
    return explanation.text;
}
