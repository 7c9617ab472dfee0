#include "base/csv_number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/arena.h"
#include "base/number.h"

enum { MOST_DIGITS = 400, MOST_MARKS = 16, MARK_SPACE = 4, MOST_EXPONENT = 100000 };

// The digits of a number without its marks, and where the marks stood.
typedef struct {
    char digits[MOST_DIGITS + NUMBER_ROOM];
    int count, mark_count;
    unsigned marks[MOST_MARKS];
    int before[MOST_MARKS + 1]; // digits before each mark, then all of them
} Digits;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool skip(const char **text, const char *prefix) {
    size_t length = strlen(prefix);
    if (**text != *prefix || strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

static int read_sign(const char **text) {
    if (skip(text, "-") || skip(text, "−"))
        return -1;
    skip(text, "+");
    return 1;
}

static unsigned read_mark(const char **text) {
    static const char *const spaces[] = {" ", "'", "’", "\u00a0", "\u2009", "\u202f"};
    if (skip(text, "."))
        return MARK_POINT;
    if (skip(text, ","))
        return MARK_COMMA;
    for (int i = 0; **text && i < LENGTH(spaces); i++)
        if (skip(text, spaces[i]))
            return MARK_SPACE;
    return 0;
}

static bool read_digits(const char **text, Digits *number) {
    number->count = number->mark_count = 0;
    for (;;) {
        const char *next = *text;
        int count = number->count;
        while (is_digit(*next) && count < MOST_DIGITS)
            number->digits[count++] = *next++;
        *text = next;
        number->count = count;
        number->before[number->mark_count] = number->count;
        unsigned mark = number->mark_count < MOST_MARKS ? read_mark(text) : 0;
        if (!mark)
            return number->count > 0;
        number->marks[number->mark_count++] = mark;
    }
}

// Reads to the end of the cell. Fortran writes its exponents with a D.
static bool read_exponent(const char *text, int *exponent) {
    *exponent = 0;
    if (!*text)
        return true;
    if (!strchr("eEdD", *text++))
        return false;
    int sign = read_sign(&text);
    if (!is_digit(*text))
        return false;
    for (; is_digit(*text); text++)
        if (*exponent < MOST_EXPONENT)
            *exponent = 10 * *exponent + (*text - '0');
    *exponent *= sign;
    return !*text;
}

// Whether the first `count` marks are alike and split a whole number into threes.
static bool groups_thousands(const Digits *number, int count) {
    for (int i = 0; i < count; i++)
        if (number->marks[i] != number->marks[0] || number->before[i + 1] - number->before[i] != 3)
            return false;
    return count == 0 || (number->before[0] >= 1 && number->before[0] <= 3 && number->digits[0] != '0');
}

static CellKind kind_of_words(const char *text) {
    static const char *const missing[] = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"};
    for (int i = 0; i < LENGTH(missing); i++)
        if (strcasecmp(text, missing[i]) == 0)
            return CELL_EMPTY;
    return CELL_TEXT;
}

CellNumber cell_number(const char *text) {
    const char *rest = text;
    int sign = read_sign(&rest), exponent;
    Digits number;
    if (!read_digits(&rest, &number) || !read_exponent(rest, &exponent))
        return (CellNumber){.kind = kind_of_words(text), .value = NAN};

    CellNumber cell = {.kind = CELL_NUMBER};
    int last = number.mark_count - 1, groups = number.mark_count;
    if (last >= 0 && number.marks[last] != MARK_SPACE &&
        (last == 0 || number.marks[last] != number.marks[0])) {
        cell.decimal = number.marks[last];
        exponent -= number.count - number.before[last];
        groups--;
    }
    if (!groups_thousands(&number, groups))
        return (CellNumber){.kind = CELL_TEXT, .value = NAN};
    cell.group = groups ? number.marks[0] & ~(unsigned)MARK_SPACE : 0;
    if (last == 0 && cell.decimal && !*rest && groups_thousands(&number, 1)) {
        cell.kind = CELL_AMBIGUOUS;
        cell.whole = sign * number_from_digits(number.digits, number.count, 0);
    }
    cell.value = sign * number_from_digits(number.digits, number.count, exponent);
    if (isinf(cell.value))
        cell.kind = CELL_TEXT;
    return cell;
}
