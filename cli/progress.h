// The user's side of a long run: progress on standard error, and Ctrl-C.
#pragma once

#include "pinnace.h"

typedef struct {
    bool is_terminal, has_live_line;
    double shown_at; // the run's seconds
} Display;

// Sets the options' callbacks. From now on SIGINT, SIGTERM and SIGHUP ask the run to stop and save.
void progress_start(Display *display, pinnace_options *options);
// Clears the live line.
void progress_clear(Display *display);
