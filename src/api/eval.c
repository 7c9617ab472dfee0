// A result's fields at the caller's points.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "api/call.h"
#include "api/result.h"
#include "base/csv.h"
#include "output/tables.h"

enum { BATCH = 4096 };

static Evaluator *evaluator_of(pinnace_result *result) {
    const Model *model = result->file.model;
    if (!result->kind->has_fields)
        fail(ERROR_INPUT,
             "`eval` reads the results of `solve` and `simulate`, and this one comes from `%s`: use `export`",
             result->kind->name);
    if (!result->evaluator)
        result->evaluator =
            evaluator_create(result->arena, model, model->outputs, model->output_count, result->threads);
    return result->evaluator;
}

// Input i of point p is columns[i][p * strides[i]].
typedef struct {
    const double *const *columns;
    const ptrdiff_t *strides;
} Inputs;

static Inputs inputs_in_rows(Arena *arena, const double *rows, int width) {
    const double **columns = NEW(arena, const double *, width);
    ptrdiff_t *strides = NEW(arena, ptrdiff_t, width);
    for (int i = 0; i < width; i++) {
        columns[i] = rows + i;
        strides[i] = width;
    }
    return (Inputs){columns, strides};
}

// Copies a point into the domain, wrapping periodic coordinates. Returns why it cannot, or null.
static const char *bring_inside(Arena *arena, const Problem *problem, Inputs inputs, size_t point,
                                double *inside) {
    for (int i = 0; i < problem->input_count; i++) {
        const Input *input = &problem->inputs[i];
        double value = inputs.columns[i][(ptrdiff_t)point * inputs.strides[i]],
               length = input->high - input->low;
        if (value >= input->low && value <= input->high)
            inside[i] = value;
        else if (!isfinite(value))
            return text_format(arena, "`%s` has no value", input->name);
        else if (input->periodic)
            inside[i] = value - length * floor((value - input->low) / length);
        else if (value >= input->low - RANGE_SLACK * length && value <= input->high + RANGE_SLACK * length)
            inside[i] = value < input->low ? input->low : input->high;
        else
            return text_format(arena, "%s = %.10g is outside the %s, [%.10g, %.10g]", input->name, value,
                               i < problem->coordinate_count ? "domain" : "range that was trained",
                               input->low, input->high);
    }
    return nullptr;
}

typedef struct {
    pinnace_result *result;
    const double *rows; // or, if this is null:
    Inputs inputs;
    size_t point_count;
    double *outputs;
} Points;

static void eval_points(Arena *arena, void *context) {
    const Points *points = context;
    const Problem *problem = points->result->problem;
    Evaluator *evaluator = evaluator_of(points->result);
    size_t width = problem->input_count, room = points->point_count < BATCH ? points->point_count : BATCH;
    double *inside = NEW(arena, double, room *width);
    Inputs inputs = points->rows ? inputs_in_rows(arena, points->rows, problem->input_count) : points->inputs;
    for (size_t first = 0; first < points->point_count; first += BATCH) {
        size_t count = points->point_count - first < BATCH ? points->point_count - first : BATCH;
        for (size_t p = 0; p < count; p++) {
            const char *fault = bring_inside(arena, problem, inputs, first + p, &inside[p * width]);
            if (fault)
                fail(ERROR_INPUT, "point %zu: %s", first + p, fault);
        }
        evaluator_run(evaluator, inside, count,
                      &points->outputs[first * points->result->file.model->output_count]);
    }
}

bool pinnace_eval(pinnace_result *result, const double *inputs, size_t point_count, double *outputs,
                  pinnace_error *error) {
    return api_call(eval_points, &(Points){result, inputs, {0}, point_count, outputs}, result->threads, false,
                    error);
}

bool pinnace_eval_columns(pinnace_result *result, const double *const *columns, const ptrdiff_t *strides,
                          size_t point_count, double *outputs, pinnace_error *error) {
    return api_call(eval_points, &(Points){result, nullptr, {columns, strides}, point_count, outputs},
                    result->threads, false, error);
}

typedef struct {
    pinnace_result *result;
    const char *path;
    FILE *out;
} Stream;

// A column named as a field (`T`) must not be taken for a coordinate (`t`), and may otherwise hold anything.
static CsvReader *open_points(Arena *arena, const Problem *problem, const Model *model, const char *path) {
    CsvColumn *columns = nullptr;
    int count = 0;
    for (int i = 0; i < problem->input_count; i++)
        PUSH(arena, columns, count, (CsvColumn){problem->inputs[i].name, true});
    for (int o = 0; o < model->output_count; o++)
        for (int i = 0; i < problem->input_count; i++)
            if (!strcasecmp(model->output_names[o], problem->inputs[i].name)) {
                PUSH(arena, columns, count, (CsvColumn){model->output_names[o], false});
                break;
            }
    return csv_open_file(arena, path, columns, count);
}

static void flush(Text *csv, FILE *out) {
    if (fwrite(csv->data, 1, csv->length, out) != csv->length || fflush(out))
        fail(ERROR_MACHINE, "cannot write the values: %s", strerror(errno));
    csv->length = 0;
}

static void eval_stream(Arena *arena, void *context) {
    const Stream *stream = context;
    const Problem *problem = stream->result->problem;
    const Model *model = stream->result->file.model;
    Evaluator *evaluator = evaluator_of(stream->result);
    CsvReader *reader = open_points(arena, problem, model, stream->path);
    size_t width = problem->input_count, output_count = model->output_count, count;
    double *given = NEW(arena, double, BATCH *width + output_count),
           *inside = NEW(arena, double, BATCH *width);
    double *values = NEW(arena, double, BATCH *output_count);
    Inputs inputs = inputs_in_rows(arena, given, problem->input_count);
    Text csv = {.arena = arena};
    tables_add_header(&csv, problem, model);
    do {
        for (count = 0; count < BATCH && csv_next(reader, &given[count * width]); count++) {
            const char *fault = bring_inside(arena, problem, inputs, count, &inside[count * width]);
            if (fault)
                csv_fail(reader, "%s", fault);
        }
        evaluator_run(evaluator, inside, count, values);
        for (size_t p = 0; p < count; p++)
            tables_add_row(&csv, &given[p * width], (int)width, &values[p * output_count], (int)output_count);
        flush(&csv, stream->out);
    } while (count == BATCH);
}

bool pinnace_eval_csv(pinnace_result *result, const char *path, FILE *out, pinnace_error *error) {
    return api_call(eval_stream, &(Stream){result, path, out}, result->threads, false, error);
}
