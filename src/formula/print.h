// Expr to text that formula_parse reads back.
#pragma once

#include "formula/parse.h"

// Leaves, and whole definitions where they can be recognised, take their names from `scope`. Numbers have
// 15 digits. A formula of many pages is cut short with `...`.
const char *formula_print(Arena *arena, const Scope *scope, const Expr *e);
