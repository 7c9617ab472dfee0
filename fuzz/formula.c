// The formula parser, and the printer and calculus on whatever it accepts.
#include "formula/calculus.h"
#include "formula/print.h"
#include "fuzzing.h"

static void read_input(const FuzzInput *input) {
    ExprPool *pool = pool_create(input->arena);
    Binding bindings[] = {{"t", expr_input(pool, 0)},
                          {"r", expr_input(pool, 1)},
                          {"x", expr_input(pool, 2)},
                          {"a", expr_constant(pool, "a", 0.5)},
                          {"k", expr_scalar(pool, 0)},
                          {"y", expr_field(pool, 0, (Orders){0})},
                          {"T", expr_field(pool, 1, (Orders){0})},
                          {"u", expr_field(pool, 2, (Orders){0})}};
    Scope scope = {.binding_count = LENGTH(bindings),
                   .bindings = bindings,
                   .coordinate_count = 3,
                   .coordinate_names = {"t", "r", "x"},
                   .time = 0,
                   .radius = 1,
                   .geometry = GEOMETRY_CYLINDRICAL,
                   .normal_axis = 2,
                   .normal_sign = -1};
    Text text = {.arena = input->arena};
    text_append(&text, input->bytes, input->size);
    Parsed parsed = formula_parse(pool, &scope, text.data);
    if (!parsed.left == !parsed.fault || parsed.fault_offset > input->size)
        abort();
    if (!parsed.left)
        return;
    formula_print(input->arena, &scope, parsed.left);
    expr_simplify(pool, expr_partial(pool, parsed.left, bindings[0].meaning));
}
