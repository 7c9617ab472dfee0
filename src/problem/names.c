// Every name that the file declares, checked against the others before any formula is read.
#include <string.h>

#include "problem/reader.h"

static const struct {
    const char *key, *word, *example;
    int most;
} sections[] = {
    [NAME_CONSTANT] = {"constants", "a constant", "constants: {a: 0.1}", MOST_NAMES},
    [NAME_COORDINATE] = {"domain", "a coordinate", "domain: {t: [0, 1], x: [0, 1]}", MAX_COORDINATES},
    [NAME_PARAMETER] = {"parameters", "a parameter", "parameters: {a: [0.1, 1]}", MOST_PARAMETERS},
    [NAME_STATE] = {"states", "a state", "states: [y, v]", MOST_FIELDS},
    [NAME_CONTROL] = {"controls", "a control", "controls: [u, w]", MOST_FIELDS},
    [NAME_UNKNOWN] = {"unknowns", "an unknown", "unknowns: {k: {guess: 1}}", MOST_FIELDS},
    [NAME_TABLE] = {"tables", "a table", "tables: {wanted: {file: plan.csv, of: t}}", MOST_TABLES},
    [NAME_DEFINITION] = {"define", "a definition", "define: {goal: sin(pi*x)}", MOST_NAMES},
};

const char *name_kind_word(NameKind kind) {
    return sections[kind].word;
}

const Name *find_name(const Reader *reader, const char *name, size_t length) {
    for (int i = 0; i < reader->name_count; i++) {
        const char *text = reader->names[i].origin.text;
        if (strncmp(text, name, length) == 0 && !text[length])
            return &reader->names[i];
    }
    return nullptr;
}

void bind_name(Reader *reader, const char *name, const Expr *meaning) {
    Scope *scope = &reader->problem->scope;
    scope->bindings[scope->binding_count++] = (Binding){name, meaning};
}

static void declare(Reader *reader, Name name) {
    const Problem *problem = reader->problem;
    const char *text = name.origin.text;
    if (name.index == sections[name.kind].most)
        problem_fail(problem, name.origin, "`%s` has more than the limit of %d names",
                     sections[name.kind].key, name.index);
    if (strlen(text) > MOST_NAME_BYTES)
        problem_fail(problem, name.origin, "this name is longer than the limit of %d bytes", MOST_NAME_BYTES);
    if (!name.value && strpbrk(text, ", "))
        problem_fail(problem, name.origin, "`%s` is not one name; write a list, like `%s`", text,
                     sections[name.kind].example);
    const char *fault = formula_name_fault(reader->arena, text);
    if (fault)
        problem_fail(problem, name.origin, "%s", fault);
    const Name *earlier = find_name(reader, text, strlen(text));
    if (earlier)
        problem_fail(problem, name.origin,
                     "`%s` is declared twice: on line %d it is %s. Rename or remove one", text,
                     earlier->origin.line, name_kind_word(earlier->kind));
    PUSH(reader->arena, reader->names, reader->name_count, name);
}

static void declare_section(Reader *reader, NameKind kind) {
    const Node *section = node_value(reader->root, sections[kind].key);
    if (!section)
        return;
    bool has_options = section->kind == NODE_MAP ||
                       (section->kind == NODE_LIST && section->count && section->items[0]->kind == NODE_MAP);
    if (kind == NAME_STATE && has_options)
        problem_fail(reader->problem, section->origin,
                     "states take no options: states of fewer coordinates (a PDE coupled to an ODE) are not "
                     "supported yet. Write `%s`",
                     sections[kind].example);
    bool is_list = kind == NAME_STATE || (kind == NAME_CONTROL && !has_options);
    const char *example =
        kind == NAME_CONTROL && has_options ? "controls: {u: {of: [t], min: 0}}" : sections[kind].example;
    section = (is_list ? as_list : as_map)(reader, section, example);
    for (int i = 0; i < section->count; i++)
        declare(reader, (Name){.kind = kind,
                               .index = i,
                               .origin = (is_list ? section->items : section->keys)[i]->origin,
                               .value = is_list ? nullptr : section->items[i]});
}

// Whether the text is a run of coordinates' names, as in `y_xx`.
static bool spells_coordinates(const Reader *reader, const char *text) {
    size_t length = strlen(text);
    bool reached[MOST_NAME_BYTES + 1] = {true};
    for (size_t at = 0; at < length; at++)
        for (const Name *name = reader->names; reached[at] && name < reader->names + reader->name_count;
             name++) {
            size_t step = name->kind == NAME_COORDINATE ? strlen(name->origin.text) : 0;
            if (step && strncmp(text + at, name->origin.text, step) == 0)
                reached[at + step] = true;
        }
    return length && reached[length];
}

static void check_spelling(const Reader *reader, const Name *name) {
    const char *text = name->origin.text;
    if (name->kind == NAME_COORDINATE && strcmp(text, "n") == 0)
        problem_fail(reader->problem, name->origin,
                     "a coordinate cannot be `n`, as `y_n` is a normal derivative; rename it");
    for (const char *mark = strchr(text, '_'); mark; mark = strchr(mark + 1, '_')) {
        const Name *field = find_name(reader, text, (size_t)(mark - text));
        if (!field || (field->kind != NAME_STATE && field->kind != NAME_CONTROL))
            continue;
        if (strcmp(mark, "_n") == 0 || spells_coordinates(reader, mark + 1))
            problem_fail(reader->problem, name->origin,
                         "`%s` spells a derivative of `%s`; choose another name", text, field->origin.text);
        if (field->kind == NAME_STATE && strcmp(mark, "_adj") == 0)
            problem_fail(reader->problem, name->origin, "`%s` names the adjoint of `%s`; choose another name",
                         text, field->origin.text);
    }
}

void declare_names(Reader *reader) {
    for (int kind = 0; kind < LENGTH(sections); kind++)
        declare_section(reader, (NameKind)kind);
    for (int i = 0; i < reader->name_count; i++)
        check_spelling(reader, &reader->names[i]);
    reader->problem->scope.bindings = NEW(reader->arena, Binding, (size_t)reader->name_count + MOST_FIELDS);
}
