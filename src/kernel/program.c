#include "kernel/program.h"

#include <math.h>
#include <stdlib.h>

#include "kernel/instruction.h"

enum { LARGEST_PRODUCT_POWER = 64 };

// Code is first written on values, each assigned once: the leaves, then one for each instruction.
typedef struct {
    Arena *arena, *scratch;
    Program *program;
    unsigned varying;
    int *user_counts; // [node id]
    int *values;      // [node id]: its value plus one, or 0 before it has one
    int count;
    Instruction *code;
} Compiler;

static bool is_constant(const Expr *e) {
    return !e->uses;
}

static bool is_leaf(const Compiler *compiler, const Expr *e) {
    return !is_constant(e) && (!e->args[0] || e->kind == EXPR_DIFF || !(e->uses & compiler->varying));
}

static double constant_of(const Expr *e) {
    return expr_value(e, nullptr, nullptr);
}

static void find_leaves(Compiler *compiler, const Expr *e) {
    if (compiler->user_counts[e->id]++ || is_constant(e))
        return;
    if (is_leaf(compiler, e)) {
        PUSH(compiler->arena, compiler->program->leaves, compiler->program->leaf_count, e);
        compiler->values[e->id] = compiler->program->leaf_count;
        return;
    }
    for (int i = 0; i < 3 && e->args[i]; i++)
        find_leaves(compiler, e->args[i]);
}

static int emit(Compiler *compiler, Instruction instruction) {
    instruction.target = compiler->program->leaf_count + compiler->count;
    PUSH(compiler->scratch, compiler->code, compiler->count, instruction);
    return instruction.target;
}

static int emit_fill(Compiler *compiler, double number) {
    return emit(compiler, (Instruction){.operation = OPERATION_FILL, .shift = number});
}

static int emit_binary(Compiler *compiler, int operation, int a, int b) {
    return emit(compiler, (Instruction){.operation = operation, .operand_count = 2, .operands = {a, b}});
}

static int value_of(Compiler *compiler, const Expr *e);

// factor*e + shift
static int emit_affine(Compiler *compiler, double factor, const Expr *e, double shift) {
    int a = value_of(compiler, e);
    return emit(compiler, (Instruction){OPERATION_AFFINE, 0, 1, {a}, factor, shift, nullptr});
}

// factor*e + addend
static int emit_scale_add(Compiler *compiler, double factor, const Expr *e, int addend) {
    int a = value_of(compiler, e);
    return emit(compiler, (Instruction){OPERATION_SCALE_ADD, 0, 2, {a, addend}, factor, 0, nullptr});
}

// By repeated squaring.
static int emit_product_power(Compiler *compiler, int base, int power) {
    if (power == 1)
        return base;
    int half = emit_product_power(compiler, base, power / 2);
    int square = emit_binary(compiler, EXPR_MUL, half, half);
    return power % 2 ? emit_binary(compiler, EXPR_MUL, square, base) : square;
}

// Whole and half powers are products of the base or of its root.
static int emit_power(Compiler *compiler, int base, double power) {
    if (power == 0 || fabs(power) > LARGEST_PRODUCT_POWER || 2 * power != round(2 * power))
        return emit_binary(compiler, EXPR_POW, base, emit_fill(compiler, power));
    if (power != round(power)) {
        base = emit(compiler, (Instruction){.operation = EXPR_SQRT, .operand_count = 1, .operands = {base}});
        power *= 2;
    }
    int product = emit_product_power(compiler, base, abs((int)power));
    return power > 0 ? product : emit_binary(compiler, EXPR_DIV, emit_fill(compiler, 1), product);
}

// a + sign*b. A product that nothing else uses joins the sum's instruction.
static int emit_sum(Compiler *compiler, const Expr *a, double sign, const Expr *b) {
    if (is_constant(b))
        return emit_affine(compiler, 1, a, sign * constant_of(b));
    if (is_constant(a))
        return emit_affine(compiler, sign, b, constant_of(a));
    int addend = value_of(compiler, a);
    bool is_own_product = b->kind == EXPR_MUL && compiler->user_counts[b->id] == 1 && !is_leaf(compiler, b);
    for (int i = 0; is_own_product && i < 2; i++)
        if (is_constant(b->args[i]))
            return emit_scale_add(compiler, sign * constant_of(b->args[i]), b->args[1 - i], addend);
    if (!is_own_product || sign < 0)
        return emit_scale_add(compiler, sign, b, addend);
    int left = value_of(compiler, b->args[0]), right = value_of(compiler, b->args[1]);
    return emit(compiler, (Instruction){OPERATION_MULTIPLY_ADD, 0, 3, {left, right, addend}, 0, 0, nullptr});
}

static int emit_node(Compiler *compiler, const Expr *e) {
    const Expr *a = e->args[0], *b = e->args[1];
    if (e->kind == EXPR_ADD || e->kind == EXPR_SUB)
        return emit_sum(compiler, a, e->kind == EXPR_ADD ? 1 : -1, b);
    for (int i = 0; e->kind == EXPR_MUL && i < 2; i++)
        if (is_constant(e->args[i])) // adding -0 changes nothing, not even the sign of a zero
            return emit_affine(compiler, constant_of(e->args[i]), e->args[1 - i], -0.0);
    if (e->kind == EXPR_POW && is_constant(b))
        return emit_power(compiler, value_of(compiler, a), constant_of(b));
    Instruction instruction = {.operation = (int)e->kind, .table = e->table};
    for (int i = 0; i < 3 && e->args[i]; i++)
        instruction.operands[instruction.operand_count++] = value_of(compiler, e->args[i]);
    return emit(compiler, instruction);
}

static int value_of(Compiler *compiler, const Expr *e) {
    if (!compiler->values[e->id])
        compiler->values[e->id] =
            1 + (is_constant(e) ? emit_fill(compiler, constant_of(e)) : emit_node(compiler, e));
    return compiler->values[e->id] - 1;
}

// Turns values into registers, reusing each register once its value has been read for the last time.
static void assign_registers(Compiler *compiler) {
    Program *program = compiler->program;
    int value_count = program->leaf_count + compiler->count, vacant_count = 0;
    int *reads_left = NEW(compiler->scratch, int, value_count);
    int *registers = NEW(compiler->scratch, int, value_count);
    int *vacant = NEW(compiler->scratch, int, value_count);
    for (int k = 0; k < program->leaf_count; k++) {
        registers[k] = k;
        reads_left[k]++;
    }
    for (int j = 0; j < program->result_count; j++)
        reads_left[program->results[j]]++;
    for (int i = 0; i < compiler->count; i++)
        for (int k = 0; k < compiler->code[i].operand_count; k++)
            reads_left[compiler->code[i].operands[k]]++;

    program->register_count = program->leaf_count;
    for (int i = 0; i < compiler->count; i++) {
        Instruction *instruction = &compiler->code[i];
        for (int k = 0; k < instruction->operand_count; k++) {
            int value = instruction->operands[k];
            instruction->operands[k] = registers[value];
            if (--reads_left[value] == 0)
                vacant[vacant_count++] = registers[value];
        }
        registers[instruction->target] = vacant_count ? vacant[--vacant_count] : program->register_count++;
        instruction->target = registers[instruction->target];
    }
    for (int j = 0; j < program->result_count; j++)
        program->results[j] = registers[program->results[j]];
}

const Program *program_compile(Arena *arena, const Expr *const *formulas, int count, unsigned varying) {
    Program *program = NEW(arena, Program, 1);
    Compiler compiler = {
        .arena = arena, .scratch = arena_create(arena), .program = program, .varying = varying};
    int id_count = 0;
    for (int j = 0; j < count; j++)
        if (formulas[j]->id >= id_count)
            id_count = formulas[j]->id + 1;
    compiler.user_counts = NEW(compiler.scratch, int, id_count);
    compiler.values = NEW(compiler.scratch, int, id_count);

    for (int j = 0; j < count; j++)
        find_leaves(&compiler, formulas[j]);
    program->result_count = count;
    program->results = NEW(arena, int, count);
    for (int j = 0; j < count; j++)
        program->results[j] = value_of(&compiler, formulas[j]);
    assign_registers(&compiler);
    program->instruction_count = compiler.count;
    program->instructions = COPY(arena, Instruction, compiler.code, compiler.count);
    arena_free(compiler.scratch);
    return program;
}

double *program_registers(Arena *arena, const Program *program) {
    return NEW(arena, double, (size_t)program->register_count *TILE);
}

void formulas_at_points(Arena *arena, const Expr *const *formulas, int formula_count, const double *points,
                        int input_count, size_t point_count, double *values) {
    Arena *scratch = arena_create(arena);
    const Program *program = program_compile(scratch, formulas, formula_count, ~0U);
    double *registers = program_registers(scratch, program);
    for (size_t first = 0; first < point_count; first += TILE) {
        int count = tile_size(first, point_count);
        for (int k = 0; k < program->leaf_count; k++)
            tile_gather(points + first * input_count + program->leaves[k]->index, input_count, count,
                        program_register(registers, k));
        program_run(program, registers, count);
        for (int j = 0; j < formula_count; j++)
            tile_gather(program_register(registers, program->results[j]), 1, count,
                        values + j * point_count + first);
    }
    arena_free(scratch);
}
