#include "cuda/gpu.h"

#include <dlfcn.h>

const Gpu *gpu_open(Arena *arena, const char *module) {
    // It is never unloaded: CUDA keeps threads of its own.
    void *library = dlopen(module, RTLD_NOW | RTLD_LOCAL);
    const GpuCalls *calls = library ? dlsym(library, "pinnace_gpu_calls") : nullptr;
    if (!calls)
        fail(ERROR_MACHINE,
             "--device cuda: the CUDA module did not load (%s). It needs a build with -DPINNACE_CUDA=ON, and "
             "that toolkit's cuBLAS and cuSOLVER; or use --device cpu",
             dlerror());
    Gpu *gpu = NEW(arena, Gpu, 1);
    *gpu = (Gpu){.calls = calls, .fail = fail};
    arena_defer(arena, calls->close, gpu);
    calls->open(gpu);
    return gpu;
}

void *gpu_try_alloc(Arena *arena, const Gpu *gpu, size_t bytes) {
    void *memory = gpu->calls->allocate(gpu, bytes ? bytes : 1);
    if (memory)
        arena_defer(arena, gpu->calls->release, memory);
    return memory;
}

void gpu_fail_for_memory(const Gpu *gpu, size_t bytes) {
    fail(ERROR_MACHINE,
         "--device cuda: %s is out of memory: %.3g MB more were needed. Free some of it, or use --device cpu",
         gpu->name, (double)bytes / 1e6);
}

void *gpu_alloc(Arena *arena, const Gpu *gpu, size_t count, size_t size) {
    void *memory = gpu_try_alloc(arena, gpu, count * size);
    if (!memory)
        gpu_fail_for_memory(gpu, count * size);
    return memory;
}

void *gpu_copy_of(Arena *arena, const Gpu *gpu, const void *from, size_t count, size_t size) {
    if (!count)
        return nullptr;
    void *copy = gpu_alloc(arena, gpu, count, size);
    gpu_upload(gpu, copy, from, count * size);
    return copy;
}
