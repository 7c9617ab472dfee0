// A cell of a table as a number, whatever the conventions that it was saved with.
#pragma once

typedef enum {
    CELL_EMPTY, // also NaN, NA and the like
    CELL_TEXT,
    CELL_NUMBER,
    CELL_AMBIGUOUS, // 1.234 or 1,234: `value` reads the mark as a decimal one
} CellKind;

enum { MARK_POINT = 1, MARK_COMMA = 2 };

typedef struct {
    CellKind kind;
    double value;
    double whole;            // an ambiguous cell, with its mark read as grouping thousands
    unsigned decimal, group; // the MARK_* that it uses for each purpose
} CellNumber;

// `text` has no spaces around it.
CellNumber cell_number(const char *text);
