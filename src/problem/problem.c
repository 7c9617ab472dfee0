#include "problem/problem.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/files.h"
#include "problem/reader.h"

ProblemSource problem_source_read(Arena *arena, const char *path) {
    Text text = file_read(arena, path, MOST_FILE_BYTES);
    const char *slash = strrchr(path, '/');
    return (ProblemSource){.name = text_format(arena, "%s", path),
                           .text = text.data,
                           .size = text.length,
                           .folder = slash ? text_format(arena, "%.*s", (int)(slash - path), path) : "."};
}

static char *copy_bytes(Arena *arena, const char *bytes, size_t size) {
    Text text = {.arena = arena};
    text_append(&text, bytes, size);
    return text.data;
}

// The problem owns all that it points to.
static ProblemSource copy_source(Arena *arena, const ProblemSource *from) {
    if (from->size > MOST_FILE_BYTES)
        fail(ERROR_INPUT, "%s is larger than the limit of %d MB", from->name, MOST_FILE_BYTES >> 20);
    ProblemSource copy = {.name = text_format(arena, "%s", from->name),
                          .text = copy_bytes(arena, from->text, from->size),
                          .size = from->size,
                          .folder = from->folder ? text_format(arena, "%s", from->folder) : nullptr};
    for (int i = 0; i < from->override_count; i++)
        PUSH(arena, copy.overrides, copy.override_count, text_format(arena, "%s", from->overrides[i]));
    for (int i = 0; i < from->attachment_count; i++) {
        const Attachment *file = &from->attachments[i];
        PUSH(arena, copy.attachments, copy.attachment_count,
             (Attachment){text_format(arena, "%s", file->name), copy_bytes(arena, file->bytes, file->size),
                          file->size});
    }
    return copy;
}

// Keys that other tools have, and that no near spelling would put right.
static void refuse_foreign_keys(const Reader *reader) {
    static const char *const advice[][2] = {
        {"maximize", "write `minimize`, and change the sign of each formula"},
        {"objective", "write `minimize`"},
        {"cost", "write `minimize`"},
        {"constraints", "write them under `conditions`, like `domain: T <= 510`"},
    };
    for (int k = 0; k < reader->root->count; k++) {
        Origin key = reader->root->keys[k]->origin;
        for (int i = 0; i < LENGTH(advice); i++)
            if (!strcmp(key.text, advice[i][0]))
                problem_fail(reader->problem, key, "unknown key `%s`; %s", key.text, advice[i][1]);
    }
}

static void read_outline(Reader *reader) {
    static const char *const keys[] = {"title",      "constants", "domain", "geometry",  "periodic",
                                       "states",     "controls",  "define", "equations", "conditions",
                                       "minimize",   "exact",     "tables", "data",      "unknowns",
                                       "parameters", "feedback",  "solver"};
    const Node *root = reader->root =
        as_map(reader, yaml_tree_read(reader->arena, reader->problem), "states: [y]");
    refuse_foreign_keys(reader);
    check_keys(reader, root, "key", keys, LENGTH(keys));
    require_value(reader, root, "domain", "{t: [0, 1], x: [0, 1]}");
    require_value(reader, root, "states", "[y]");
    require_value(reader, root, "equations", "[y_t = y_xx]");
    const Node *title = node_value(root, "title");
    reader->problem->title = title ? as_text(reader, title, "title: 'Any text, in quotes'") : "";
}

// Adjoints get their names last, so that no formula of the file can use one.
static void read_exact(Reader *reader) {
    Problem *problem = reader->problem;
    const Node *map = as_map(reader, node_value(reader->root, "exact"), "exact: {y: sin(pi*x)}");
    check_keys(reader, map, "state, control or adjoint", problem->field_names, problem->field_count);
    for (int f = 0; f < problem->field_count; f++) {
        const Node *node = node_value(map, problem->field_names[f]);
        problem->exact[f] = node ? read_known_formula(reader, node, problem->coordinates_of[f]) : nullptr;
    }
    for (int state = 0; state < problem->state_count; state++) {
        int adjoint = problem_adjoint_field(problem, state);
        bind_name(reader, problem->field_names[adjoint], expr_field(reader->pool, adjoint, (Orders){0}));
    }
}

static void read_settings(Reader *reader) {
    Problem *problem = reader->problem;
    const Node *map = as_map(reader, node_value(reader->root, "solver"), "solver: {tol: 1e-5}");
    for (int i = 0; i < map->count; i++) {
        Origin key = map->keys[i]->origin;
        if (node_value(map, key.text) != map->items[i])
            problem_fail(problem, key, "`%.80s` is already given; remove one", key.text);
        PUSH(reader->arena, problem->settings, problem->setting_count,
             (Setting){key.text, as_text(reader, map->items[i], "tol: 1e-5"), key});
    }
}

const Problem *problem_parse(Arena *arena, const ProblemSource *source) {
    Problem *problem = NEW(arena, Problem, 1);
    problem->pool = pool_create(arena);
    problem->source = copy_source(arena, source);
    problem->time = problem->radius = problem->scope.time = problem->scope.radius = -1;
    Reader reader = {.arena = arena, .problem = problem, .pool = problem->pool};
    read_outline(&reader);
    declare_names(&reader);
    read_constants(&reader);
    read_inputs(&reader);
    read_fields(&reader);
    read_unknowns(&reader);
    read_tables(&reader);
    read_definitions(&reader);
    read_equations(&reader);
    read_conditions(&reader);
    read_costs(&reader);
    read_data(&reader);
    read_feedback(&reader);
    check_sanity(&reader);
    find_breaks(&reader);
    read_exact(&reader);
    read_settings(&reader);
    return problem;
}

const Expr *problem_volume_weight(const Problem *problem) {
    ExprPool *pool = problem->pool;
    if (!problem->radial_power)
        return expr_number(pool, 1);
    const Expr *angle = expr_scale(pool, 2 * problem->radial_power, expr_constant(pool, "pi", M_PI));
    const Expr *radius = expr_input(pool, problem->radius);
    return expr_mul(pool, angle,
                    expr_binary(pool, EXPR_POW, radius, expr_number(pool, problem->radial_power)));
}

bool place_is_on_axis(const Problem *problem, const Place *place) {
    return problem->radius >= 0 && (place->fixed >> problem->radius & 1) && place->at[problem->radius] == 0;
}

const Expr *problem_cost_weight(const Problem *problem, const Place *place) {
    return place_is_point(problem, place) || place_is_on_axis(problem, place)
               ? expr_number(problem->pool, 1)
               : problem_volume_weight(problem);
}
