// The files that a problem names: tables as functions, and measurements.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/csv.h"
#include "base/error.h"
#include "base/files.h"
#include "problem/reader.h"

// How far, as a share of its range, a rounded coordinate may miss an end.
constexpr double END_TOLERANCE = 1e-4;

typedef struct {
    Arena *arena;
    const char *path;
    Text text;
} Loading;

static void load(void *context) {
    Loading *loading = context;
    loading->text = file_read(loading->arena, loading->path, MOST_TABLE_BYTES);
}

static Attachment attach(Reader *reader, const Node *file) {
    ProblemSource *source = &reader->problem->source;
    const char *name = as_text(reader, file, "file: log.csv");
    for (int i = 0; i < source->attachment_count; i++)
        if (strcmp(source->attachments[i].name, name) == 0)
            return source->attachments[i];
    if (!source->folder)
        problem_fail(reader->problem, file->origin, "`%.200s` was not stored with this problem", name);
    Loading loading = {.arena = reader->arena,
                       .path =
                           name[0] == '/' ? name : text_format(reader->arena, "%s/%s", source->folder, name)};
    Error error;
    if (!attempt(load, &loading, &error)) {
        if (error.kind != ERROR_INPUT)
            fail(error.kind, "%s", error.message);
        problem_fail(reader->problem, file->origin, "%.800s. File names are relative to the problem file",
                     error.message);
    }
    Attachment attachment = {name, loading.text.data, loading.text.length};
    PUSH(reader->arena, source->attachments, source->attachment_count, attachment);
    return attachment;
}

static CsvReader *open_table(Reader *reader, Arena *scratch, const Node *file, const CsvColumn *columns,
                             int count) {
    Attachment attachment = attach(reader, file);
    reader->table_bytes += attachment.size;
    if (reader->table_bytes > MOST_TOTAL_TABLE_BYTES)
        problem_fail(reader->problem, file->origin, "the files up to here together pass the limit of %d MB",
                     MOST_TOTAL_TABLE_BYTES >> 20);
    return csv_open_bytes(scratch, attachment.name, attachment.bytes, attachment.size, columns, count);
}

typedef struct {
    double at, value;
    long line;
} Knot;

static int compare_knots(const void *first, const void *second) {
    const Knot *a = first, *b = second;
    return a->at != b->at ? (a->at > b->at) - (a->at < b->at) : (a->line > b->line) - (a->line < b->line);
}

// Sorted, each position once.
static void fill_table(Reader *reader, Table *table, const Node *file, const CsvColumn *columns) {
    Arena *scratch = arena_create(reader->arena);
    CsvTable rows = csv_read_all(scratch, open_table(reader, scratch, file, columns, 2));
    Knot *knots = NEW(scratch, Knot, (size_t)rows.row_count);
    size_t count = 0;
    for (int i = 0; i < rows.row_count; i++) {
        Knot knot = {rows.values[2 * i], rows.values[2 * i + 1], rows.lines[i]};
        if (isnan(knot.at) && !isnan(knot.value))
            fail(ERROR_INPUT, "%s:%ld: this row has a value but no `%s`; fill it in", file->origin.text,
                 knot.line, columns[0].name);
        if (!isnan(knot.value))
            knots[count++] = knot;
    }
    qsort(knots, count, sizeof *knots, compare_knots);
    double *at = NEW(reader->arena, double, count), *values = NEW(reader->arena, double, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || knots[i].at != knots[i - 1].at) {
            at[table->count] = knots[i].at;
            values[table->count++] = knots[i].value;
        } else if (knots[i].value != knots[i - 1].value)
            fail(ERROR_INPUT,
                 "%s:%ld: %s = %g already has another value on line %ld; keep one. For steps, use `between: "
                 "hold`",
                 file->origin.text, knots[i].line, columns[0].name, knots[i].at, knots[i - 1].line);
    }
    table->at = at;
    table->values = values;
    arena_free(scratch);
}

// A held table's last value lasts to the end.
static void check_cover(const Problem *problem, const Table *table, const Input *input, const Node *file) {
    if (!table->count)
        problem_fail(problem, file->origin, "the table `%s` has no values", table->name);
    double first = table->at[0], last = table->at[table->count - 1];
    double slack = END_TOLERANCE * (input->high - input->low);
    if (first > input->low + slack || (!table->hold && last < input->high - slack))
        problem_fail(
            problem, file->origin,
            "the table `%s` does not cover its range: it runs from %s = %g to %g, and the domain from %g "
            "to %g. Add rows, or check the units",
            table->name, input->name, first, last, input->low, input->high);
}

static void read_table(Reader *reader, const Name *name) {
    static const char *const keys[] = {"file", "of", "column", "between"}, *const rules[] = {"linear",
                                                                                             "hold"};
    const Node *options = as_map(reader, name->value, "wanted: {file: plan.csv, of: t}");
    check_keys(reader, options, "key", keys, LENGTH(keys));
    const Node *file = require_value(reader, name->value, "file", "plan.csv");
    const Node *of = as_list(reader, require_value(reader, options, "of", "t"), "of: t");
    const Node *column = node_value(options, "column"), *between = node_value(options, "between");
    if (of->count != 1)
        problem_fail(reader->problem, of->origin, "a table is a function of one coordinate, like `of: t`");
    const Name *argument = find_name(reader, of->items[0]->origin.text, strlen(of->items[0]->origin.text));
    if (argument && argument->kind != NAME_COORDINATE)
        problem_fail(
            reader->problem, of->items[0]->origin,
            "a table of %s is not supported yet, only one of a coordinate; write the dependence as a formula",
            name_kind_word(argument->kind));
    int coordinate = read_coordinate(reader, of->items[0]);
    const Input *input = &reader->problem->inputs[coordinate];
    Table *table = NEW(reader->arena, Table, 1);
    table->name = name->origin.text;
    table->hold = between && choose_word(reader, between, "rule", rules, LENGTH(rules));
    CsvColumn columns[] = {{input->name, true},
                           {column ? as_text(reader, column, "column: T") : table->name, true}};
    fill_table(reader, table, file, columns);
    check_cover(reader->problem, table, input, file);
    bind_name(reader, table->name, expr_table(reader->pool, table, expr_input(reader->pool, coordinate)));
}

void read_tables(Reader *reader) {
    for (int i = 0; i < reader->name_count; i++)
        if (reader->names[i].kind == NAME_TABLE)
            read_table(reader, &reader->names[i]);
}

static void add_measurement(Reader *reader, const CsvReader *csv, const double *row, int state) {
    Problem *problem = reader->problem;
    Measurement measurement = {.state = state, .value = row[problem->coordinate_count + state]};
    for (int c = 0; c < problem->coordinate_count; c++) {
        const Input *input = &problem->inputs[c];
        if (isnan(row[c]))
            csv_fail(csv, "this row has a measurement but no `%s`; fill it in", input->name);
        measurement.at[c] = snap_into(input, row[c], END_TOLERANCE);
        if (isnan(measurement.at[c]))
            csv_fail(
                csv,
                "%s = %g is outside the domain, which runs from %g to %g; remove the row, or check the units",
                input->name, row[c], input->low, input->high);
    }
    if (problem->measurement_count == MOST_MEASUREMENTS)
        csv_fail(csv, "there are more than the limit of %d measurements; thin them out", MOST_MEASUREMENTS);
    PUSH(reader->arena, problem->measurements, problem->measurement_count, measurement);
}

static void read_log(Reader *reader, const Node *file) {
    const Problem *problem = reader->problem;
    Arena *scratch = arena_create(reader->arena);
    int first = problem->coordinate_count, count = first + problem->state_count,
        before = problem->measurement_count;
    CsvColumn *columns = NEW(scratch, CsvColumn, (size_t)count);
    for (int i = 0; i < count; i++)
        columns[i] = i < first ? (CsvColumn){problem->inputs[i].name, true}
                               : (CsvColumn){problem->field_names[i - first], problem->state_count == 1};
    CsvReader *csv = open_table(reader, scratch, file, columns, count);
    for (double *row = NEW(scratch, double, (size_t)count); csv_next(csv, row);)
        for (int state = 0; state < problem->state_count; state++)
            if (!isnan(row[first + state]))
                add_measurement(reader, csv, row, state);
    if (problem->measurement_count == before)
        problem_fail(
            problem, file->origin,
            "this file holds no measurement; it needs numbers in a column named after a state, like `%s`",
            problem->field_names[0]);
    arena_free(scratch);
}

void read_data(Reader *reader) {
    static const char *const keys[] = {"file"};
    const Problem *problem = reader->problem;
    const Node *data = node_value(reader->root, "data");
    int count = !data ? 0 : data->kind == NODE_LIST ? data->count : 1;
    if (count > MOST_TABLES)
        problem_fail(problem, data->origin, "`data` has more than the limit of %d files", MOST_TABLES);
    if (count && problem->input_count > problem->coordinate_count)
        problem_fail(
            problem, data->origin,
            "`data` together with `parameters` is not supported yet; make them `constants` or `unknowns`");
    for (int i = 0; i < count; i++) {
        const Node *file = data->kind == NODE_LIST ? data->items[i] : data;
        if (file->kind == NODE_MAP) {
            check_keys(reader, file, "key", keys, LENGTH(keys));
            file = require_value(reader, file, "file", "log.csv");
        }
        read_log(reader, file);
    }
}
