// Models as C99 that needs only <math.h>: no heap, and no globals that change.
#pragma once

#include "base/text.h"
#include "model/model.h"

// The text of one .c file, in which `real` is float or double and MATH(sin) is sinf or sin.
typedef struct {
    Text text;
    bool single;
    bool has_layers, has_interpolation; // the shared routines are written once, when first needed
} CWriter;

// Starts with `opening`, then includes "NAME.h" and <math.h>.
CWriter c_writer_create(Arena *arena, const char *opening, const char *name, bool single);

// A literal of type `real`.
const char *c_literal(const CWriter *writer, double value);
// static const real NAME[] = {...};
void c_write_array(CWriter *writer, const char *name, const double *values, size_t count);
// static void NAME(const real *inputs, real *outputs), for formulas of the model's inputs, scalars and
// fields, such as its outputs. Fields may be differentiated twice.
void c_write_model(CWriter *writer, const char *name, const Model *model, const Expr *const *formulas,
                   int count);

// Any text, made safe inside /* */.
const char *c_comment(Arena *arena, const char *text);
