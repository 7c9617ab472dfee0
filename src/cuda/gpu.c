#include "cuda/gpu.h"

#include <dlfcn.h>
#include <string.h>

enum { LEAST_PARCEL_BYTES = 1 << 16 };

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

GpuParcel gpu_parcel_in(Arena *arena, const Gpu *gpu, void *memory, size_t bytes) {
    Arena *scratch = arena_create(arena);
    return (GpuParcel){arena, scratch, gpu, memory, NEW(scratch, char, bytes), 0, bytes};
}

GpuParcel gpu_parcel_open(Arena *arena, const Gpu *gpu) {
    return gpu_parcel_in(arena, gpu, nullptr, 0);
}

void *gpu_pack(GpuParcel *parcel, const void *from, size_t bytes) {
    if (!bytes)
        return nullptr;
    size_t taken = gpu_aligned(bytes);
    if (parcel->used + taken > parcel->room) {
        gpu_upload(parcel->gpu, parcel->on_gpu, parcel->staged, parcel->used);
        parcel->room = 2 * parcel->room + (taken > LEAST_PARCEL_BYTES ? taken : LEAST_PARCEL_BYTES);
        parcel->on_gpu = gpu_alloc(parcel->arena, parcel->gpu, parcel->room, 1);
        parcel->staged = NEW(parcel->scratch, char, parcel->room);
        parcel->used = 0;
    }
    memcpy(parcel->staged + parcel->used, from, bytes);
    parcel->used += taken;
    return parcel->on_gpu + parcel->used - taken;
}

void gpu_parcel_close(GpuParcel *parcel) {
    gpu_upload(parcel->gpu, parcel->on_gpu, parcel->staged, parcel->used);
    arena_free(parcel->scratch);
}
