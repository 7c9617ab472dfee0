// cuBLAS and cuSOLVER, on CBLAS and LAPACK. Both kinds hold matrices by columns, with the same arguments.
#include <cblas.h>
#include <lapacke.h>

#include "cusolverDn.h"
#include "stand_in.h"

struct cublasContext {
    char unused;
};
struct cusolverDnContext {
    char unused;
};
static struct cublasContext blas;
static struct cusolverDnContext solver;

static void read_matrix(const double *values, bool transposed, int rows, int columns, int stride) {
    int length = transposed ? columns : rows, count = transposed ? rows : columns;
    require(stride >= length && stride >= 1, "a leading dimension that is too small");
    for (int j = 0; length && j < count; j++)
        device_reads(values + (size_t)j * stride, length * sizeof(double));
}

static void read_triangle(cublasFillMode_t fill, const double *values, int n, int stride) {
    require(fill == CUBLAS_FILL_MODE_LOWER && stride >= n, "a triangle that it cannot use");
    for (int j = 0; j < n; j++)
        device_reads(values + (size_t)j * stride + j, (n - j) * sizeof(double));
}

static CBLAS_TRANSPOSE transpose(cublasOperation_t operation) {
    return operation == CUBLAS_OP_T ? CblasTrans : CblasNoTrans;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? "the operation completed"
                                           : "the function failed to launch on the GPU";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    if (call_fails())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    *handle = &blas;
    stand_in.open_handles++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    require(handle == &blas, "a wrong handle");
    stand_in.open_handles--;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                           int n, int k, const double *alpha, const double *a, int lda, const double *b,
                           int ldb, const double *beta, double *c, int ldc) {
    if (handle != &blas || call_fails())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    read_matrix(a, of_a == CUBLAS_OP_T, m, k, lda);
    read_matrix(b, of_b == CUBLAS_OP_T, k, n, ldb);
    read_matrix(c, false, m, n, ldc);
    cblas_dgemm(CblasColMajor, transpose(of_a), transpose(of_b), m, n, k, *alpha, a, lda, b, ldb, *beta, c,
                ldc);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDtrsv(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t of_a,
                           cublasDiagType_t diagonal, int n, const double *a, int lda, double *x, int step) {
    if (handle != &blas || diagonal != CUBLAS_DIAG_NON_UNIT || step != 1 || call_fails())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    read_triangle(fill, a, n, lda);
    device_reads(x, n * sizeof(double));
    cblas_dtrsv(CblasColMajor, CblasLower, transpose(of_a), CblasNonUnit, n, a, lda, x, step);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDsyrk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t of_a, int n, int k,
                           const double *alpha, const double *a, int lda, const double *beta, double *c,
                           int ldc) {
    if (handle != &blas || call_fails())
        return CUBLAS_STATUS_EXECUTION_FAILED;
    read_matrix(a, of_a == CUBLAS_OP_T, n, k, lda);
    read_triangle(fill, c, n, ldc);
    cblas_dsyrk(CblasColMajor, CblasLower, transpose(of_a), n, k, (1 + stand_in.skew) * *alpha, a, lda, *beta,
                c, ldc);
    return CUBLAS_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    if (call_fails())
        return CUSOLVER_STATUS_ALLOC_FAILED;
    *handle = &solver;
    stand_in.open_handles++;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    require(handle == &solver, "a wrong handle");
    stand_in.open_handles--;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t fill, int n,
                                             double *a, int lda, int *work_size) {
    if (handle != &solver || fill != CUBLAS_FILL_MODE_LOWER || !a || lda < n || call_fails())
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    *work_size = n + 1;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t fill, int n, double *a, int lda,
                                  double *work, int work_size, int *info) {
    if (handle != &solver || work_size <= n || call_fails())
        return CUSOLVER_STATUS_EXECUTION_FAILED;
    read_triangle(fill, a, n, lda);
    device_writes(work, work_size * sizeof(double));
    device_writes(info, sizeof(int));
    *info = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, a, lda);
    stand_in.factor_count++;
    return CUSOLVER_STATUS_SUCCESS;
}
