// The words and signs of the formula language, typed or pasted.
#pragma once

#include <stddef.h>

typedef enum {
    TOKEN_END,
    TOKEN_NUMBER,
    TOKEN_NAME,
    TOKEN_PI,          // π, which never joins a name
    TOKEN_SUPERSCRIPT, // a raised whole number
    TOKEN_PLUS,
    TOKEN_MINUS,
    TOKEN_TIMES,
    TOKEN_DIVIDE,
    TOKEN_POWER,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_EQUAL,
    TOKEN_LESS,
    TOKEN_AT_MOST,
    TOKEN_GREATER,
    TOKEN_AT_LEAST,
    TOKEN_STRAY, // a sign that the language lacks
} TokenKind;

typedef struct {
    TokenKind kind;
    size_t start, end;  // bytes into the text
    double value;       // of a number or a superscript
    const char *advice; // on a stray sign, or null
} Token;

// The first token at or after `from`.
Token token_read(const char *text, size_t from);
