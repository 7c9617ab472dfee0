// Expr to text that formula_parse reads back.
#pragma once

#include "formula/parse.h"

// Leaves, and whole definitions where they can be recognised, take their names from `scope`.
const char *formula_print(Arena *arena, const Scope *scope, const Expr *e);
