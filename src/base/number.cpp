// C has no such call, and printf's 17 digits are both noisy and five times slower.
#include "base/number.h"

#include <charconv>
#include <cmath>

template <typename Real> static char *write_shortest(char *to, Real value) {
    char *end = std::to_chars(to, to + NUMBER_ROOM - 1, value == 0 ? 0 : value).ptr; // no "-0"
    *end = '\0';
    return end;
}

char *number_write(char *to, double value) {
    return write_shortest(to, value);
}

char *number_write_single(char *to, float value) {
    return write_shortest(to, value);
}

double number_from_digits(char *digits, int count, int exponent) {
    digits[count] = 'e';
    const char *end = std::to_chars(digits + count + 1, digits + count + NUMBER_ROOM, exponent).ptr;
    double value = exponent + count > 0 ? HUGE_VAL : 0; // kept if the number is out of range
    std::from_chars(digits, end, value);
    return value;
}
