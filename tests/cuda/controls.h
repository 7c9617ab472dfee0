// The stand-in's controls.
#pragma once

#include "testing.h"

#include <dlfcn.h>

#include "cuda/stand_in/stand_in.h"

// Also requires that all that was taken from it has been given back.
static inline StandIn *reset_stand_in() {
    StandIn *controls = dlsym(dlopen(STAND_IN, RTLD_NOW), "stand_in");
    assert_non_null(controls);
    assert_int_equal(controls->bytes_in_use, 0);
    assert_int_equal(controls->open_handles, 0);
    *controls = (StandIn){0};
    return controls;
}
