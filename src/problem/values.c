// Values of the shape that a key calls for.
#include <math.h>
#include <string.h>

#include "problem/reader.h"

const Node *node_value(const Node *map, const char *key) {
    for (int i = 0; map && map->kind == NODE_MAP && i < map->count; i++)
        if (strcmp(map->keys[i]->origin.text, key) == 0)
            return map->items[i];
    return nullptr;
}

const Node *require_value(const Reader *reader, const Node *map, const char *key, const char *example) {
    const Node *value = node_value(map, key);
    if (!value)
        problem_fail(reader->problem, map->origin, "`%s` is missing; add it, as in `%s: %s`", key, key,
                     example);
    return value;
}

[[noreturn]] static void refuse_shape(const Reader *reader, const Node *node, const char *wanted,
                                      const char *example) {
    static const char *const shapes[] = {"a single value", "a list", "a mapping"};
    const char *colon = strchr(node->origin.text, ':');
    problem_fail(reader->problem, node->origin, "expected %s here, not %s; write it like `%s`%s", wanted,
                 shapes[node->kind], example,
                 colon                     ? ", with a space after each colon"
                 : node->kind == NODE_LIST ? ", with no list marks"
                                           : "");
}

const Node *as_map(const Reader *reader, const Node *node, const char *example) {
    static const Node empty = {.kind = NODE_MAP, .origin = {1, 1, ""}};
    if (!node || (node->kind == NODE_LIST && !node->count))
        return &empty;
    if (node->kind != NODE_MAP)
        refuse_shape(reader, node, "`key: value` entries", example);
    return node;
}

const Node *as_list(const Reader *reader, const Node *node, const char *example) {
    static const Node empty = {.kind = NODE_LIST, .origin = {1, 1, ""}};
    if (!node)
        return &empty;
    if (node->kind == NODE_MAP)
        refuse_shape(reader, node, "a list", example);
    if (node->kind == NODE_TEXT) {
        Node list = {.kind = NODE_LIST, .origin = node->origin, .count = 1};
        list.items = COPY(reader->arena, const Node *, &node, 1);
        return COPY(reader->arena, Node, &list, 1);
    }
    for (int i = 0; i < node->count; i++)
        if (node->items[i]->kind == NODE_LIST)
            problem_fail(reader->problem, node->items[i]->origin,
                         "a list inside a list; write it like `%s`, with no space after a leading minus sign",
                         example);
        else if (node->items[i]->kind == NODE_MAP)
            refuse_shape(reader, node->items[i], "a single value", example);
    return node;
}

const char *as_text(const Reader *reader, const Node *node, const char *example) {
    if (node->kind != NODE_TEXT)
        refuse_shape(reader, node, "a single value", example);
    return node->origin.text;
}

int choose_word(const Reader *reader, const Node *node, const char *what, const char *const *words,
                int count) {
    const char *word = as_text(reader, node, count ? words[0] : what);
    Text choices = {.arena = reader->arena};
    for (int i = 0; i < count; i++)
        if (strcmp(word, words[i]) == 0)
            return i;
    const char *nearest = nearest_word(word, words, count);
    if (nearest)
        problem_fail(reader->problem, node->origin, "unknown %s `%.80s`; did you mean `%s`?", what, word,
                     nearest);
    for (int i = 0; i < count; i++)
        text_add(&choices, "%s%s", i ? ", " : "", words[i]);
    problem_fail(reader->problem, node->origin, "unknown %s `%.80s`; choose from: %s", what, word,
                 text_string(&choices));
}

void check_keys(const Reader *reader, const Node *map, const char *what, const char *const *keys, int count) {
    const Node **seen = NEW(reader->arena, const Node *, (size_t)count);
    for (int i = 0; i < map->count; i++) {
        int key = choose_word(reader, map->keys[i], what, keys, count);
        if (seen[key])
            problem_fail(reader->problem, map->keys[i]->origin,
                         "`%s` is already given on line %d; join the two", keys[key], seen[key]->origin.line);
        seen[key] = map->keys[i];
    }
}

double read_number(Reader *reader, const Node *node) {
    as_text(reader, node, "0.5");
    const Expr *e = read_formula(reader, node, nullptr);
    if (e->uses)
        problem_fail(reader->problem, node->origin,
                     "`%.80s` varies; only a number or a formula of constants can stand here",
                     node->origin.text);
    double value = expr_value(e, nullptr, nullptr);
    if (!isfinite(value))
        problem_fail(reader->problem, node->origin, "`%.80s` is not a finite number", node->origin.text);
    return value;
}

int read_count(Reader *reader, const Node *node, int least, int most) {
    double value = read_number(reader, node);
    if (value != floor(value) || value < least || value > most)
        problem_fail(reader->problem, node->origin, "this must be a whole number from %d to %d, not %g",
                     least, most, value);
    return (int)value;
}

void read_range(Reader *reader, const Node *node, bool may_be_point, double *low, double *high) {
    if (node->kind != NODE_LIST || node->count != 2)
        problem_fail(reader->problem, node->origin, "a range is two numbers in brackets, like `[0, 1.5]`%s",
                     node->count > 2 ? "; write decimals with a point, and thousands with no mark" : "");
    *low = read_number(reader, node->items[0]);
    *high = read_number(reader, node->items[1]);
    if (*low > *high || (*low == *high && !may_be_point))
        problem_fail(reader->problem, node->origin, "the range from %g to %g is empty; write [low, high]",
                     *low, *high);
    if (!isfinite(*high - *low))
        problem_fail(reader->problem, node->origin, "the range from %g to %g is too wide to compute with",
                     *low, *high);
}

void warn_of_tight_comma(const Reader *reader, const Node *list) {
    int tight = 0;
    bool has_spaced = false;
    for (int i = 1; i < list->count; i++) {
        Origin before = list->items[i - 1]->origin, after = list->items[i]->origin;
        if (after.line != before.line || after.column != before.column + (int)strlen(before.text) + 1)
            has_spaced = true;
        else if (!strchr(before.text, '.') && strspn(after.text, "0123456789"))
            tight = i;
    }
    if (tight && has_spaced)
        problem_warn(
            reader->problem, list->items[tight - 1]->origin,
            "`%.80s,%.80s` is read as two numbers. Write decimals with a point, and thousands with no mark",
            list->items[tight - 1]->origin.text, list->items[tight]->origin.text);
}

int read_coordinate(const Reader *reader, const Node *node) {
    const Scope *scope = &reader->problem->scope;
    return choose_word(reader, node, "coordinate", scope->coordinate_names, scope->coordinate_count);
}
