// Numbers from a table as people save it: the reader finds the separator, the header and the decimal mark.
// Whatever is ambiguous fails with ERROR_INPUT, as `file:line: the cause and the fix`.
#pragma once

#include "base/arena.h"

// A heading may carry a unit (`T [K]`) and differ in letter case. To keep a heading `T` from being read as
// `t`, ask for `T` too, as optional. Columns that are not asked for may hold anything.
typedef struct {
    const char *name;
    bool required; // the header must have it; its cells may still be empty
} CsvColumn;

typedef struct CsvReader CsvReader;

// Both read as far as the header. The reader keeps its arguments, and is closed with `arena`. A file, which
// may be a pipe, is read in constant memory.
CsvReader *csv_open_file(Arena *arena, const char *path, const CsvColumn *columns, int column_count);
CsvReader *csv_open_bytes(Arena *arena, const char *name, const char *bytes, size_t size,
                          const CsvColumn *columns, int column_count);

// Fills values[column] from the next row that is not blank: finite, or NaN for an empty cell or an absent
// column. Returns false at the end.
bool csv_next(CsvReader *reader, double *values);

// Fails about the line where the last row, or before any the header, starts.
[[noreturn]] void csv_fail(const CsvReader *reader, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

enum { CSV_MOST_ROWS = 2000000 };

typedef struct {
    int row_count;
    double *values; // [row][column]
    long *lines;    // [row]
} CsvTable;

// All the rows that are left, up to CSV_MOST_ROWS.
CsvTable csv_read_all(Arena *arena, CsvReader *reader);
