#include "progress.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t stop_requested;

// Asking again, a while later, ends the process at once. Some senders, such as `timeout`, always ask twice.
static void request_stop(int number) {
    static time_t first_asked;
    time_t now = time(nullptr);
    if (!stop_requested)
        first_asked = now;
    stop_requested = true;
    if (now - first_asked >= 2) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static bool wants_stop(void *) {
    return stop_requested;
}

void progress_clear(Display *display) {
    if (display->has_live_line)
        fputs("\r\033[K", stderr);
    display->has_live_line = false;
}

static void show(void *listener, const pinnace_progress *progress) {
    Display *display = listener;
    if (progress->note) {
        progress_clear(display);
        fprintf(stderr, "%s\n", progress->note);
        return;
    }
    // A log's lines thin out as the run gets long.
    double interval = display->is_terminal ? 0.05 : fmax(1, 0.05 * progress->seconds);
    if (progress->seconds < display->shown_at + interval)
        return;
    display->shown_at = progress->seconds;
    char loss[32] = "", error[32] = "";
    if (!isnan(progress->loss))
        snprintf(loss, sizeof loss, "  loss %.2e", progress->loss);
    if (!isnan(progress->error))
        snprintf(error, sizeof error, "  error %.1e", progress->error);
    display->has_live_line = display->is_terminal;
    fprintf(stderr,
            display->is_terminal ? "\r%6.1f s  %s  step %ld%s%s\033[K" : "%6.1f s  %s  step %ld%s%s\n",
            progress->seconds, progress->stage, progress->step, loss, error);
}

void progress_start(Display *display, pinnace_options *options) {
    const char *terminal = getenv("TERM");
    *display = (Display){.is_terminal = isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb")),
                         .shown_at = -INFINITY};
    options->on_progress = show;
    options->wants_stop = wants_stop;
    options->listener = display;

    struct sigaction action = {.sa_handler = request_stop, .sa_flags = SA_RESTART}, hangup;
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    if (!sigaction(SIGHUP, nullptr, &hangup) && hangup.sa_handler != SIG_IGN) // as under nohup
        sigaction(SIGHUP, &action, nullptr);
    signal(SIGPIPE, SIG_IGN); // a reader that leaves must not cost the result
}
