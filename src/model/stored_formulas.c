#include "model/stored_formulas.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"

enum { MOST_DEPTH = 5000 }; // formulas are walked by recursion

static const char *const kind_names[] = {
    [EXPR_NUMBER] = "number", [EXPR_CONSTANT] = "number", [EXPR_INPUT] = "input", [EXPR_SCALAR] = "scalar",
    [EXPR_FIELD] = "field",   [EXPR_ADD] = "+",           [EXPR_SUB] = "-",       [EXPR_MUL] = "*",
    [EXPR_DIV] = "/",         [EXPR_POW] = "pow",         [EXPR_MIN] = "fmin",    [EXPR_MAX] = "fmax",
    [EXPR_LESS] = "<",        [EXPR_LESS_EQUAL] = "<=",   [EXPR_NEG] = "negate",  [EXPR_SIN] = "sin",
    [EXPR_COS] = "cos",       [EXPR_TAN] = "tan",         [EXPR_ASIN] = "asin",   [EXPR_ACOS] = "acos",
    [EXPR_ATAN] = "atan",     [EXPR_SINH] = "sinh",       [EXPR_COSH] = "cosh",   [EXPR_TANH] = "tanh",
    [EXPR_EXP] = "exp",       [EXPR_LOG] = "log",         [EXPR_SQRT] = "sqrt",   [EXPR_ABS] = "fabs",
    [EXPR_SIGN] = "sign",     [EXPR_ERF] = "erf",         [EXPR_ERFC] = "erfc",   [EXPR_TABLE] = "table",
    [EXPR_DIFF] = "diff",     [EXPR_IF] = "if",
};

const char *expr_kind_name(ExprKind kind) {
    return kind_names[kind];
}

static const char *table_key(const Safetensors *file, size_t table, const char *part) {
    return text_format(file->arena, "table.%zu.%s", table, part);
}

static json_t *store_table(Safetensors *file, json_t *tables, const Table *table) {
    size_t number = json_array_size(tables);
    json_array_append_new(
        tables, json_pack("{so sb}", "name", json_text(table->name ? table->name : ""), "hold", table->hold));
    safetensors_put_numbers(file, table_key(file, number, "at"), table->at, table->count, 0);
    safetensors_put_numbers(file, table_key(file, number, "values"), table->values, table->count, 0);
    return json_integer((json_int_t)number);
}

static json_t *store_node(Safetensors *file, json_t *tables, const Expr *node, const int *places) {
    json_t *entry = json_pack("[s]", kind_names[node->kind]);
    for (int a = 0; a < LENGTH(node->args) && node->args[a]; a++)
        json_array_append_new(entry, json_integer(places[node->args[a]->id]));
    if (node->kind == EXPR_NUMBER || node->kind == EXPR_CONSTANT) {
        char digits[NUMBER_ROOM]; // as text, since JSON has no infinity
        number_write(digits, node->value);
        json_array_append_new(entry, json_string(digits));
    } else if (node->kind == EXPR_TABLE) {
        json_array_append_new(entry, store_table(file, tables, node->table));
    } else if (!node->args[0]) {
        json_array_append_new(entry, json_integer(node->index));
        for (int c = 0; c < MAX_COORDINATES; c++)
            for (int k = 0; k < node->orders.along[c]; k++)
                json_array_append_new(entry, json_integer(c));
    }
    return entry;
}

const int *formulas_store(Safetensors *file, json_t *graph, const Expr *const *roots, int root_count) {
    ExprList nodes = expr_nodes(file->arena, roots, root_count);
    int last_id = 0;
    for (int i = 0; i < nodes.count; i++)
        last_id = nodes.items[i]->id > last_id ? nodes.items[i]->id : last_id;
    int *places = NEW(file->arena, int, last_id + 1);
    json_t *list = json_array(), *tables = json_array();
    json_object_set_new(graph, "formulas", list);
    json_object_set_new(graph, "tables", tables);
    for (int i = 0; i < nodes.count; i++) {
        places[nodes.items[i]->id] = i;
        json_array_append_new(list, store_node(file, tables, nodes.items[i], places));
    }
    return places;
}

typedef struct {
    const Safetensors *file;
    ExprPool *pool;
    int input_count, scalar_count, field_count, table_count;
    Table *tables;
    ExprList nodes;
    int *depths;
} Restorer;

static Table restore_table(const Safetensors *file, const json_t *entry, size_t number) {
    size_t count, value_count;
    const double *at = safetensors_get_numbers(file, table_key(file, number, "at"), &count);
    const double *values = safetensors_get_numbers(file, table_key(file, number, "values"), &value_count);
    safetensors_require(file, count && count == value_count && count <= INT_MAX, "a table");
    for (size_t i = 1; i < count; i++)
        safetensors_require(file, at[i - 1] <= at[i], "a table");
    return (Table){json_text_at(entry, "name"), (int)count, at, values,
                   json_is_true(json_object_get(entry, "hold"))};
}

static int index_at(const Restorer *from, const json_t *entry, size_t position, int count) {
    return safetensors_integer(from->file, json_array_get(entry, position), 0, count - 1, "a formula");
}

static const Expr *argument_at(Restorer *from, const json_t *entry, size_t position) {
    int place = index_at(from, entry, position, from->nodes.count), *depth = &from->depths[from->nodes.count];
    *depth = from->depths[place] >= *depth ? from->depths[place] + 1 : *depth;
    safetensors_require(from->file, *depth <= MOST_DEPTH, "a formula is nested too deeply");
    return from->nodes.items[place];
}

static const Expr *restore_field(const Restorer *from, const json_t *entry) {
    int coordinate_count = from->input_count < MAX_COORDINATES ? from->input_count : MAX_COORDINATES;
    Orders orders = {0};
    safetensors_require(from->file, json_array_size(entry) <= 4, "a derivative beyond the second");
    for (size_t k = 2; k < json_array_size(entry); k++)
        orders.along[index_at(from, entry, k, coordinate_count)]++;
    return expr_field(from->pool, index_at(from, entry, 1, from->field_count), orders);
}

static const Expr *restore_node(Restorer *from, const json_t *entry) {
    const char *name = json_string_value(json_array_get(entry, 0));
    int kind = 0;
    while (name && kind < LENGTH(kind_names) && strcmp(name, kind_names[kind]) != 0)
        kind++;
    safetensors_require(from->file, name && kind < LENGTH(kind_names) && kind != EXPR_DIFF, "a formula");
    if (kind == EXPR_NUMBER) {
        const char *digits = json_string_value(json_array_get(entry, 1));
        safetensors_require(from->file, digits, "a formula");
        return expr_number(from->pool, strtod(digits, nullptr));
    }
    if (kind == EXPR_INPUT)
        return expr_input(from->pool, index_at(from, entry, 1, from->input_count));
    if (kind == EXPR_SCALAR)
        return expr_scalar(from->pool, index_at(from, entry, 1, from->scalar_count));
    if (kind == EXPR_FIELD)
        return restore_field(from, entry);
    const Expr *first = argument_at(from, entry, 1);
    if (kind == EXPR_TABLE)
        return expr_table(from->pool, &from->tables[index_at(from, entry, 2, from->table_count)], first);
    if (kind >= EXPR_NEG && kind != EXPR_IF)
        return expr_unary(from->pool, kind, first);
    const Expr *second = argument_at(from, entry, 2);
    if (kind == EXPR_IF)
        return expr_if(from->pool, first, second, argument_at(from, entry, 3));
    return expr_binary(from->pool, kind, first, second);
}

ExprList formulas_restore(const Safetensors *file, const json_t *graph, ExprPool *pool, int input_count,
                          int scalar_count, int field_count) {
    const json_t *list = json_object_get(graph, "formulas"), *tables = json_object_get(graph, "tables");
    Restorer from = {file, pool, input_count, scalar_count, field_count, .table_count = 0};
    for (size_t t = 0; t < json_array_size(tables); t++)
        PUSH(file->arena, from.tables, from.table_count, restore_table(file, json_array_get(tables, t), t));
    from.depths = NEW(file->arena, int, json_array_size(list));
    from.nodes.items = NEW(file->arena, const Expr *, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++, from.nodes.count++)
        from.nodes.items[i] = restore_node(&from, json_array_get(list, i));
    return from.nodes;
}
