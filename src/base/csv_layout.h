// Finds a table's separator and header from the start of its file.
#pragma once

#include "base/csv.h"
#include "base/csv_rows.h"

enum { CSV_ABSENT = -1 };

typedef struct {
    char separator;
    long header_line;
    bool has_hash_labels;      // every row starts with a label like #1, so none is a comment
    int width;                 // cells in the header
    const char **headings;     // [width]
    int *cell_of;              // [column], or CSV_ABSENT
    unsigned decimals, groups; // the MARK_* that the wanted cells clearly use for each purpose
} CsvLayout;

// `start` holds whole lines.
CsvLayout csv_find_layout(Arena *arena, const char *name, const char *start, size_t size,
                          const CsvColumn *columns, int column_count);

bool csv_row_is_comment(const CsvLayout *layout, const CsvRow *row);
// "" where the row is short or the column absent.
const char *csv_cell(const CsvLayout *layout, const CsvRow *row, int column);
