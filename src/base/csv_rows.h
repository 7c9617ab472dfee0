// Bytes to rows of text cells, with libcsv.
#pragma once

#include "base/arena.h"

enum { CSV_MOST_ROW_BYTES = 1 << 20 };

typedef struct CsvRows CsvRows;

// Gives the next piece of the input, which need last only until the next call; an empty one at the end.
typedef size_t CsvFeed(void *context, const char **piece);

typedef struct {
    int count;
    const char *const *cells; // trimmed; they last until the next row
    long line;
} CsvRow;

// A space as the separator stands for any run of spaces.
CsvRows *csv_rows_create(Arena *arena, const char *name, char separator, CsvFeed *feed, void *context);

// The next row that is not blank, or false at the end.
bool csv_rows_next(CsvRows *rows, CsvRow *row);

// After the end: the line of a quote that was never closed, or 0.
long csv_rows_open_quote(const CsvRows *rows);
