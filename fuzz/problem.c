// The problem reader. Bytes after a form feed stand for the files that the examples name.
#include <string.h>

#include "fuzzing.h"
#include "problem/problem.h"

static void read_input(const FuzzInput *input) {
    static const char example_table[] = "t,x,T,wanted\n0,0,20,0\n1,0.05,21,1\n2,0.1,,0.5\n";
    const char *feed = input->size ? memchr(input->bytes, '\f', input->size) : nullptr;
    size_t size = feed ? (size_t)(feed - input->bytes) : input->size;
    const char *table = feed ? feed + 1 : example_table;
    size_t table_size = feed ? input->size - size - 1 : strlen(example_table);
    Attachment files[] = {{"schedule.csv", table, table_size}, {"logger.csv", table, table_size}};
    ProblemSource source = {.name = "fuzz.yaml",
                            .text = input->bytes,
                            .size = size,
                            .attachment_count = LENGTH(files),
                            .attachments = files};
    problem_parse(input->arena, &source);
}
