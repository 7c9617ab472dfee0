#pragma once

#include <stddef.h>

// States what an earlier check has made sure of. The analyzer believes it, and UBSan tests it.
#define ASSUME(condition) ((condition) ? (void)0 : unreachable())
