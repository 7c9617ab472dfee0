#include "weak/bilinear.h"

#include <cblas.h>
#include <string.h>

#include "kernel/vector.h"

enum { NODES_IN_CACHE = 48 };

// The products that have the same two fields and tables on the first axis:  rowᵀ diag(blocks) column.
typedef struct {
    Channel row, column;
    size_t node_count, block_size; // the latter in whole vectors
    double *blocks;                // [node][column's function][row's function], of the second axis
    double *turned;                // the column's first table, transposed
} Slab;

struct Bilinear {
    int product_count, slab_count;
    const Product *products;
    Slab *slabs;
    int *slab_of;  // [product]
    double *pairs; // [node of the second axis][block], for some nodes at a time
};

static bool shares_first_axis(const Channel *a, const Channel *b) {
    return a->first == b->first && a->tables[0] == b->tables[0];
}

static int join_slab(Arena *arena, Bilinear *bilinear, const Product *product) {
    int k = 0;
    while (k < bilinear->slab_count && !(shares_first_axis(&bilinear->slabs[k].row, &product->row) &&
                                         shares_first_axis(&bilinear->slabs[k].column, &product->column)))
        k++;
    if (k == bilinear->slab_count)
        PUSH(arena, bilinear->slabs, bilinear->slab_count,
             (Slab){product->row, product->column,
                    .block_size = whole_widest_vectors(product->row.sizes[1] * product->column.sizes[1])});
    if (bilinear->slabs[k].node_count < (size_t)product->row.counts[0])
        bilinear->slabs[k].node_count = product->row.counts[0];
    return k;
}

Bilinear *bilinear_create(Arena *arena, const Product *products, int product_count) {
    Bilinear *bilinear = NEW(arena, Bilinear, 1);
    *bilinear = (Bilinear){product_count, .products = products, .slab_of = NEW(arena, int, product_count)};
    for (int k = 0; k < product_count; k++)
        bilinear->slab_of[k] = join_slab(arena, bilinear, &products[k]);
    size_t largest = 0;
    for (Slab *slab = bilinear->slabs; slab < bilinear->slabs + bilinear->slab_count; slab++) {
        largest = slab->block_size > largest ? slab->block_size : largest;
        int count = (int)slab->node_count, size = slab->column.sizes[0];
        slab->blocks = NEW(arena, double, slab->node_count * slab->block_size);
        slab->turned = NEW(arena, double, slab->node_count *size);
        cblas_domatcopy(CblasRowMajor, CblasTrans, count, size, 1, slab->column.tables[0], size, slab->turned,
                        count);
    }
    bilinear->pairs = NEW(arena, double, NODES_IN_CACHE *largest);
    return bilinear;
}

static void add_product(const Slab *slab, const Product *product, double *pairs) {
    const Channel *row = &product->row, *column = &product->column;
    size_t rows = row->sizes[1], columns = column->sizes[1], size = slab->block_size;
    for (size_t first = 0; first < (size_t)row->counts[1]; first += NODES_IN_CACHE) {
        size_t count = (size_t)fmin(NODES_IN_CACHE, (double)(row->counts[1] - first));
        for (size_t q = 0; q < count; q++)
            for (size_t b = 0; b < columns; b++)
                for (size_t a = 0; a < rows; a++)
                    pairs[q * size + b * rows + a] =
                        column->tables[1][(first + q) * columns + b] * row->tables[1][(first + q) * rows + a];
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, row->counts[0], (int)(rows * columns),
                    (int)count, 1, product->coefficients + first, row->counts[1], pairs, (int)size, 1,
                    slab->blocks, (int)size);
    }
}

void bilinear_update(Bilinear *bilinear) {
    for (const Slab *slab = bilinear->slabs; slab < bilinear->slabs + bilinear->slab_count; slab++)
        memset(slab->blocks, 0, slab->node_count * slab->block_size * sizeof(double));
    for (int k = 0; k < bilinear->product_count; k++)
        add_product(&bilinear->slabs[bilinear->slab_of[k]], &bilinear->products[k], bilinear->pairs);
}

double bilinear_size(const Bilinear *bilinear) {
    double size = 0;
    for (const Slab *slab = bilinear->slabs; slab < bilinear->slabs + bilinear->slab_count; slab++)
        size += (double)slab->node_count *
                (double)(slab->block_size + (size_t)slab->row.sizes[0] * slab->row.sizes[1] +
                         (size_t)slab->column.sizes[0] * slab->column.sizes[1]);
    return size;
}

size_t bilinear_work(const Bilinear *bilinear, int width) {
    int most = 0;
    for (const Slab *slab = bilinear->slabs; slab < bilinear->slabs + bilinear->slab_count; slab++)
        most = (int)fmax(most, slab->row.sizes[1] + slab->column.sizes[1]);
    return (size_t)NODES_IN_CACHE * most * width;
}

static void apply_slab(const Slab *slab, int width, const double *in, double *out, double *work) {
    const Channel *row = &slab->row, *column = &slab->column;
    int in_size = column->sizes[1] * width, out_size = row->sizes[1] * width;
    double *read = work, *bent = work + (size_t)NODES_IN_CACHE * in_size;
    for (size_t first = 0; first < slab->node_count; first += NODES_IN_CACHE) {
        int count = (int)fmin(NODES_IN_CACHE, (double)(slab->node_count - first));
        transposed_product(&(TransposedProduct){count, in_size, column->sizes[0], slab->turned + first,
                                                in + (size_t)column->first * width, read, slab->node_count,
                                                in_size, in_size, true});
        for (size_t p = 0; p < (size_t)count; p++)
            transposed_product(&(TransposedProduct){
                row->sizes[1], width, column->sizes[1], slab->blocks + (first + p) * slab->block_size,
                read + p * in_size, bent + p * out_size, row->sizes[1], width, width, true});
        transposed_product(
            &(TransposedProduct){row->sizes[0], out_size, count, row->tables[0] + first * row->sizes[0], bent,
                                 out + (size_t)row->first * width, row->sizes[0], out_size, out_size, false});
    }
}

void bilinear_apply(const Bilinear *bilinear, int width, const double *in, double *out, double *work) {
    for (int k = 0; k < bilinear->slab_count; k++)
        apply_slab(&bilinear->slabs[k], width, in, out, work);
}

// For one function of the column's first basis at a time.
static void write_slab(Arena *arena, const Slab *slab, double *matrix, size_t stride) {
    size_t count = slab->node_count, rows = slab->row.sizes[0], across = slab->row.sizes[1],
           size = slab->block_size;
    size_t columns_across = slab->column.sizes[1];
    double *scaled = NEW(arena, double, count *rows), *sums = NEW(arena, double, rows *size);
    for (size_t j = 0; j < (size_t)slab->column.sizes[0]; j++) {
        for (size_t p = 0; p < count; p++)
            for (size_t i = 0; i < rows; i++)
                scaled[p * rows + i] = slab->turned[j * count + p] * slab->row.tables[0][p * rows + i];
        transposed_product(&(TransposedProduct){(int)rows, (int)size, (int)count, scaled, slab->blocks, sums,
                                                rows, size, size, true});
        for (size_t b = 0; b < columns_across; b++)
            for (size_t i = 0; i < rows; i++)
                for (size_t a = 0; a < across; a++)
                    matrix[(j * columns_across + b) * stride + i * across + a] +=
                        sums[i * size + b * across + a];
    }
}

// With one input the blocks are single numbers, and the whole slab is one product.
static void write_line(Arena *arena, const Slab *slab, double *matrix, size_t stride) {
    int count = (int)slab->node_count, rows = slab->row.sizes[0];
    double *scaled = COPY(arena, double, slab->row.tables[0], slab->node_count *rows);
    for (size_t p = 0; p < slab->node_count; p++)
        cblas_dscal(rows, slab->blocks[p * slab->block_size], scaled + p * rows, 1);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, slab->column.sizes[0], rows, count, 1,
                slab->turned, count, scaled, rows, 1, matrix, (int)stride);
}

void bilinear_write(Arena *arena, const Bilinear *bilinear, Block block, double *matrix) {
    for (const Slab *slab = bilinear->slabs; slab < bilinear->slabs + bilinear->slab_count; slab++) {
        int column = slab->column.first - block.first_column, row = slab->row.first - block.first_row;
        if (column < 0 || column >= block.columns)
            continue;
        Arena *scratch = arena_create(arena);
        (slab->row.sizes[1] * slab->column.sizes[1] == 1 ? write_line : write_slab)(
            scratch, slab, matrix + (size_t)column * block.rows + row, block.rows);
        arena_free(scratch);
    }
}
