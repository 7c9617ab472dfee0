// What the names stand for: constants, coordinates, parameters, states, controls and unknowns.
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "problem/reader.h"

// The names of one kind, which lie together in order.
typedef struct {
    int count;
    const Name *items;
} Names;

static Names names_of(const Reader *reader, NameKind kind) {
    Names names = {0};
    for (int i = reader->name_count - 1; i >= 0; i--)
        if (reader->names[i].kind == kind)
            names = (Names){names.count + 1, &reader->names[i]};
    return names;
}

static const Name *overridden_name(const Reader *reader, const char *override) {
    const char *equals = strchr(override, '='), *start = override + strspn(override, " ");
    if (!equals)
        fail(ERROR_INPUT, "--set %.200s: write it as NAME=VALUE", override);
    int length = (int)(equals - start);
    while (length && start[length - 1] == ' ')
        length--;
    const Name *name = find_name(reader, start, (size_t)length);
    if (name && name->kind == NAME_CONSTANT)
        return name;
    if (name)
        fail(ERROR_INPUT, "--set %.200s: `%s` is %s; only those under `constants` can be set", override,
             name->origin.text, name_kind_word(name->kind));
    Names constants = names_of(reader, NAME_CONSTANT);
    const char **words = NEW(reader->arena, const char *, (size_t)constants.count);
    for (int i = 0; i < constants.count; i++)
        words[i] = constants.items[i].origin.text;
    const char *word = text_format(reader->arena, "%.*s", length, start);
    const char *nearest = nearest_word(word, words, constants.count);
    fail(ERROR_INPUT, "--set %.200s: %s has no constant `%.80s`%s", override, reader->problem->source.name,
         word, nearest ? text_format(reader->arena, "; did you mean `%s`?", nearest) : "");
}

static double override_value(const Reader *reader, const char *override) {
    Parsed parsed = formula_parse(reader->pool, &reader->problem->scope, strchr(override, '=') + 1);
    if (parsed.fault)
        fail(ERROR_INPUT, "--set %.200s: %s", override, parsed.fault);
    double value = parsed.comparison ? NAN : expr_value(parsed.left, nullptr, nullptr);
    if (!isfinite(value))
        fail(ERROR_INPUT, "--set %.200s: the value is not a finite number", override);
    return value;
}

void read_constants(Reader *reader) {
    const ProblemSource *source = &reader->problem->source;
    Names names = names_of(reader, NAME_CONSTANT);
    const char **overrides = NEW(reader->arena, const char *, (size_t)names.count);
    for (int i = 0; i < source->override_count; i++)
        overrides[overridden_name(reader, source->overrides[i])->index] = source->overrides[i];
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i].origin.text;
        if (names.items[i].value->kind == NODE_LIST)
            problem_fail(reader->problem, names.items[i].value->origin,
                         "a constant is one number; for a range, put `%s` under `parameters`", name);
        double value =
            overrides[i] ? override_value(reader, overrides[i]) : read_number(reader, names.items[i].value);
        bind_name(reader, name, expr_constant(reader->pool, name, value));
    }
}

static void read_periodic(Reader *reader) {
    Problem *problem = reader->problem;
    const Node *list = as_list(reader, node_value(reader->root, "periodic"), "periodic: [x]");
    for (int i = 0; i < list->count; i++) {
        int coordinate = read_coordinate(reader, list->items[i]);
        if (coordinate == problem->time || coordinate == problem->radius)
            problem_fail(problem, list->items[i]->origin, "%s cannot be periodic; remove it from this list",
                         coordinate == problem->time ? "time" : "the radius");
        problem->inputs[coordinate].periodic = true;
    }
}

static bool names_an_angle(const char *name) {
    static const char *const angles[] = {"theta", "phi", "angle", "θ", "ϑ", "φ", "ϕ"};
    for (int i = 0; i < LENGTH(angles); i++)
        if (strcmp(name, angles[i]) == 0)
            return true;
    return false;
}

static void read_geometry(Reader *reader, Names coordinates) {
    static const char *const words[] = {"cartesian", "cylindrical", "spherical"};
    Problem *problem = reader->problem;
    const Node *node = node_value(reader->root, "geometry");
    const Name *radius = find_name(reader, "r", 1);
    radius = radius && radius->kind == NAME_COORDINATE ? radius : nullptr;
    if (radius && !node)
        problem_fail(problem, radius->origin,
                     "a problem with a coordinate `r` must state its geometry; add `geometry: cylindrical`, "
                     "`spherical` or `cartesian`");
    problem->radial_power = node ? choose_word(reader, node, "geometry", words, LENGTH(words)) : 0;
    problem->scope.geometry = (Geometry)problem->radial_power;
    if (!problem->radial_power)
        return;
    if (!radius)
        problem_fail(problem, node->origin, "this geometry needs a radius; name it `r` under `domain`");
    problem->radius = problem->scope.radius = radius->index;
    if (problem->inputs[radius->index].low < 0)
        problem_fail(problem, radius->value->origin, "a radius cannot be negative; start it at 0 or above");
    int axes_left = problem->scope.geometry == GEOMETRY_CYLINDRICAL;
    for (int c = 0; c < coordinates.count; c++)
        if (c != problem->time && c != problem->radius &&
            (!axes_left-- || names_an_angle(problem->inputs[c].name)))
            problem_fail(problem, coordinates.items[c].origin,
                         "angles are not supported yet: a cylinder has `r` and one axis, a sphere `r` alone");
}

static void check_input_shape(const Reader *reader, const Name *name) {
    if (name->kind == NAME_PARAMETER && name->value->kind == NODE_TEXT)
        problem_fail(reader->problem, name->value->origin,
                     "a parameter has a range, like `%s: [0, 1]`; a single number belongs under `constants`",
                     name->origin.text);
}

void read_inputs(Reader *reader) {
    Problem *problem = reader->problem;
    Names coordinates = names_of(reader, NAME_COORDINATE);
    reader->reading = NAME_COORDINATE;
    if (!coordinates.count)
        problem_fail(problem, node_value(reader->root, "domain")->origin,
                     "the domain has no coordinate; write it like `domain: {t: [0, 1], x: [0, 1]}`");
    problem->coordinate_count = coordinates.count;
    problem->input_count = coordinates.count + names_of(reader, NAME_PARAMETER).count;
    problem->inputs = NEW(reader->arena, Input, (size_t)problem->input_count);
    for (int i = 0; i < problem->input_count; i++) // parameters are declared right after coordinates
        check_input_shape(reader, &coordinates.items[i]);
    for (int i = 0; i < problem->input_count; i++) {
        const Name *name = &coordinates.items[i];
        Input *input = &problem->inputs[i];
        input->name = name->origin.text;
        read_range(reader, name->value, false, &input->low, &input->high);
    }
    for (int i = 0; i < problem->input_count; i++)
        bind_name(reader, problem->inputs[i].name, expr_input(reader->pool, i));
    problem->scope.coordinate_count = coordinates.count;
    for (int c = 0; c < coordinates.count; c++) {
        problem->scope.coordinate_names[c] = problem->inputs[c].name;
        if (strcmp(problem->inputs[c].name, "t") == 0)
            problem->time = problem->scope.time = c;
    }
    read_geometry(reader, coordinates);
    read_periodic(reader);
}

// `none`, an infinity, if the bound is left out or spelt as none.
static double read_bound(Reader *reader, const Node *node, double none) {
    static const char *const spellings[] = {"inf", ".inf", "Infinity"};
    if (!node || strcmp(node->origin.text, "null") == 0)
        return none;
    const char *text = node->origin.text;
    bool is_negative = text[0] == '-';
    for (int i = 0; is_negative == (none < 0) && i < LENGTH(spellings); i++)
        if (strcmp(text + is_negative, spellings[i]) == 0 &&
            !find_name(reader, spellings[i], strlen(spellings[i])))
            return none;
    return read_number(reader, node);
}

static void read_bounds(Reader *reader, const Node *options, double *min, double *max) {
    const Node *low = node_value(options, "min"), *high = node_value(options, "max");
    *min = read_bound(reader, low, -INFINITY);
    *max = read_bound(reader, high, INFINITY);
    if (low && *min >= *max)
        problem_fail(reader->problem, low->origin, "`min` (%g) is %s `max` (%g), which leaves no choice; %s",
                     *min, *min > *max ? "above" : "equal to", *max,
                     *min > *max ? "swap them" : "make it a constant");
}

static void read_levels(Reader *reader, const Node *node, Control *control) {
    const Node *list = as_list(reader, node, "levels: [0, 0.5, 1]");
    if (list->count < 2)
        problem_fail(reader->problem, node->origin,
                     "a policy needs at least two levels, like `levels: [0, 1]`");
    warn_of_tight_comma(reader, list);
    control->level_count = list->count;
    control->levels = NEW(reader->arena, double, (size_t)list->count);
    for (int i = 0; i < list->count; i++) {
        double level = control->levels[i] = read_number(reader, list->items[i]);
        if (i && level <= control->levels[i - 1])
            problem_fail(
                reader->problem, list->items[i]->origin,
                "levels must increase, but %g follows %g. A comma starts a new level, so write decimals "
                "with a point, and thousands with no mark",
                level, control->levels[i - 1]);
        if (level < control->min || level > control->max)
            problem_fail(reader->problem, list->items[i]->origin,
                         "the level %g lies outside the bounds of `%s`, %g to %g", level, control->name,
                         control->min, control->max);
    }
}

// Its guess may use tables and definitions, so check_sanity reads that.
static Control read_control(Reader *reader, const Name *name) {
    static const char *const keys[] = {"of", "min", "max", "guess", "levels"};
    const Node *options = as_map(reader, name->value, "u: {of: [t], min: 0, max: 1}");
    check_keys(reader, options, "key", keys, LENGTH(keys));
    Control control = {.name = name->origin.text, .origin = name->origin};
    const Node *of = node_value(options, "of"), *list = as_list(reader, of, "of: [t, x]");
    control.of = of ? 0 : (1U << reader->problem->coordinate_count) - 1;
    for (int i = 0; i < list->count; i++)
        control.of |= 1U << read_coordinate(reader, list->items[i]);
    read_bounds(reader, options, &control.min, &control.max);
    if (node_value(options, "levels"))
        read_levels(reader, node_value(options, "levels"), &control);
    return control;
}

void read_fields(Reader *reader) {
    Problem *problem = reader->problem;
    Names states = names_of(reader, NAME_STATE), controls = names_of(reader, NAME_CONTROL);
    reader->reading = NAME_CONTROL;
    if (!states.count)
        problem_fail(problem, node_value(reader->root, "states")->origin,
                     "there is no state; name one, like `states: [y]`");
    problem->state_count = states.count;
    problem->control_count = controls.count;
    size_t count = 2 * (size_t)states.count + (size_t)controls.count;
    problem->field_names = NEW(reader->arena, const char *, count);
    problem->coordinates_of = NEW(reader->arena, uint32_t, count);
    problem->exact = NEW(reader->arena, const Expr *, count);
    problem->controls = NEW(reader->arena, Control, (size_t)controls.count);
    for (int s = 0; s < states.count; s++) {
        int adjoint = problem_adjoint_field(problem, s);
        problem->field_names[s] = states.items[s].origin.text;
        problem->field_names[adjoint] = text_format(reader->arena, "%s_adj", problem->field_names[s]);
        problem->coordinates_of[s] = problem->coordinates_of[adjoint] = (1U << problem->coordinate_count) - 1;
    }
    for (int c = 0; c < controls.count; c++) {
        problem->controls[c] = read_control(reader, &controls.items[c]);
        problem->field_names[problem_control_field(problem, c)] = problem->controls[c].name;
        problem->coordinates_of[problem_control_field(problem, c)] = problem->controls[c].of;
    }
    problem->field_count = states.count + controls.count;
    for (int f = 0; f < problem->field_count; f++)
        bind_name(reader, problem->field_names[f], expr_field(reader->pool, f, (Orders){0}));
}

static Unknown read_unknown(Reader *reader, const Name *name) {
    static const char *const keys[] = {"guess", "min", "max"};
    const Node *options = as_map(reader, name->value, "k: {guess: 200, min: 0}");
    check_keys(reader, options, "key", keys, LENGTH(keys));
    Unknown unknown = {.name = name->origin.text, .origin = name->origin};
    read_bounds(reader, options, &unknown.min, &unknown.max);
    const Node *guess = require_value(reader, name->value, "guess", "1");
    unknown.guess = read_number(reader, guess);
    if (unknown.guess < unknown.min || unknown.guess > unknown.max)
        problem_fail(reader->problem, guess->origin, "the guess %g lies outside the bounds of `%s`, %g to %g",
                     unknown.guess, unknown.name, unknown.min, unknown.max);
    return unknown;
}

void read_unknowns(Reader *reader) {
    Problem *problem = reader->problem;
    Names names = names_of(reader, NAME_UNKNOWN);
    for (int i = 0; i < names.count; i++) {
        PUSH(reader->arena, problem->unknowns, problem->unknown_count, read_unknown(reader, &names.items[i]));
        bind_name(reader, problem->unknowns[i].name, expr_scalar(reader->pool, i));
    }
}
