#include "base/csv_rows.h"

#include <csv.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

struct CsvRows {
    struct csv_parser parser;
    const char *name;
    char separator;
    CsvFeed *feed;
    void *context;
    const char *piece;
    size_t piece_size;
    bool ended, after_return;
    long line; // of the next byte

    // The row in hand
    Text text; // its cells, each ending in NUL
    const char **cells;
    int count, capacity;
    size_t bytes;
    long first_line;
    bool complete, blank;
};

static size_t space_length(const char *text, size_t length, bool at_end) {
    if (length >= 2 && memcmp(at_end ? text + length - 2 : text, "\u00a0", 2) == 0)
        return 2;
    return length && (unsigned char)text[at_end ? length - 1 : 0] <= ' ';
}

static void take_cell(void *bytes, size_t length, void *context) {
    CsvRows *rows = context;
    const char *text = bytes;
    for (size_t space; (space = space_length(text, length, false)); length -= space)
        text += space;
    for (size_t space; (space = space_length(text, length, true));)
        length -= space;
    if (!length && rows->separator == ' ')
        return;
    text_append(&rows->text, text, length);
    text_append(&rows->text, "", 1);
    rows->count++;
    rows->blank &= !length;
}

static void end_row(int, void *context) {
    ((CsvRows *)context)->complete = true;
}

static void free_parser(void *parser) {
    csv_free(parser);
}

CsvRows *csv_rows_create(Arena *arena, const char *name, char separator, CsvFeed *feed, void *context) {
    CsvRows *rows = NEW(arena, CsvRows, 1);
    *rows = (CsvRows){.name = name,
                      .separator = separator,
                      .feed = feed,
                      .context = context,
                      .line = 1,
                      .text.arena = arena};
    csv_init(&rows->parser, CSV_REPALL_NL);
    arena_defer(arena, free_parser, &rows->parser);
    csv_set_delim(&rows->parser, (unsigned char)separator);
    csv_set_blk_size(&rows->parser, 1 << 14);
    return rows;
}

// Parses up to the next line break, so that each row's line is known.
static void parse_line(CsvRows *rows) {
    const char *piece = rows->piece;
    size_t length = 0;
    while (length < rows->piece_size && (piece[length] > '\r' || !strchr("\r\n", piece[length])))
        length++;
    if (length < rows->piece_size) {
        if (!piece[length])
            fail(ERROR_INPUT, "%s:%ld: this is not UTF-8 text; save the table as CSV UTF-8", rows->name,
                 rows->line);
        rows->line += !(rows->after_return && piece[0] == '\n');
        length++;
    }
    rows->after_return = piece[length - 1] == '\r';
    rows->bytes += length;
    if (rows->bytes > CSV_MOST_ROW_BYTES)
        fail(ERROR_INPUT, "%s:%ld: this row is longer than the limit of %d MB; is a quote left open?",
             rows->name, rows->first_line, CSV_MOST_ROW_BYTES >> 20);
    if (csv_parse(&rows->parser, piece, length, take_cell, end_row, rows) != length)
        fail(ERROR_MACHINE, "%s: %s", rows->name, csv_strerror(csv_error(&rows->parser)));
    rows->piece += length;
    rows->piece_size -= length;
}

static bool parse_row(CsvRows *rows) {
    rows->text.length = rows->bytes = 0;
    rows->count = 0;
    rows->first_line = rows->line;
    rows->complete = false;
    rows->blank = true;
    while (!rows->complete) {
        if (!rows->piece_size) {
            if (rows->ended)
                return false;
            rows->piece_size = rows->feed(rows->context, &rows->piece);
        }
        if (!rows->piece_size) { // the last line may lack its break
            rows->ended = true;
            rows->piece = "\n";
            rows->piece_size = 1;
        }
        parse_line(rows);
    }
    return true;
}

bool csv_rows_next(CsvRows *rows, CsvRow *row) {
    do {
        if (!parse_row(rows))
            return false;
    } while (rows->blank);
    if (rows->count > rows->capacity) {
        rows->capacity = 2 * rows->count;
        rows->cells = NEW(rows->text.arena, const char *, (size_t)rows->capacity);
    }
    const char *cell = rows->text.data;
    for (int i = 0; i < rows->count; i++, cell += strlen(cell) + 1)
        rows->cells[i] = cell;
    *row = (CsvRow){rows->count, rows->cells, rows->first_line};
    return true;
}

long csv_rows_open_quote(const CsvRows *rows) {
    return rows->bytes ? rows->first_line : 0;
}
