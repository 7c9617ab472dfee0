// Numbers as the shortest text that reads back the same.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_ROOM = 32 };

// Each writes fewer than NUMBER_ROOM characters and a NUL, and returns the address of the NUL.
char *number_write(char *to, double value);
char *number_write_single(char *to, float value);

#ifdef __cplusplus
}
#endif
