#include "output/tables.h"

#include <string.h>

#include "base/number.h"

enum { SPACE_AXES = 3 };

static void add_number(Text *text, double value, char end) {
    char digits[NUMBER_ROOM], *last = number_write(digits, value);
    *last = end;
    text_append(text, digits, last + 1 - digits);
}

static void add_heading(Text *csv, const char *name, char end) {
    bool quoted = strpbrk(name, ",\"\r\n");
    text_add(csv, "%s", quoted ? "\"" : "");
    for (; *name; name++)
        text_add(csv, *name == '"' ? "%c\"" : "%c", *name);
    text_add(csv, "%s%c", quoted ? "\"" : "", end);
}

void tables_add_header(Text *csv, const Problem *problem, const Model *model) {
    for (int i = 0; i < problem->input_count; i++)
        add_heading(csv, problem->inputs[i].name, ',');
    for (int o = 0; o < model->output_count; o++)
        add_heading(csv, model->output_names[o], o + 1 < model->output_count ? ',' : '\n');
}

void tables_add_row(Text *csv, const double *inputs, int input_count, const double *outputs,
                    int output_count) {
    for (int i = 0; i < input_count; i++)
        add_number(csv, inputs[i], ',');
    for (int o = 0; o < output_count; o++)
        add_number(csv, outputs[o], o + 1 < output_count ? ',' : '\n');
}

void tables_add_history(Bundle *bundle, const History *history) {
    Text csv = {.arena = bundle->arena};
    int name_count = history ? history->name_count : 0;
    add_heading(&csv, "step", name_count ? ',' : '\n');
    for (int n = 0; n < name_count; n++)
        add_heading(&csv, history->names[n], n + 1 < name_count ? ',' : '\n');
    for (int r = 0; name_count && r < history->row_count; r++) {
        text_add(&csv, "%ld,", history->rows[r].step);
        tables_add_row(&csv, nullptr, 0, history->rows[r].values, name_count);
    }
    bundle_add(bundle, "history.csv", csv);
}

typedef struct {
    const Problem *problem;
    const Model *model;
    const Samples *samples;
    const double *values; // [point][output]
    int axis_count, axes[SPACE_AXES];
} Solution;

static Text solution_csv(Arena *arena, const Solution *solution) {
    const Samples *samples = solution->samples;
    int output_count = solution->model->output_count;
    Text csv = {.arena = arena};
    tables_add_header(&csv, solution->problem, solution->model);
    Text *cells[MAX_INPUTS]; // each node's, written once
    for (int i = 0; i < samples->input_count; i++) {
        cells[i] = NEW(arena, Text, samples->node_counts[i]);
        for (int node = 0; node < samples->node_counts[i]; node++) {
            cells[i][node].arena = arena;
            add_number(&cells[i][node], samples->nodes[i][node], ',');
        }
    }
    for (size_t p = 0; p < samples->point_count; p++) {
        for (int i = 0; i < samples->input_count; i++) {
            const Text *cell = &cells[i][p / samples->strides[i] % samples->node_counts[i]];
            text_append(&csv, cell->data, cell->length);
        }
        tables_add_row(&csv, nullptr, 0, &solution->values[p * output_count], output_count);
    }
    return csv;
}

// One output at one time, with the first axis varying fastest. VTK's readers take one time from a file, so
// the last time has the plain name and the others are further arrays. Names are identifiers, and need no
// escapes.
static void add_point_array(Text *xml, const Solution *solution, int output, int step) {
    const Samples *samples = solution->samples;
    int time = solution->problem->time;
    size_t count = samples->point_count / (time < 0 ? 1 : samples->node_counts[time]);
    text_add(xml, "<DataArray type=\"Float32\" format=\"ascii\" Name=\"%s",
             solution->model->output_names[output]);
    if (time >= 0 && step + 1 < samples->node_counts[time])
        text_add(xml, " at t = %.10g", samples->nodes[time][step]);
    text_add(xml, "\">\n");
    for (size_t i = 0; i < count; i++) {
        size_t point = time < 0 ? 0 : step * samples->strides[time], rest = i;
        for (int a = 0; a < solution->axis_count; rest /= samples->node_counts[solution->axes[a++]])
            point += rest % samples->node_counts[solution->axes[a]] * samples->strides[solution->axes[a]];
        char digits[NUMBER_ROOM];
        char *last = number_write_single(
            digits, (float)solution->values[point * solution->model->output_count + output]);
        *last = ' ';
        text_append(xml, digits, last + 1 - digits);
    }
    text_add(xml, "\n</DataArray>\n");
}

static Text solution_vtr(Arena *arena, const Solution *solution) {
    const Samples *samples = solution->samples;
    int time = solution->problem->time;
    Text xml = {.arena = arena}, extent = {.arena = arena};
    for (int a = 0; a < SPACE_AXES; a++)
        text_add(&extent, "%s0 %d", a ? " " : "",
                 a < solution->axis_count ? samples->node_counts[solution->axes[a]] - 1 : 0);
    text_add(
        &xml,
        "<?xml version=\"1.0\"?>\n"
        "<VTKFile type=\"RectilinearGrid\" version=\"1.0\" byte_order=\"LittleEndian\">\n"
        "<RectilinearGrid WholeExtent=\"%1$s\">\n<Piece Extent=\"%1$s\">\n<PointData Scalars=\"%2$s\">\n",
        extent.data, solution->model->output_names[0]);
    for (int o = 0; o < solution->model->output_count; o++)
        for (int step = 0; step < (time < 0 ? 1 : samples->node_counts[time]); step++)
            add_point_array(&xml, solution, o, step);
    text_add(&xml, "</PointData>\n<Coordinates>\n");
    for (int a = 0; a < SPACE_AXES; a++) {
        bool used = a < solution->axis_count;
        text_add(&xml, "<DataArray type=\"Float64\" Name=\"%s\" format=\"ascii\">%s",
                 used ? solution->problem->inputs[solution->axes[a]].name : "flat", used ? "" : "0");
        for (int i = 0; used && i < samples->node_counts[solution->axes[a]]; i++)
            add_number(&xml, samples->nodes[solution->axes[a]][i], ' ');
        text_add(&xml, "</DataArray>\n");
    }
    text_add(&xml, "</Coordinates>\n</Piece>\n</RectilinearGrid>\n</VTKFile>\n");
    return xml;
}

void tables_add_solution(Bundle *bundle, const Problem *problem, const Model *model, int threads) {
    // By the number of space dimensions: at most 70,000 rows. Those beyond the third stay at their middle.
    static const int time_nodes[] = {501, 101, 21, 11}, space_nodes[] = {0, 101, 41, 17},
                     steady_nodes[] = {0, 501, 101, 41};
    Solution solution = {problem, model, .axis_count = 0};
    int node_counts[MAX_COORDINATES] = {0};
    int axis_count = solution.axis_count = space_coordinates(problem, ~0U, SPACE_AXES, solution.axes);
    for (int a = 0; a < axis_count; a++)
        node_counts[solution.axes[a]] = (problem->time < 0 ? steady_nodes : space_nodes)[axis_count];
    if (problem->time >= 0)
        node_counts[problem->time] = time_nodes[axis_count];
    Arena *scratch = arena_create(bundle->arena);
    solution.samples = samples_create(scratch, problem, node_counts);
    solution.values = samples_evaluate(scratch, solution.samples, model, 0, model->output_count, threads);
    bundle_add(bundle, "solution.csv", solution_csv(bundle->arena, &solution));
    if (axis_count >= 2 && problem->coordinate_count - (problem->time >= 0) <= SPACE_AXES)
        bundle_add(bundle, "solution.vtr", solution_vtr(bundle->arena, &solution));
    arena_free(scratch);
}
