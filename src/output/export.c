#include "output/export.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "output/disk.h"
#include "output/samples.h"

#define MARK "/* Written by Pinnace "

enum { LONGEST_NAME = 48, TEST_POINTS = 16 };

void export_require_name(const char *name) {
    static const char taken[] =
        " auto axis activation break case char const continue default do double else enum extern float "
        "for goto if inline int long math register restrict return short signed sizeof static "
        "struct switch typedef union unsigned void volatile while ";
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!isalpha((unsigned char)*name) || name[length] || length > LONGEST_NAME)
        fail(ERROR_INPUT,
             "--name must be a name in C, not `%s`: a letter, then up to %d letters, digits and underscores",
             name, LONGEST_NAME - 1);
    char word[LONGEST_NAME + 3];
    snprintf(word, sizeof word, " %s ", name);
    if (strstr(taken, word))
        fail(ERROR_INPUT, "--name `%s` already means something in the C code: choose another", name);
}

const char *export_capitals(Arena *arena, const char *name) {
    char *copy = text_format(arena, "%s", name);
    for (char *at = copy; *at; at++)
        *at = (char)toupper(*at);
    return copy;
}

Export export_begin(Arena *arena, const json_t *summary, const char *name, bool single) {
    const char *title = json_text_at(summary, "title");
    const char *opening =
        text_format(arena, MARK PINNACE_VERSION " from a result of `%s` that is %s.%s%s */\n",
                    c_comment(arena, json_text_at(summary, "kind")), json_text_at(summary, "status"),
                    *title ? "\n * " : "", c_comment(arena, title));
    Export export = {name,
                     {.arena = arena},
                     c_writer_create(arena, opening, name, single),
                     c_writer_create(arena, opening, name, single)};
    text_add(&export.header,
             "%1$s#ifndef %2$s_H\n#define %2$s_H\n\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n", opening,
             export_capitals(arena, name));
    return export;
}

void export_end(Export *export, Bundle *bundle) {
    const char *name = export->name, *macro = export_capitals(bundle->arena, name);
    text_add(&export->header,
             "/* In %1$s_test.c: how many stored values this build gets wrong. With -D%2$s_TEST_MAIN that "
             "file is\n"
             " * a program, whose exit status is 0 if there are none. */\n"
             "int %1$s_selftest();\n\n#ifdef __cplusplus\n}\n#endif\n#endif\n",
             name, macro);
    text_add(&export->test.text,
             "\n#ifdef %s_TEST_MAIN\nint main() {\n    return %s_selftest() != 0;\n}\n#endif\n", macro, name);
    bundle_add(bundle, text_format(bundle->arena, "%s.h", name), export->header);
    bundle_add(bundle, text_format(bundle->arena, "%s.c", name), export->source.text);
    bundle_add(bundle, text_format(bundle->arena, "%s_test.c", name), export->test.text);
}

void export_save(const Bundle *bundle, const char *folder) {
    Arena *arena = bundle->arena;
    const char **paths = NEW(arena, const char *, bundle->file_count),
               **staged = NEW(arena, const char *, bundle->file_count);
    disk_make_folder(arena, folder);
    const char *staging = disk_make_staging(arena, folder);
    for (int i = 0; i < bundle->file_count; i++) {
        paths[i] = text_format(arena, "%s/%s", folder, bundle->files[i].name);
        staged[i] = text_format(arena, "%s/%s", staging, bundle->files[i].name);
        if (disk_has(paths[i]) &&
            strncmp(file_read(arena, paths[i], (size_t)1 << 30).data, MARK, strlen(MARK)) != 0)
            fail(ERROR_INPUT,
                 "%s is in the way, and Pinnace did not write it: move it, or choose another name or folder",
                 paths[i]);
        disk_write(staged[i], &bundle->files[i].bytes);
    }
    for (int i = 0; i < bundle->file_count; i++)
        disk_rename(staged[i], paths[i]);
}

static void declare_eval(Export *export, const Problem *problem, int output_count) {
    Text *header = &export->header;
    text_add(header, "enum { %1$s_INPUTS = %2$d, %1$s_OUTPUTS = %3$d };\n\n/*",
             export_capitals(header->arena, export->name), problem->input_count, output_count);
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        text_add(header, " inputs[%d]: %s, %s %.10g to %.10g\n *", i, input->name,
                 input->periodic ? "periodic over" : "from", input->low, input->high);
    }
    for (int o = 0; o < output_count; o++)
        text_add(header, " outputs[%d]: %s\n *", o, problem->field_names[o]);
    text_add(header,
             " If an input is outside its range, every output is NaN. */\n"
             "void %s_eval(const double *inputs, double *outputs);\n\n",
             export->name);
}

static void define_eval(Export *export, const Problem *problem, const Model *model, int output_count) {
    CWriter *source = &export->source;
    c_write_model(source, "fields", model, model->outputs, output_count);
    text_add(
        &source->text,
        "void %s_eval(const double *inputs, double *outputs) {\n    double at[%d];\n    int inside = 1;\n",
        export->name, problem->input_count);
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        double length = input->high - input->low;
        const char *low = c_literal(source, input->low), *high = c_literal(source, input->high);
        text_add(&source->text, "    at[%1$d] = inputs[%1$d];\n", i);
        if (input->periodic)
            text_add(&source->text, "    at[%1$d] -= %2$s * floor((at[%1$d] - %3$s) / %2$s);\n", i,
                     c_literal(source, length), low);
        text_add(&source->text,
                 "    inside &= at[%1$d] >= %2$s && at[%1$d] <= %3$s;\n    at[%1$d] = fmin(fmax(at[%1$d], "
                 "%4$s), %5$s);\n",
                 i, c_literal(source, input->low - RANGE_SLACK * length),
                 c_literal(source, input->high + RANGE_SLACK * length), low, high);
    }
    text_add(&source->text,
             "    fields(at, outputs);\n    for (int o = 0; o < %d && !inside; o++)\n        outputs[o] = "
             "NAN;\n}\n",
             output_count);
}

static void define_selftest(Export *export, const Problem *problem, const Model *model, int output_count) {
    CWriter *test = &export->test;
    Arena *arena = test->text.arena;
    const double *points = scattered_points(arena, problem, TEST_POINTS);
    double *values = NEW(arena, double, TEST_POINTS *output_count),
           *allowed = NEW(arena, double, output_count);
    evaluator_run(evaluator_create(arena, model, model->outputs, output_count, 1), points, TEST_POINTS,
                  values);
    for (int i = 0; i < TEST_POINTS * output_count; i++)
        allowed[i % output_count] = fmax(allowed[i % output_count], 1e-8 * fabs(values[i]));
    c_write_array(test, "points", points, (size_t)TEST_POINTS * problem->input_count);
    c_write_array(test, "values", values, (size_t)TEST_POINTS * output_count);
    c_write_array(test, "allowed", allowed, output_count);
    text_add(&test->text,
             "int %1$s_selftest() {\n"
             "    int wrong = 0;\n"
             "    for (int p = 0; p < %2$d; p++) {\n"
             "        double outputs[%4$d];\n"
             "        %1$s_eval(points + %3$d * p, outputs);\n"
             "        for (int o = 0; o < %4$d; o++)\n"
             "            wrong += !(fabs(outputs[o] - values[%4$d * p + o]) <= allowed[o]);\n"
             "    }\n"
             "    return wrong;\n"
             "}\n",
             export->name, TEST_POINTS, problem->input_count, output_count);
}

void export_solution(Bundle *bundle, const Problem *problem, const ModelFile *file, const json_t *summary,
                     const char *name) {
    int output_count = problem->state_count + problem->control_count;
    Export export = export_begin(bundle->arena, summary, name, false);
    declare_eval(&export, problem, output_count);
    define_eval(&export, problem, file->model, output_count);
    define_selftest(&export, problem, file->model, output_count);
    export_end(&export, bundle);
}
