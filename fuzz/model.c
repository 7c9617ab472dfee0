// The model reader. Each input gets its header's length and a valid checksum, so that damage gets past both.
#include <stdio.h>
#include <string.h>

#include "fuzzing.h"
#include "model/model_file.h"
#include "model/safetensors.h"

static void read_input(const FuzzInput *input) {
    char *bytes = COPY(input->arena, char, input->bytes, input->size);
    uint64_t length = 0;
    if (input->size > sizeof length &&
        bytes[sizeof length - 1] == 0) { // the seed's tensors start with a zero
        length = strnlen(bytes + sizeof length, input->size - sizeof length);
        memcpy(bytes, &length, sizeof length);
    }
    safetensors_seal(bytes, input->size);
    ModelFile file = model_file_read(input->arena, pool_create(input->arena), "fuzz", bytes, input->size);
    model_coordinates_of(input->arena, file.model);
}

// A model with one of everything.
static const Model *small_model(Arena *arena) {
    static const double nodes[] = {0, 1};
    static const Table table = {"w", 2, nodes, nodes, false};
    ExprPool *pool = pool_create(arena);
    Model *model = model_create(arena, pool, 2);
    const Expr *t = expr_input(pool, 0), *features[] = {t, expr_unary(pool, EXPR_SIN, expr_input(pool, 1))};
    model_add_network(model, features, LENGTH(features));
    model_add_layer(model, (Layer){.width = 2, .activation = ACTIVATION_TANH});
    model_add_layer(model, (Layer){.width = 1, .is_output = true});
    int lattice = model_add_lattice(
        model,
        (Lattice){.axis_count = 1, .node_counts = {2}, .nodes = {nodes}, .degrees = {1}, .values = nodes});
    const Expr *scalar = expr_scalar(pool, model_add_scalar(model, 1));
    model_add_output(model, "y", expr_mul(pool, scalar, expr_field(pool, 0, (Orders){{1}})));
    model_add_output(model, "u",
                     expr_if(pool, expr_binary(pool, EXPR_LESS, t, expr_number(pool, 0.5)),
                             expr_table(pool, &table, t), expr_field(pool, lattice, (Orders){0})));
    return model;
}

static void write_seed(void *folder) {
    Arena *arena = arena_create(nullptr);
    History history = {arena, 1, (const char *[]){"loss"}, 0, nullptr};
    history_add(&history, 1, 0, (double[]){0.5});
    ProblemSource source = {.text = "p",
                            .size = 1,
                            .override_count = 1,
                            .overrides = (const char *[]){"a=1"},
                            .attachment_count = 1,
                            .attachments = &(Attachment){"a.csv", "\xff", 1}};
    Text bytes =
        model_file_write(arena, &(ModelFile){"solve", source, small_model(arena), &history, nullptr});
    FILE *file = fopen(text_format(arena, "%s/seed", (const char *)folder), "wb");
    if (!file || fwrite(bytes.data, bytes.length, 1, file) != 1 || fclose(file))
        abort();
    arena_free(arena);
}

// `model --seed FOLDER` writes a file to start the corpus from.
int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    if (*count == 3 && strcmp((*arguments)[1], "--seed") == 0)
        exit(!attempt(write_seed, (*arguments)[2], &(Error){0}));
    return 0;
}
