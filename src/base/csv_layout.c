#include "base/csv_layout.h"

#include <string.h>
#include <strings.h>

#include "base/csv_number.h"
#include "base/error.h"
#include "base/text.h"

enum { MOST_ROWS_ABOVE_HEADER = 1000, MOST_HEADINGS = 4096, HEADINGS_SHOWN = 12 };

typedef struct {
    Arena *arena;
    const char *name, *start;
    size_t size, unread;
    const CsvColumn *columns;
    int column_count;
} Search;

// A row that might be the header.
typedef struct {
    CsvLayout layout;
    int found;
    bool complete;     // it has every required column
    bool has_data;     // numbers stand under it
    const char *doubt; // why a heading is ambiguous, or null
} Candidate;

// From the closest to the loosest.
typedef enum { MATCH_EXACT, MATCH_WITH_UNIT, MATCH_OTHER_CASE, MATCH_KINDS } Match;

bool csv_row_is_comment(const CsvLayout *layout, const CsvRow *row) {
    const char *first = row->cells[0];
    if (first[0] != '#')
        return strncmp(first, "```", 3) == 0; // a fence, copied from Markdown
    // A spreadsheet's #N/A and #REF! are cells.
    bool is_error_value = !strchr(first, ' ') && strchr("!?", first[strlen(first) - 1]);
    return !layout->has_hash_labels && !is_error_value && cell_number(first).kind != CELL_EMPTY;
}

const char *csv_cell(const CsvLayout *layout, const CsvRow *row, int column) {
    int cell = layout->cell_of[column];
    return cell == CSV_ABSENT || cell >= row->count ? "" : row->cells[cell];
}

static size_t feed_start(void *context, const char **piece) {
    Search *search = context;
    size_t size = search->unread;
    search->unread = 0;
    *piece = search->start;
    return size;
}

static CsvRows *start_rows(Search *search, Arena *arena, char separator) {
    search->unread = search->size;
    return csv_rows_create(arena, search->name, separator, feed_start, search);
}

// `[K]`, `(K)` or ` / K`.
static bool is_unit(const char *text) {
    const char *start = text + strspn(text, " \r\n");
    if (strncmp(start, "\u00a0", 2) == 0)
        start += 2;
    const char *close = *start == '[' ? strchr(start, ']') : *start == '(' ? strrchr(start, ')') : nullptr;
    return close ? !close[1] : start > text && *start == '/';
}

static bool heading_matches(const char *heading, const char *name, Match match) {
    size_t length = strlen(name);
    heading += strspn(heading, "#% "); // numpy and MATLAB write the header as a comment
    if ((match == MATCH_OTHER_CASE ? strncasecmp : strncmp)(heading, name, length) != 0)
        return false;
    return !heading[length] || (match != MATCH_EXACT && is_unit(heading + length));
}

static bool names_a_column_exactly(const Search *search, const char *heading) {
    for (int column = 0; column < search->column_count; column++)
        if (heading_matches(heading, search->columns[column].name, MATCH_WITH_UNIT))
            return true;
    return false;
}

static void match_column(const Search *search, const CsvRow *row, int column, Match match,
                         Candidate *header) {
    const char *name = search->columns[column].name;
    int *cell_of = header->layout.cell_of;
    for (int cell = 0; cell < row->count; cell++) {
        const char *heading = row->cells[cell];
        if (!heading_matches(heading, name, match) ||
            (match == MATCH_OTHER_CASE && names_a_column_exactly(search, heading)))
            continue;
        if (cell_of[column] != CSV_ABSENT) {
            header->doubt = text_format(search->arena, "columns %d and %d could both be `%s`; rename one",
                                        cell_of[column] + 1, cell + 1, name);
            return;
        }
        for (int other = 0; other < search->column_count; other++)
            if (cell_of[other] == cell && strcmp(search->columns[other].name, name) != 0)
                header->doubt =
                    text_format(search->arena, "`%.60s` could be `%s` or `%s`; spell it as one of them",
                                heading, search->columns[other].name, name);
        cell_of[column] = cell;
    }
}

static Candidate try_as_header(const Search *search, const CsvRow *row, char separator) {
    Candidate header = {.layout = {.separator = separator, .header_line = row->line, .width = row->count},
                        .complete = true};
    int *cell_of = header.layout.cell_of = NEW(search->arena, int, (size_t)search->column_count);
    for (int column = 0; column < search->column_count; column++)
        cell_of[column] = CSV_ABSENT;
    for (int column = 0; column < search->column_count; column++) {
        for (Match match = MATCH_EXACT; match < MATCH_KINDS && cell_of[column] == CSV_ABSENT; match++)
            match_column(search, row, column, match, &header);
        header.found += cell_of[column] != CSV_ABSENT;
        header.complete &= cell_of[column] != CSV_ABSENT || !search->columns[column].required;
    }
    header.layout.headings = NEW(search->arena, const char *, (size_t)row->count);
    for (int cell = 0; cell < row->count; cell++)
        header.layout.headings[cell] = text_format(search->arena, "%s", row->cells[cell]);
    return header;
}

static bool is_data(const Search *search, const CsvLayout *layout, const CsvRow *row) {
    bool has_number = false;
    for (int column = 0; column < search->column_count; column++) {
        CellKind kind = cell_number(csv_cell(layout, row, column)).kind;
        if (kind == CELL_TEXT)
            return false;
        has_number |= kind != CELL_EMPTY;
    }
    return has_number;
}

// The row that names the most columns; of equals, the nearest above the numbers.
static Candidate header_with(Search *search, char separator) {
    Arena *scratch = arena_create(search->arena);
    CsvRows *rows = start_rows(search, scratch, separator);
    Candidate best = {0};
    CsvRow row;
    for (int i = 0; i < MOST_ROWS_ABOVE_HEADER && csv_rows_next(rows, &row); i++) {
        if (best.found && is_data(search, &best.layout, &row)) {
            best.has_data = true;
            if (best.complete)
                break;
        } else if (row.count <= MOST_HEADINGS) {
            if (separator == ' ' && row.count > 1 && strcmp(row.cells[0], "#") == 0)
                row = (CsvRow){row.count - 1, row.cells + 1, row.line};
            Candidate next = try_as_header(search, &row, separator);
            bool is_wider = next.layout.width > best.layout.width;
            if (next.found > best.found ||
                (next.found == best.found && !best.has_data && (next.found || is_wider)))
                best = next;
        }
    }
    arena_free(scratch);
    return best;
}

static bool is_better(const Candidate *a, const Candidate *b) {
    if (a->complete != b->complete)
        return a->complete;
    if (a->has_data != b->has_data)
        return a->has_data;
    return a->found != b->found ? a->found > b->found : a->layout.width > b->layout.width;
}

[[noreturn]] static void refuse_header(const Search *search, const Candidate *header) {
    const CsvLayout *layout = &header->layout;
    if (!layout->width)
        fail(ERROR_INPUT, "%s:1: the table is empty", search->name);
    Text wanted = {.arena = search->arena}, headings = {.arena = search->arena};
    for (int column = 0; column < search->column_count; column++)
        if (layout->cell_of[column] == CSV_ABSENT && (search->columns[column].required || header->complete))
            text_add(&wanted, "%s`%s`", wanted.length ? ", " : "", search->columns[column].name);
    for (int cell = 0; cell < layout->width && cell < HEADINGS_SHOWN; cell++)
        text_add(&headings, "%s`%.60s`", cell ? ", " : "", layout->headings[cell]);
    fail(ERROR_INPUT, "%s:%ld: no column is named %s; this line has %s%s. Name each column above its numbers",
         search->name, layout->header_line, text_string(&wanted), text_string(&headings),
         layout->width > HEADINGS_SHOWN ? ", ..." : "");
}

// Returns whether any row is no comment.
static bool survey_marks(Search *search, CsvLayout *layout) {
    bool has_rows = false;
    Arena *scratch = arena_create(search->arena);
    CsvRows *rows = start_rows(search, scratch, layout->separator);
    for (CsvRow row; csv_rows_next(rows, &row);) {
        if (row.line <= layout->header_line || csv_row_is_comment(layout, &row))
            continue;
        has_rows = true;
        for (int column = 0; column < search->column_count; column++) {
            CellNumber cell = cell_number(csv_cell(layout, &row, column));
            if (cell.kind == CELL_NUMBER) {
                layout->decimals |= cell.decimal;
                layout->groups |= cell.group;
            }
        }
    }
    arena_free(scratch);
    return has_rows;
}

CsvLayout csv_find_layout(Arena *arena, const char *name, const char *start, size_t size,
                          const CsvColumn *columns, int column_count) {
    Search search = {arena, name, start, size, 0, columns, column_count};
    Candidate best = header_with(&search, ';'); // first, so that a lone column keeps its decimal commas
    for (const char *separator = ",\t|"; *separator; separator++) {
        Candidate next = header_with(&search, *separator);
        if (is_better(&next, &best))
            best = next;
    }
    if (!best.complete || !best.found) {
        Candidate spaced = header_with(&search, ' ');
        if (!spaced.complete || !spaced.has_data)
            refuse_header(&search, &best);
        best = spaced;
    }
    if (best.doubt)
        fail(ERROR_INPUT, "%s:%ld: %s", name, best.layout.header_line, best.doubt);
    if (!survey_marks(&search, &best.layout) && best.has_data) {
        best.layout.has_hash_labels = true;
        survey_marks(&search, &best.layout);
    }
    return best.layout;
}
