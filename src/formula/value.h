// The value of one operation. Those of tables and whole formulas are declared in expr.h.
#pragma once

#include "formula/expr.h"

// `kind` takes one or two arguments, and is neither EXPR_TABLE nor EXPR_DIFF. With one, `b` is unused.
double operation_value(ExprKind kind, double a, double b);
