// C has no such call, and printf's 17 digits are both noisy and five times slower.
#include "base/number.h"

#include <charconv>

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
