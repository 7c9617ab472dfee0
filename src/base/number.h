// Numbers as the shortest text that reads back the same.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_ROOM = 32 };

// Each writes fewer than NUMBER_ROOM characters and a NUL, and returns the address of the NUL.
char *number_write(char *to, double value);
char *number_write_single(char *to, float value);

// digits * 10^exponent, correctly rounded. It overwrites up to NUMBER_ROOM characters after the digits.
double number_from_digits(char *digits, int count, int exponent);

#ifdef __cplusplus
}
#endif
