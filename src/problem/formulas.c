// Formulas of the file: their faults, their growth, and the definitions that abbreviate them.
#include <ctype.h>
#include <string.h>

#include "formula/calculus.h"
#include "formula/print.h"
#include "problem/reader.h"

// Counts shared parts each time, but stops soon after the limit.
static int count_operations(const Expr *e, int count) {
    for (int i = 0; count <= MOST_FORMULA_SIZE && i < LENGTH(e->args) && e->args[i]; i++)
        count = count_operations(e->args[i], count + 1);
    return count;
}

void charge_size(Reader *reader, Origin origin, const Expr *e, int times) {
    int size = count_operations(e, 1);
    reader->total_size += size * times;
    if (size > MOST_FORMULA_SIZE)
        problem_fail(reader->problem, origin,
                     "with its definitions and derivatives written out, this formula passes the limit of %d "
                     "operations",
                     MOST_FORMULA_SIZE);
    if (reader->total_size > MOST_TOTAL_SIZE)
        problem_fail(reader->problem, origin,
                     "the formulas up to here together pass the limit of %d operations", MOST_TOTAL_SIZE);
}

static bool is_bound(const Scope *scope, const Name *name) {
    for (int i = 0; i < scope->binding_count; i++)
        if (scope->bindings[i].name == name->origin.text)
            return true;
    return false;
}

// Why a name that the file does declare cannot be used yet.
static const char *too_early(const Reader *reader, const Name *name) {
    if (name->needs_face)
        return "it holds a normal derivative, so it has a meaning only on a face";
    if (reader->reading == NAME_COORDINATE && name->kind == NAME_COORDINATE)
        return "a range cannot depend on one: domains other than boxes are not supported yet";
    if (reader->reading == NAME_COORDINATE && name->kind < NAME_TABLE)
        return "a range is made of constants: a free final time or size is not supported yet";
    if (name->kind == reader->reading && (name->kind == NAME_CONSTANT || name->kind == NAME_DEFINITION))
        return "only those above can be used here; move it up";
    return "only constants can be used here";
}

[[noreturn]] static void refuse_formula(const Reader *reader, Origin origin, const Parsed *parsed) {
    const Problem *problem = reader->problem;
    const char *word = origin.text + strnlen(origin.text, parsed->fault_offset);
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_' || (unsigned char)word[length] >= 0x80)
        length++;
    const Name *name = find_name(reader, word, length);
    Origin at = origin_within(&problem->source, origin, parsed->fault_offset);
    if (name && !is_bound(&problem->scope, name))
        problem_fail(problem, at, "`%s` is %s; %s", name->origin.text, name_kind_word(name->kind),
                     too_early(reader, name));
    problem_fail(problem, at, "%s", parsed->fault);
}

static Parsed parse_in(Reader *reader, const Scope *scope, Origin origin) {
    Parsed parsed = formula_parse(reader->pool, scope, origin.text);
    if (parsed.fault)
        refuse_formula(reader, origin, &parsed);
    charge_size(reader, origin, parsed.left, 1);
    if (parsed.comparison)
        charge_size(reader, origin, parsed.right, 1);
    return parsed;
}

static const Expr *formula_only(const Reader *reader, Origin origin, Parsed parsed) {
    if (parsed.comparison)
        problem_fail(
            reader->problem, origin_within(&reader->problem->source, origin, parsed.comparison_offset),
            "expected a formula here, not a relation; relations go under `equations` or `conditions`");
    return parsed.left;
}

// Gives `y_n` its meaning, and with it the definitions that hold one. Their bindings go past the scope's end.
static Scope scope_on_face(Reader *reader, int coordinate, int side) {
    Scope scope = reader->problem->scope;
    scope.normal_axis = coordinate;
    scope.normal_sign = side ? 1 : -1;
    for (const Name *name = reader->names; name < reader->names + reader->name_count; name++)
        if (name->needs_face) {
            const Expr *meaning = parse_in(reader, &scope, name->value->origin).left;
            scope.bindings[scope.binding_count++] = (Binding){name->origin.text, meaning};
        }
    return scope;
}

Parsed read_parsed(Reader *reader, Origin origin, const Place *place) {
    const Problem *problem = reader->problem;
    int faces = 0, normal = 0;
    for (int c = 0; place && c < problem->coordinate_count; c++)
        if (c != problem->time && !problem->inputs[c].periodic && place_side(problem, place, c) >= 0) {
            faces++;
            normal = c;
        }
    Scope scope =
        faces == 1 ? scope_on_face(reader, normal, place_side(problem, place, normal)) : problem->scope;
    return parse_in(reader, &scope, origin);
}

const Expr *read_formula(Reader *reader, const Node *node, const Place *place) {
    as_text(reader, node, "(y - 1)^2 + 0.1*u^2");
    return formula_only(reader, node->origin, read_parsed(reader, node->origin, place));
}

const Expr *read_known_formula(Reader *reader, const Node *node, uint32_t coordinates) {
    const Expr *e = read_formula(reader, node, nullptr);
    if (e->uses & (USES_FIELD | USES_SCALAR))
        problem_fail(reader->problem, node->origin,
                     "this must be known in advance, so it cannot use a state, a control or an unknown");
    e = expand_checked(reader, node->origin, e);
    uint32_t extra = coordinates_in(reader, e) & ~coordinates;
    if (extra)
        problem_fail(reader->problem, node->origin,
                     "this varies with `%s`, on which the control does not depend",
                     reader->problem->inputs[__builtin_ctz(extra)].name);
    check_finite(reader, node->origin, e, nullptr);
    return e;
}

static void read_definition(Reader *reader, Name *name) {
    const Problem *problem = reader->problem;
    Origin origin = name->value->origin;
    as_text(reader, name->value, "goal: sin(pi*x)");
    int space = problem->time == 0; // any space coordinate will do
    if (space < problem->coordinate_count &&
        formula_parse(reader->pool, &problem->scope, origin.text).fault) {
        Scope scope = scope_on_face(reader, space, 1);
        formula_only(reader, origin, parse_in(reader, &scope, origin));
        name->needs_face = true;
    } else
        bind_name(reader, name->origin.text, read_formula(reader, name->value, nullptr));
}

void read_definitions(Reader *reader) {
    reader->reading = NAME_DEFINITION;
    for (int i = 0; i < reader->name_count; i++)
        if (reader->names[i].kind == NAME_DEFINITION)
            read_definition(reader, &reader->names[i]);
}

// The text of a plain scalar with its line breaks, which YAML folds away.
static const char *with_line_breaks(const Reader *reader, const Node *node) {
    if (!node->plain || node->last_line == node->origin.line)
        return node->origin.text;
    const ProblemSource *source = &reader->problem->source;
    const char *start = origin_pointer(source, node->origin);
    const char *end = origin_pointer(source, origin_within(source, node->origin, strlen(node->origin.text)));
    return text_format(reader->arena, "%.*s", (int)(end - start), start);
}

// Outside parentheses; `<=` is one.
static int count_comparisons(const char *text) {
    int count = 0;
    for (int open = 0; *text; text++) {
        open += (*text == '(') - (*text == ')');
        count += !open && ((strchr("=<>", *text) && text[1] != '=') || strncmp(text, "≤", 3) == 0 ||
                           strncmp(text, "≥", 3) == 0);
    }
    return count;
}

void check_one_relation(const Reader *reader, const Node *node) {
    if (count_comparisons(node->origin.text) < 2)
        return;
    Text list = {.arena = reader->arena};
    int relations = 0, open = 0;
    const char *start = with_line_breaks(reader, node);
    for (const char *end = start; *start; end++) {
        open += (*end == '(') - (*end == ')');
        if (*end && (open || !strchr(",;\r\n", *end)))
            continue;
        start += strspn(start, " \t");
        const char *piece = text_format(reader->arena, "%.*s", (int)(end - start), start);
        bool is_relation = count_comparisons(piece) > 0;
        if (*piece)
            text_add(&list, "%s%s", !list.length ? "" : is_relation && relations ? ", " : " ", piece);
        relations += is_relation;
        start = end + (*end != '\0');
    }
    if (relations > 1)
        problem_fail(reader->problem, node->origin,
                     "these are %d relations, so they need list marks. Write `[%.400s]`", relations,
                     list.data);
}

const Expr *expand_checked(Reader *reader, Origin origin, const Expr *e) {
    const Problem *problem = reader->problem;
    const Expr *expanded = expr_expand_diffs(reader->pool, e, problem->coordinates_of);
    charge_size(reader, origin, expanded, 1);
    ExprList fields = nodes_of(reader, expanded, EXPR_FIELD);
    for (int i = 0; i < fields.count; i++) {
        const Expr *field = fields.items[i];
        int order = orders_total(field->orders);
        if (order && field->index >= problem->state_count)
            problem_fail(
                problem, origin,
                "derivatives of controls (`%s`) are not supported yet; make `%s` a state, and its rate "
                "the control",
                print_formula(reader, field), problem->field_names[field->index]);
        if (order > 2)
            problem_fail(
                problem, origin,
                "derivatives of third or fourth order and above (`%s`) are not supported yet; they go "
                "up to second order",
                print_formula(reader, field));
    }
    return expanded;
}

static const Expr *zero_derivative(void *context, const Expr *node) {
    return node->kind == EXPR_FIELD && orders_total(node->orders) ? expr_number(context, 0) : nullptr;
}

const Expr *without_derivatives(ExprPool *pool, const Expr *expanded) {
    return expr_rewrite(pool, expanded, zero_derivative, pool);
}

ExprList nodes_of(const Reader *reader, const Expr *e, ExprKind kind) {
    Arena *scratch = arena_create(reader->arena);
    ExprList list = expr_find(scratch, &e, 1, kind);
    list.items = COPY(reader->arena, const Expr *, list.items, (size_t)list.count);
    arena_free(scratch);
    return list;
}

bool holds_leaf(const Expr *e, ExprKind kind, int index) {
    for (int i = 0; i < LENGTH(e->args) && e->args[i]; i++)
        if (holds_leaf(e->args[i], kind, index))
            return true;
    return e->kind == kind && e->index == index;
}

uint32_t coordinates_in(const Reader *reader, const Expr *e) {
    uint32_t coordinates =
        e->kind == EXPR_INPUT && e->index < reader->problem->coordinate_count ? 1U << e->index : 0;
    for (int i = 0; i < LENGTH(e->args) && e->args[i]; i++)
        coordinates |= coordinates_in(reader, e->args[i]);
    return coordinates;
}

const char *print_formula(const Reader *reader, const Expr *e) {
    return formula_print(reader->arena, &reader->problem->scope, e);
}
