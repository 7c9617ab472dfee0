#include "formula/token.h"

#include <string.h>

#include "base/arena.h"
#include "base/number.h"
#include "base/text.h"

// Longer spellings come before those that they start with.
static const struct {
    const char *spelling;
    TokenKind kind;
    const char *advice;
} SIGNS[] = {
    {"==", TOKEN_STRAY, "write one `=`"},
    {"=<", TOKEN_STRAY, "write `<=`"},
    {"=>", TOKEN_STRAY, "write `>=`"},
    {"**", TOKEN_POWER, nullptr},
    {"<=", TOKEN_AT_MOST, nullptr},
    {">=", TOKEN_AT_LEAST, nullptr},
    {"+", TOKEN_PLUS, nullptr},
    {"-", TOKEN_MINUS, nullptr},
    {"−", TOKEN_MINUS, nullptr},
    {"–", TOKEN_MINUS, nullptr},
    {"*", TOKEN_TIMES, nullptr},
    {"×", TOKEN_TIMES, nullptr},
    {"·", TOKEN_TIMES, nullptr},
    {"⋅", TOKEN_TIMES, nullptr},
    {"∙", TOKEN_TIMES, nullptr},
    {"∗", TOKEN_TIMES, nullptr},
    {"/", TOKEN_DIVIDE, nullptr},
    {"÷", TOKEN_DIVIDE, nullptr},
    {"^", TOKEN_POWER, nullptr},
    {"(", TOKEN_OPEN, nullptr},
    {")", TOKEN_CLOSE, nullptr},
    {",", TOKEN_COMMA, nullptr},
    {"=", TOKEN_EQUAL, nullptr},
    {"<", TOKEN_LESS, nullptr},
    {">", TOKEN_GREATER, nullptr},
    {"≤", TOKEN_AT_MOST, nullptr},
    {"⩽", TOKEN_AT_MOST, nullptr},
    {"≥", TOKEN_AT_LEAST, nullptr},
    {"⩾", TOKEN_AT_LEAST, nullptr},
    {"π", TOKEN_PI, nullptr},
    {"[", TOKEN_STRAY, "use round brackets"},
    {"]", TOKEN_STRAY, "use round brackets"},
    {"{", TOKEN_STRAY, "use round brackets, and write a derivative as y_xx"},
    {"}", TOKEN_STRAY, "use round brackets"},
    {"|", TOKEN_STRAY, "write abs(...)"},
    {"&", TOKEN_STRAY, "for two tests, put one `if` inside another"},
    {"√", TOKEN_STRAY, "write sqrt(...)"},
    {"'", TOKEN_STRAY, "write a derivative as y_t or y_x"},
    {"′", TOKEN_STRAY, "write a derivative as y_t or y_x"},
    {"∂", TOKEN_STRAY, "write a derivative as y_t, y_xx or diff(formula, x)"},
    {"∇", TOKEN_STRAY, "write laplace(y) or div(k*grad(y))"},
    {"∆", TOKEN_STRAY, "write laplace(y)"},
    {"∫", TOKEN_STRAY, "a cost is integrated over its place, so write only the integrand"},
    {"°", TOKEN_STRAY, "numbers are written without units"},
    {"%", TOKEN_STRAY, "write a percentage as a fraction, such as 0.05"},
    {".", TOKEN_STRAY,
     "write `*`, `/` and `^` without a point, and a function without a prefix such as `np.`"},
    {";", TOKEN_STRAY, "arguments are separated by commas, and relations go in a list"},
};

// With the no-break, thin, narrow no-break and zero-width spaces.
static const char *const SPACES[] = {" ", "\t", "\n", "\r", "\u00a0", "\u2009", "\u202f", "\u200b"};
static const char *const RAISED_DIGITS[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};

// Steps over `word` if it is next.
static bool skip(const char **at, const char *word) {
    size_t length = strlen(word);
    if (strncmp(*at, word, length) != 0)
        return false;
    *at += length;
    return true;
}

// Steps over one of the words and returns its index, or -1.
static int skip_any(const char **at, const char *const *words, int count) {
    for (int i = 0; i < count; i++)
        if (skip(at, words[i]))
            return i;
    return -1;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

// The bytes of the letter at `at`, or 0. Accented Latin and Greek letters count.
static int letter_length(const char *at) {
    unsigned char first = (unsigned char)at[0];
    if (first < 0x80)
        return (first | 0x20) >= 'a' && (first | 0x20) <= 'z';
    if ((first & 0xe0) != 0xc0 || !continues_character(at[1]))
        return 0;
    int code = (first & 0x1f) << 6 | (at[1] & 0x3f);
    bool latin = code >= 0xc0 && code <= 0x24f && code != 0xd7 && code != 0xf7;     // not × or ÷
    bool greek = code == 0xb5 || (code >= 0x388 && code <= 0x3f5 && code != 0x3c0); // µ, but not π
    return latin || greek ? 2 : 0;
}

static const char *skip_name(const char *at) {
    for (;;) {
        int length = is_digit(*at) || *at == '_' ? 1 : letter_length(at);
        if (!length)
            return at;
        at += length;
    }
}

static const char *read_number(const char *at, double *value) {
    enum { MOST_DIGITS = 40, LARGEST_EXPONENT = 100000 };
    char digits[MOST_DIGITS + NUMBER_ROOM] = "0";
    int count = 1;
    int shift = 0, exponent = 0;
    for (bool fraction = false; is_digit(*at) || (*at == '.' && !fraction); at++) {
        fraction |= *at == '.';
        if (*at == '.')
            continue;
        shift += (count == MOST_DIGITS) - fraction;
        if (count < MOST_DIGITS && (count > 1 || *at != '0'))
            digits[count++] = *at;
    }
    const char *next = at;
    if (skip(&next, "e") || skip(&next, "E")) {
        bool negative = !skip(&next, "+") && (skip(&next, "-") || skip(&next, "−"));
        for (; is_digit(*next); at = ++next)
            if (exponent < LARGEST_EXPONENT)
                exponent = 10 * exponent + (*next - '0');
        shift += negative ? -exponent : exponent;
    }
    *value = number_from_digits(digits, count, shift);
    return at;
}

static bool read_superscript(const char **at, double *value) {
    const char *next = *at;
    double sign = skip(&next, "⁻") ? -1 : 1;
    bool found = false;
    for (int digit; (digit = skip_any(&next, RAISED_DIGITS, LENGTH(RAISED_DIGITS))) >= 0; found = true) {
        *value = 10 * *value + sign * digit;
        *at = next;
    }
    return found;
}

static void read_sign(const char **at, Token *token) {
    for (int i = 0; i < LENGTH(SIGNS); i++) {
        if (skip(at, SIGNS[i].spelling)) {
            token->kind = SIGNS[i].kind;
            token->advice = SIGNS[i].advice;
            return;
        }
    }
    token->kind = TOKEN_STRAY;
    do
        ++*at;
    while (continues_character(**at));
}

Token token_read(const char *text, size_t from) {
    const char *at = text + from;
    while (skip_any(&at, SPACES, LENGTH(SPACES)) >= 0)
        continue;
    Token token = {.kind = TOKEN_END, .start = (size_t)(at - text)};
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        token.kind = TOKEN_NUMBER;
        at = read_number(at, &token.value);
    } else if (letter_length(at)) {
        token.kind = TOKEN_NAME;
        at = skip_name(at);
    } else if (read_superscript(&at, &token.value)) {
        token.kind = TOKEN_SUPERSCRIPT;
    } else if (*at) {
        read_sign(&at, &token);
    }
    token.end = (size_t)(at - text);
    return token;
}
