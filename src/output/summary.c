#include "output/summary.h"

#include <math.h>
#include <string.h>

#include "base/error.h"

static const char *const status_names[] = {
    [STATUS_VERIFIED] = "verified",       [STATUS_UNCHECKED] = "unchecked",
    [STATUS_INACCURATE] = "inaccurate",   [STATUS_INFEASIBLE] = "infeasible",
    [STATUS_INTERRUPTED] = "interrupted",
};

json_t *summary_create(Arena *arena, const char *kind, const char *method, const Problem *problem,
                       const Run *run, Status status, const char *message, long iterations) {
    return json_owned(
        arena, json_pack("{ss so ss ss so sn sI sf ss sI si ss}", "status", status_names[status], "message",
                         json_text(message ? message : ""), "kind", kind, "method", method, "title",
                         json_text(problem->title), "cost", "iterations", (json_int_t)iterations, "tol",
                         run->tol, "preset", run->paper_preset ? "paper" : "default", "seed",
                         (json_int_t)run->seed, "threads", run->threads, "pinnace", PINNACE_VERSION));
}

void summary_put_figures(json_t *summary, const char *key, const char *const *names, const double *values,
                         int count) {
    json_t *figures = json_object();
    for (int i = 0; values && i < count; i++)
        if (isfinite(values[i]))
            json_object_set_new(figures, names[i], json_real(values[i]));
    if (json_object_size(figures))
        json_object_set(summary, key, figures);
    json_decref(figures);
}

Status summary_status(const json_t *summary) {
    for (int status = 0; status < LENGTH(status_names); status++)
        if (!strcmp(json_text_at(summary, "status"), status_names[status]))
            return status;
    fail(ERROR_INPUT, "summary.json is damaged: it has no status");
}

static json_t *value_cell(const json_t *figure) {
    return json_is_number(figure) ? json_sprintf("%.7g", json_number_value(figure)) : json_string("");
}

static json_t *error_cell(const json_t *figure) {
    return json_is_number(figure) ? json_sprintf("%.1e", json_number_value(figure)) : json_string("");
}

static json_t *cost_table(const json_t *summary) {
    json_t *table = json_pack("[[ss]]", "quantity", "value");
    const char *name;
    json_t *value = json_object_get(summary, "cost");
    if (json_is_number(value))
        json_array_append_new(table, json_pack("[so]", "cost", value_cell(value)));
    value = json_object_get(summary, "uncontrolled_cost");
    if (json_is_number(value))
        json_array_append_new(table, json_pack("[so]", "cost with no control", value_cell(value)));
    json_object_foreach(json_object_get(summary, "constant_controls"), name, value)
        json_array_append_new(table, json_pack("[so]", name, value_cell(value)));
    return table;
}

static json_t *unknown_table(const json_t *summary) {
    json_t *table = json_pack("[[sss]]", "unknown", "value", "standard error"), *unknown;
    const char *name;
    json_object_foreach(json_object_get(summary, "unknowns"), name, unknown)
        json_array_append_new(table, json_pack("[soo]", name, value_cell(json_object_get(unknown, "value")),
                                               error_cell(json_object_get(unknown, "std_error"))));
    return table;
}

// A row for each field that has some figure, and a column for each kind of figure that some field has.
static json_t *error_table(const json_t *summary) {
    bool by_training = !strcmp(json_text_at(summary, "errors_from"), "training");
    const struct {
        const char *key, *heading;
    } columns[] = {{"errors", by_training ? "error by training's own estimate" : "relative error"},
                   {"grid_errors", "the grid's own"},
                   {"exact_errors", "against `exact`"}};
    json_t *headings = json_pack("[s]", "field"), *table = json_pack("[o]", headings),
           *fields = json_object();
    json_t *ignored;
    const char *name;
    for (int c = 0; c < LENGTH(columns); c++)
        if (!json_object_update(fields, json_object_get(summary, columns[c].key)))
            json_array_append_new(headings, json_string(columns[c].heading));
    json_object_foreach(fields, name, ignored) {
        json_t *row = json_pack("[s]", name);
        for (int c = 0; c < LENGTH(columns); c++) {
            const json_t *figures = json_object_get(summary, columns[c].key);
            if (json_is_object(figures))
                json_array_append_new(row, error_cell(json_object_get(figures, name)));
        }
        json_array_append_new(table, row);
    }
    json_decref(fields);
    return table;
}

static json_t *limit_table(const json_t *summary) {
    json_t *table = json_pack("[[sss]]", "limit", "at", "broken by"), *limit;
    size_t i;
    json_array_foreach(json_object_get(summary, "limits"), i, limit) {
        const json_t *violation = json_object_get(limit, "violation");
        json_array_append_new(
            table,
            json_pack("[sso]", json_text_at(limit, "limit"), json_text_at(limit, "place"),
                      json_figure_value(violation) == 0 ? json_string("nothing") : error_cell(violation)));
    }
    return table;
}

static json_t *controller_table(const json_t *summary) {
    json_t *table = json_pack("[[ssssss]]", "controller", "cost", "switches", "mean", "std", ""), *entry;
    const char *name;
    json_object_foreach(json_object_get(summary, "controllers"), name, entry) {
        const char *obstacle = json_text_at(entry, "does_not_apply");
        json_array_append_new(table, json_pack("[sooooo]", name, value_cell(json_object_get(entry, "cost")),
                                               value_cell(json_object_get(entry, "switches")),
                                               value_cell(json_object_get(entry, "mean")),
                                               value_cell(json_object_get(entry, "std")),
                                               json_sprintf("%s%s%s", *obstacle ? "does not apply: " : "",
                                                            obstacle, json_text_at(entry, "note"))));
    }
    return table;
}

json_t *summary_tables(Arena *arena, const json_t *summary) {
    static json_t *(*const makers[])(const json_t *) = {cost_table, unknown_table, error_table, limit_table,
                                                        controller_table};
    json_t *tables = json_owned(arena, json_array());
    for (int i = 0; i < LENGTH(makers); i++) {
        json_t *table = json_owned(arena, makers[i](summary));
        if (json_array_size(table) > 1)
            json_array_append(tables, table);
    }
    return tables;
}

static int cell_width(const json_t *cell) {
    return count_characters(json_string_value(cell), json_string_value(cell) + json_string_length(cell));
}

static void add_table(Text *text, const json_t *table) {
    int *widths = NEW(text->arena, int, json_array_size(json_array_get(table, 0)));
    size_t r, c;
    json_t *row, *cell;
    json_array_foreach(table, r, row) json_array_foreach(row, c, cell) {
        int width = cell_width(cell);
        widths[c] = width > widths[c] ? width : widths[c];
    }
    json_array_foreach(table, r, row) {
        int padding = 0;
        json_array_foreach(row, c, cell) {
            const char *content = json_string_value(cell);
            if (*content)
                text_add(text, "%*s%s", padding + 2, "", content);
            padding = (*content ? 1 : padding + 3) + widths[c] - cell_width(cell);
        }
        text_add(text, "\n");
    }
}

const char *summary_text(Arena *arena, const json_t *summary) {
    Text text = {.arena = arena};
    text_add(&text, "%s: %s\n\n", json_text_at(summary, "status"), json_text_at(summary, "message"));
    json_t *tables = summary_tables(arena, summary), *table;
    size_t i;
    json_array_foreach(tables, i, table) {
        add_table(&text, table);
        text_add(&text, "\n");
    }
    const json_t *seconds = json_object_get(summary, "seconds");
    double check = json_figure_value(json_object_get(seconds, "check"));
    json_int_t steps = json_integer_value(json_object_get(summary, "iterations"));
    text_add(&text, "%" JSON_INTEGER_FORMAT " step%s, %.2f s", steps, steps == 1 ? "" : "s",
             json_figure_value(json_object_get(seconds, "total")));
    text_add(&text, check > 0 ? ", of which the check took %.2f s.\n" : ".\n", check);
    return text.data;
}
