#include "base/csv.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/csv_layout.h"
#include "base/csv_number.h"
#include "base/error.h"

// The layout is read from the first window of the file.
enum { WINDOW_BYTES = 1 << 18 };

struct CsvReader {
    const char *name;
    const CsvColumn *columns;
    int column_count;
    FILE *file; // or null
    char *window;
    const char *unread;
    size_t unread_size;
    CsvLayout layout;
    CsvRows *rows;
    long line;
    bool past_units;
    double *last_wholes; // [column]: its latest number, while all have been whole; NaN after that
};

void csv_fail(const CsvReader *reader, const char *format, ...) {
    char cause[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fail(ERROR_INPUT, "%s:%ld: %s", reader->name, reader->line, cause);
}

static void fill_window(CsvReader *reader) {
    reader->unread = reader->window;
    reader->unread_size = fread(reader->window, 1, WINDOW_BYTES, reader->file);
    if (ferror(reader->file))
        fail(ERROR_INPUT, "cannot read %s: %s", reader->name, strerror(errno));
}

static size_t feed(void *context, const char **piece) {
    CsvReader *reader = context;
    if (!reader->unread_size && reader->file)
        fill_window(reader);
    size_t size = reader->unread_size;
    *piece = reader->unread;
    reader->unread_size = 0;
    return size;
}

static CsvReader *start_reading(Arena *arena, CsvReader *reader) {
    size_t mark = strlen("\ufeff");
    if (reader->unread_size >= mark && memcmp(reader->unread, "\ufeff", mark) == 0) {
        reader->unread += mark;
        reader->unread_size -= mark;
    }
    size_t size = reader->unread_size;
    if (size >= WINDOW_BYTES - mark) // the last line may be cut short
        for (size = WINDOW_BYTES - mark; size > 1 && !strchr("\r\n", reader->unread[size - 1]);)
            size--;
    reader->layout =
        csv_find_layout(arena, reader->name, reader->unread, size, reader->columns, reader->column_count);
    reader->line = reader->layout.header_line;
    reader->last_wholes = NEW(arena, double, reader->column_count);
    reader->rows = csv_rows_create(arena, reader->name, reader->layout.separator, feed, reader);
    return reader;
}

static void close_table(void *file) {
    fclose(file);
}

CsvReader *csv_open_file(Arena *arena, const char *path, const CsvColumn *columns, int column_count) {
    CsvReader *reader = NEW(arena, CsvReader, 1);
    *reader = (CsvReader){.name = path, .columns = columns, .column_count = column_count};
    reader->window = NEW(arena, char, WINDOW_BYTES);
    reader->file = fopen(path, "rb");
    if (!reader->file)
        fail(ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
    arena_defer(arena, close_table, reader->file);
    fill_window(reader);
    return start_reading(arena, reader);
}

CsvReader *csv_open_bytes(Arena *arena, const char *name, const char *bytes, size_t size,
                          const CsvColumn *columns, int column_count) {
    CsvReader *reader = NEW(arena, CsvReader, 1);
    *reader = (CsvReader){
        .name = name, .columns = columns, .column_count = column_count, .unread = bytes, .unread_size = size};
    return start_reading(arena, reader);
}

// The decimal mark that goes with the separator, if one does.
static unsigned customary_mark(const CsvLayout *layout) {
    if (layout->width == 1 || layout->separator == ',' || layout->separator == ' ')
        return MARK_POINT;
    return layout->separator == ';' ? MARK_COMMA : 0;
}

// 1.234 is settled by the table's other numbers, else by its separator. But after 960 and 990 in its own
// column, 1,020 looks like a thousand whatever the other columns do.
static double settle(const CsvReader *reader, CellNumber cell, const char *text, int column) {
    const CsvLayout *layout = &reader->layout;
    bool is_decimal = layout->decimals & cell.decimal, is_group = layout->groups & cell.decimal;
    double last = reader->last_wholes[column];
    bool counts_on = fabs(cell.whole - last) < 0.5 * fabs(last);
    if (is_group && !is_decimal)
        return cell.whole;
    if (is_decimal && !is_group && !counts_on)
        return cell.value;
    if (!counts_on && !layout->decimals && !layout->groups && customary_mark(layout) == cell.decimal)
        return cell.value;
    csv_fail(reader,
             "`%s` in column `%s` is ambiguous: the %s may mark decimals or thousands. Write `%s0` for the "
             "one or `%.0f` for the other",
             text, reader->columns[column].name, cell.decimal == MARK_POINT ? "point" : "comma", text,
             cell.whole);
}

static double read_cell(CsvReader *reader, const CsvRow *row, int column) {
    const char *text = csv_cell(&reader->layout, row, column);
    CellNumber cell = cell_number(text);
    if (cell.kind == CELL_TEXT)
        csv_fail(reader,
                 "`%.60s` in column `%s` is not a finite number; write a plain one or leave the cell empty",
                 text, reader->columns[column].name);
    if (cell.kind == CELL_AMBIGUOUS) {
        cell.value = settle(reader, cell, text, column);
    } else {
        reader->layout.decimals |= cell.decimal;
        reader->layout.groups |= cell.group;
    }
    if (cell.kind != CELL_EMPTY && !isnan(reader->last_wholes[column]))
        reader->last_wholes[column] = cell.decimal ? NAN : cell.value;
    return cell.value;
}

// Logs that were joined repeat their header.
static bool repeats_header(const CsvLayout *layout, const CsvRow *row) {
    for (int cell = 0; cell < layout->width; cell++)
        if (strcmp(cell < row->count ? row->cells[cell] : "", layout->headings[cell]) != 0)
            return false;
    return true;
}

// Loggers put a row of units under the header: words, and no cell that starts like a number.
static bool holds_units(const CsvReader *reader, const CsvRow *row) {
    bool has_words = false;
    for (int column = 0; column < reader->column_count; column++) {
        const char *text = csv_cell(&reader->layout, row, column);
        CellKind kind = cell_number(text).kind;
        if (kind > CELL_TEXT ||
            (strspn(text + strspn(text, "+-.,"), "0123456789") && strncmp(text, "1/", 2) != 0))
            return false;
        has_words |= kind == CELL_TEXT || strcmp(text, "-") == 0;
    }
    return has_words;
}

static void check_width(const CsvReader *reader, const CsvRow *row) {
    const CsvLayout *layout = &reader->layout;
    int count = row->count;
    while (count > layout->width && !*row->cells[count - 1])
        count--;
    if (count > layout->width || (count < layout->width && layout->separator == ' '))
        csv_fail(reader, "this row has %d cells and the header on line %ld has %d%s", count,
                 layout->header_line, layout->width,
                 layout->separator == ',' ? "; with decimal commas, separate the cells by semicolons" : "");
}

bool csv_next(CsvReader *reader, double *values) {
    for (CsvRow row; csv_rows_next(reader->rows, &row);) {
        if (row.line <= reader->layout.header_line || csv_row_is_comment(&reader->layout, &row))
            continue;
        if (repeats_header(&reader->layout, &row)) {
            reader->past_units = false;
            continue;
        }
        bool is_units = !reader->past_units && holds_units(reader, &row);
        reader->past_units = true;
        if (is_units)
            continue;
        reader->line = row.line;
        check_width(reader, &row);
        for (int column = 0; column < reader->column_count; column++)
            values[column] = read_cell(reader, &row, column);
        return true;
    }
    if (csv_rows_open_quote(reader->rows)) {
        reader->line = csv_rows_open_quote(reader->rows);
        csv_fail(reader, "a quote opens in this row and never closes");
    }
    return false;
}

CsvTable csv_read_all(Arena *arena, CsvReader *reader) {
    CsvTable table = {0};
    size_t width = (size_t)reader->column_count;
    for (double *row = NEW(arena, double, width); csv_next(reader, row);) {
        size_t count = (size_t)table.row_count;
        if (count == CSV_MOST_ROWS)
            csv_fail(reader, "the table has more than the limit of %d rows; thin it out", CSV_MOST_ROWS);
        table.values = arena_grow(arena, table.values, count, width * sizeof *row);
        memcpy(table.values + count * width, row, width * sizeof *row);
        PUSH(arena, table.lines, table.row_count, reader->line);
    }
    return table;
}
