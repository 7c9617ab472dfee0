// The CSV reader gives finite numbers or NaN, on lines that increase.
#include <math.h>

#include "base/csv.h"
#include "fuzzing.h"

static void read_input(const FuzzInput *input) {
    static const CsvColumn columns[] = {{"t", true}, {"x", false}, {"T", false}};
    CsvReader *reader =
        csv_open_bytes(input->arena, "fuzz.csv", input->bytes, input->size, columns, LENGTH(columns));
    CsvTable table = csv_read_all(input->arena, reader);
    for (int row = 0; row < table.row_count; row++)
        if (isinf(table.values[row * LENGTH(columns)]) || (row && table.lines[row] <= table.lines[row - 1]))
            abort();
}
