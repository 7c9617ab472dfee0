#include "api/control_file.h"

#include <math.h>
#include <stdlib.h>

#include "base/csv.h"
#include "base/error.h"
#include "base/sorting.h"

// Its columns are the coordinates, then the states (so that `T` is not read as `t`), then the controls.
typedef struct {
    Arena *arena;
    const Problem *problem;
    const char *path;
    CsvTable table;
    int width;
} Sheet;

static double cell(const Sheet *sheet, int row, int column) {
    return sheet->table.values[(size_t)row * sheet->width + column];
}

static int control_column(const Sheet *sheet, int control) {
    return sheet->problem->coordinate_count + problem_control_field(sheet->problem, control);
}

static Sheet read_sheet(Arena *arena, const Problem *problem, const char *path) {
    Sheet sheet = {arena, problem, path, .width = 0};
    CsvColumn *columns = nullptr;
    uint32_t needed = 0;
    for (int c = 0; c < problem->control_count; c++)
        needed |= problem->controls[c].of;
    for (int c = 0; c < problem->coordinate_count; c++)
        PUSH(arena, columns, sheet.width, (CsvColumn){problem->inputs[c].name, needed >> c & 1});
    for (int f = 0; f < problem_adjoint_field(problem, 0); f++)
        PUSH(arena, columns, sheet.width, (CsvColumn){problem->field_names[f], f >= problem->state_count});
    sheet.table = csv_read_all(arena, csv_open_file(arena, path, columns, sheet.width));
    return sheet;
}

// Gives the lattice an axis: the values of `coordinate` in the rows that have the control.
static void add_axis(const Sheet *sheet, int control, int coordinate, Lattice *lattice) {
    const Input *input = &sheet->problem->inputs[coordinate];
    const char *name = sheet->problem->controls[control].name;
    double *nodes = NEW(sheet->arena, double, sheet->table.row_count);
    int count = 0, distinct = 0;
    for (int r = 0; r < sheet->table.row_count; r++) {
        if (isnan(cell(sheet, r, control_column(sheet, control))))
            continue;
        double node = cell(sheet, r, coordinate);
        if (isnan(node))
            fail(ERROR_INPUT, "%s:%ld: `%s` is given, but `%s` is empty", sheet->path, sheet->table.lines[r],
                 name, input->name);
        nodes[count++] = node;
    }
    qsort(nodes, count, sizeof *nodes, compare_numbers);
    for (int i = 0; i < count; i++)
        if (!distinct || nodes[i] != nodes[distinct - 1])
            nodes[distinct++] = nodes[i];
    if (!distinct)
        fail(ERROR_INPUT, "%s has no value of `%s`", sheet->path, name);

    bool held = sheet->problem->feedback && coordinate == sheet->problem->time;
    double slack = 1e-5 * (input->high - input->low), last = nodes[distinct - 1];
    if (nodes[0] > input->low + slack || (!held && last < input->high - slack))
        fail(ERROR_INPUT,
             "%s gives `%s` for %s from %g to %g, but the domain runs from %g to %g: add rows for its ends",
             sheet->path, name, input->name, nodes[0], last, input->low, input->high);
    int axis = lattice->axis_count++;
    lattice->inputs[axis] = coordinate;
    lattice->nodes[axis] = nodes;
    lattice->node_counts[axis] = distinct;
    lattice->degrees[axis] = held ? 0 : 1;
}

static size_t place_of_row(const Sheet *sheet, const Lattice *lattice, int row) {
    size_t place = 0;
    for (int a = 0; a < lattice->axis_count; a++) {
        double at = cell(sheet, row, lattice->inputs[a]);
        const double *node =
            bsearch(&at, lattice->nodes[a], lattice->node_counts[a], sizeof at, compare_numbers);
        place = place * lattice->node_counts[a] + (node - lattice->nodes[a]);
    }
    return place;
}

[[noreturn]] static void fail_incomplete(const Sheet *sheet, const Control *control) {
    fail(ERROR_INPUT, "%s must give `%s` at every combination of the values that its coordinates take",
         sheet->path, control->name);
}

static Lattice read_control(const Sheet *sheet, Run *run, int index) {
    const Control *control = &sheet->problem->controls[index];
    Lattice lattice = {0};
    size_t count = 1;
    for (int c = 0; c < sheet->problem->coordinate_count; c++) {
        if (control->of >> c & 1) {
            add_axis(sheet, index, c, &lattice);
            count *= lattice.node_counts[lattice.axis_count - 1];
        }
        if (count > (size_t)sheet->table.row_count)
            fail_incomplete(sheet, control);
    }
    double *values = NEW(sheet->arena, double, count);
    long *lines = NEW(sheet->arena, long, count), beyond_bounds = 0;
    for (int r = 0; r < sheet->table.row_count; r++) {
        double value = cell(sheet, r, control_column(sheet, index));
        if (isnan(value))
            continue;
        size_t place = place_of_row(sheet, &lattice, r);
        if (lines[place] && fabs(value - values[place]) > 1e-12 * fabs(value))
            fail(ERROR_INPUT,
                 "%s:%ld: `%s` is %g, but line %ld gives it %g at the same place; for a step, set the two "
                 "rows "
                 "a little apart",
                 sheet->path, sheet->table.lines[r], control->name, value, lines[place], values[place]);
        values[place] = value;
        lines[place] = sheet->table.lines[r];
        if (!beyond_bounds && (value < control->min || value > control->max))
            beyond_bounds = lines[place];
    }
    for (size_t place = 0; place < count; place++)
        if (!lines[place])
            fail_incomplete(sheet, control);
    if (beyond_bounds)
        run_note(run, "%s:%ld: `%s` is beyond its bounds, and is used as given.", sheet->path, beyond_bounds,
                 control->name);
    lattice.values = values;
    return lattice;
}

const Model *control_file_read(Arena *arena, const Problem *problem, Run *run, const char *path) {
    if (!problem->control_count)
        fail(ERROR_INPUT, "%s has no controls: leave out --control", problem->source.name);
    Sheet sheet = read_sheet(arena, problem, path);
    Model *model = model_create(arena, problem->pool, problem->input_count);
    for (int c = 0; c < problem->control_count; c++) {
        int field = model_add_lattice(model, read_control(&sheet, run, c));
        model_add_output(model, problem->controls[c].name, expr_field(problem->pool, field, (Orders){0}));
    }
    return model;
}
