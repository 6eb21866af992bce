// A stand-in for libcuda.so.1, with two GPUs of 128 MiB.
//
// As on a real GPU, the host cannot touch device memory, one GPU cannot touch the other's, and freed memory is handed
// out again as it was left. Work is done at once. No PTX is run: cuLaunchKernel knows the tests' kernels by name.

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef uint64_t word;

enum { SUCCESS, INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700, NOT_SUPPORTED = 801 };
enum { HOST_MEMORY = 1, DEVICE_MEMORY };
enum { GPUS = 2, PINNED = GPUS, PAGE = 4096, CAPACITY = 128 << 20, PAGES = CAPACITY / PAGE, MOST_CONTEXTS = 8 };

// The memory of a GPU, or pinned memory.
static struct arena {
    word start;
    char *bytes;
    // For each page, the address just past the block that it is part of; 0 if it is free.
    word ends[PAGES];
} arenas[GPUS + 1];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int contexts[MOST_CONTEXTS], depth;
static int faults[GPUS];

// For the tests: the bytes that have crossed between the host and a GPU, and how often some calls were made.
_Atomic word mock_bytes_moved, mock_streams, mock_urgent_streams, mock_launches, mock_general_launches;
_Atomic word mock_coarse_launches, mock_allocations, mock_releases;

static int current_gpu(void)
{
    if (depth == 0) {
        fputs("a CUDA call was made with no context\n", stderr);
        abort();
    }
    return contexts[depth - 1];
}

static char *in_arena(int index, word at, word size)
{
    struct arena *arena = &arenas[index];
    word offset = at - arena->start;
    return offset < CAPACITY && at + size <= arena->ends[offset / PAGE] ? arena->bytes + offset : NULL;
}

static char *on_gpu(word at, word size) { return in_arena(current_gpu(), at, size); }
static char *for_kernel(word at, word size) { return on_gpu(at, size) ?: in_arena(PINNED, at, size); }
static bool is_device_address(word at) { return in_arena(0, at, 1) || in_arena(1, at, 1); }
static char *on_host(word at) { return is_device_address(at) ? NULL : (char *)at; }

static int allocate(struct arena *arena, word *at, word size)
{
    word wanted = (size + PAGE - 1) / PAGE, found = 0, page = 0;
    pthread_mutex_lock(&lock);
    while (found < wanted && page < PAGES)
        found = arena->ends[page++] ? 0 : found + 1;
    *at = arena->start + (page - found) * PAGE;
    for (word taken = page - found; found == wanted && taken < page; taken++)
        arena->ends[taken] = *at + size;
    pthread_mutex_unlock(&lock);
    return found == wanted ? SUCCESS : OUT_OF_MEMORY;
}

static int release(int index, word at)
{
    struct arena *arena = &arenas[index];
    if (!in_arena(index, at, 1))
        return INVALID_VALUE;
    pthread_mutex_lock(&lock);
    word page = (at - arena->start) / PAGE, end = arena->ends[page];
    while (page < PAGES && arena->ends[page] == end)
        arena->ends[page++] = 0;
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

static int copy(char *to, const char *from, word size, bool crosses)
{
    if (!to || !from)
        return INVALID_VALUE;
    memcpy(to, from, size);
    mock_bytes_moved += crosses ? size : 0;
    return SUCCESS;
}

static char *map(int protection) { return mmap(NULL, CAPACITY, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

int cuInit(unsigned flags)
{
    for (int index = 0; index <= PINNED; index++) {
        arenas[index].bytes = map(PROT_READ | PROT_WRITE);
        arenas[index].start = (word)(index == PINNED ? arenas[index].bytes : map(PROT_NONE));
    }
    return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int gpu)
{
    enum { WARP_SIZE = 10, MULTIPROCESSORS = 16, PCI_BUS = 33, PCI_DEVICE, RESIDENT_THREADS = 39, MAJOR = 75, MINOR };
    int values[] = {[WARP_SIZE] = 32, [MULTIPROCESSORS] = 4, [PCI_BUS] = 5 + gpu, [PCI_DEVICE] = 2,
                    [RESIDENT_THREADS] = 1536, [MAJOR] = 8, [MINOR] = 6};
    *value = attribute <= MINOR ? values[attribute] : 0;
    return SUCCESS;
}

int cuGetErrorString(int error, const char **text) { return *text = "refused by the mock", SUCCESS; }
int cuDeviceGetCount(int *count) { return *count = GPUS, SUCCESS; }
int cuDeviceGet(int *gpu, int ordinal) { return *gpu = ordinal, SUCCESS; }
int cuDeviceGetName(char *name, int size, int gpu) { return snprintf(name, size, "Mock %d", gpu), SUCCESS; }
int cuDeviceGetUuid_v2(char *uuid, int gpu) { return memset(uuid, gpu + 1, 16), SUCCESS; }
// More than there is, as on a GPU that other processes use.
int cuDeviceTotalMem_v2(word *size, int gpu) { return *size = 8ul * CAPACITY, SUCCESS; }
int cuDevicePrimaryCtxRetain(word *context, int gpu) { return *context = gpu + 1, SUCCESS; }
int cuCtxPushCurrent_v2(word context) { return contexts[depth++] = context - 1, SUCCESS; }
int cuCtxPopCurrent_v2(word *context) { return *context = current_gpu() + 1, depth--, SUCCESS; }

int cuMemAlloc_v2(word *at, word size)
{
    mock_allocations++;
    return allocate(&arenas[current_gpu()], at, size);
}

int cuMemFree_v2(word at)
{
    mock_releases++;
    return release(current_gpu(), at);
}

int cuMemHostAlloc(word *at, word size, unsigned flags) { return allocate(&arenas[PINNED], at, size); }
int cuMemFreeHost(word at) { return release(PINNED, at); }

int cuPointerGetAttributes(unsigned count, int *names, unsigned **values, word at)
{
    **values = is_device_address(at) ? DEVICE_MEMORY : in_arena(PINNED, at, 1) ? HOST_MEMORY : 0;
    return SUCCESS;
}

// A stream, an event or a module is the number of its GPU, above the handles that CUDA reserves.
enum { FIRST_HANDLE = 16 };
static int create(word *handle) { return *handle = FIRST_HANDLE + current_gpu(), SUCCESS; }
static int check(word handle) { return handle == FIRST_HANDLE + (word)current_gpu() ? SUCCESS : INVALID_CONTEXT; }

int cuStreamCreateWithPriority(word *stream, unsigned flags, int priority)
{
    mock_streams++;
    mock_urgent_streams += priority < 0;
    return create(stream);
}

int cuStreamDestroy_v2(word stream) { return check(stream); }
int cuStreamSynchronize(word stream) { return check(stream) ?: faults[current_gpu()]; }
int cuEventCreate(word *event, unsigned flags) { return create(event); }
int cuEventDestroy_v2(word event) { return check(event); }
int cuEventRecord(word event, word stream) { return check(event) ?: check(stream); }
int cuEventSynchronize(word event) { return check(event); }
int cuEventElapsedTime(float *milliseconds, word start, word end) { return *milliseconds = 0.001f, check(start); }
int cuTexObjectCreate(void) { return NOT_SUPPORTED; }
int cuTexObjectDestroy(void) { return INVALID_VALUE; }

int cuMemcpyHtoDAsync_v2(word to, word from, word size, word stream)
{
    return check(stream) ?: copy(for_kernel(to, size), on_host(from), size, true);
}

int cuMemcpyDtoHAsync_v2(word to, word from, word size, word stream)
{
    return check(stream) ?: copy(on_host(to), for_kernel(from, size), size, true);
}

int cuMemcpyDtoDAsync_v2(word to, word from, word size, word stream)
{
    return check(stream) ?: copy(for_kernel(to, size), for_kernel(from, size), size, false);
}

// CUDA_MEMCPY3D.
struct side {
    word origin[3], level;
    unsigned memory_type;
    word host, device, array, reserved, row_pitch, rows_per_slice;
};
struct box {
    struct side from, to;
    word bytes, rows, slices;
};

static char *row_of(const struct side *side, word row, word slice, word size)
{
    word offset = (slice * side->rows_per_slice + row) * side->row_pitch;
    return side->memory_type == HOST_MEMORY ? on_host(side->host + offset) : for_kernel(side->device + offset, size);
}

int cuMemcpy3DAsync_v2(const struct box *box, word stream)
{
    int error = check(stream);
    for (word slice = 0; slice < box->slices; slice++)
        for (word row = 0; row < box->rows && !error; row++)
            error = copy(row_of(&box->to, row, slice, box->bytes), row_of(&box->from, row, slice, box->bytes),
                         box->bytes, box->from.memory_type != box->to.memory_type);
    return error;
}

static int fill(word to, const void *pattern, word size, word count, word stream)
{
    char *bytes = for_kernel(to, size * count);
    if (!bytes || to % size)
        return INVALID_VALUE;
    for (word index = 0; index < count; index++)
        memcpy(bytes + index * size, pattern, size);
    return check(stream);
}

int cuMemsetD8Async(word to, uint8_t value, word count, word stream) { return fill(to, &value, 1, count, stream); }
int cuMemsetD32Async(word to, uint32_t value, word count, word stream) { return fill(to, &value, 4, count, stream); }

// Each kernel takes its first argument and the number of work-items, and returns false if it faults.
typedef bool kernel(word argument, word items);

static bool idle(word argument, word items) { return true; }
static bool stray(word address, word items) { return for_kernel(address, sizeof(int)); }

static bool add(word address, word items)
{
    uint32_t *values = (uint32_t *)for_kernel(address, items * sizeof *values);
    for (word index = 0; values && index < items; index++)
        values[index] += index;
    return values;
}

static bool follow(word address, word items)
{
    word *link = (word *)for_kernel(address, sizeof *link);
    word *next = link ? (word *)for_kernel(*link, sizeof *next) : NULL;
    return next && (++*next, true);
}

// The entries are looked up right after their module is loaded.
static _Thread_local char *latest_module;

int cuModuleLoadDataEx(word *module, const char *text)
{
    free(latest_module);
    latest_module = strdup(text);
    return strstr(text, ".entry") ? create(module) : INVALID_VALUE;
}

int cuModuleUnload(word module) { return check(module); }

struct function {
    kernel *body;
    bool is_general, is_coarse;
    word parameter_words;
};

int cuModuleGetFunction(struct function **function, word module, const char *name)
{
#define IF_NAMED(known) strstr(name, #known "$kernel") == name ? known:
    kernel *body = IF_NAMED(idle) IF_NAMED(stray) IF_NAMED(add) IF_NAMED(follow) NULL;
    char parameter[100];
    int length = snprintf(parameter, sizeof parameter, " %s_param_0[", name);
    const char *declaration = strstr(latest_module, parameter);
    if (!body || !declaration)
        return INVALID_VALUE;
    *function = malloc(sizeof **function);
    bool is_general = strchr(name, '$') == strrchr(name, '$'), is_coarse = strstr(name, "$coarse");
    **function = (struct function){body, is_general, is_coarse, atoi(declaration + length) / sizeof(word)};
    return check(module);
}

int cuFuncGetAttribute(int *value, int attribute, struct function *function)
{
    enum { MOST_THREADS };
    return *value = attribute == MOST_THREADS ? 1024 : 0, SUCCESS;
}

int cuFuncSetAttribute(void) { return SUCCESS; }

// Threads past the extent, with which the parameter's tail starts, do nothing.
static void run(const struct function *function, word threads, const word *parameter)
{
    enum { TAIL_WORDS = 16, ITEMS_PER_COARSE_THREAD = 4 };
    word extent = parameter[function->parameter_words - TAIL_WORDS];
    word items = function->is_coarse ? ITEMS_PER_COARSE_THREAD * threads : threads;
    if (!function->body(*parameter, items < extent ? items : extent))
        faults[current_gpu()] = ILLEGAL_ADDRESS;
}

int cuLaunchKernel(struct function *function, unsigned columns, unsigned rows, unsigned slices, unsigned width,
                   unsigned height, unsigned depth, unsigned shared_memory, word stream, word **parameters)
{
    mock_launches++;
    mock_general_launches += function->is_general;
    mock_coarse_launches += function->is_coarse;
    run(function, (word)columns * width, *parameters);
    return check(stream);
}

// Drivers before CUDA 11.4 lack some of these.
#ifndef WITHOUT_GRAPHS

// CUDA_KERNEL_NODE_PARAMS_v1.
struct launch {
    struct function *function;
    unsigned blocks[3], threads[3], shared_memory;
    word **parameters;
};

// A chain, whose nodes are numbered from 1.
enum { MOST_NODES = 64, MOST_PARAMETER_WORDS = 512 };
struct graph {
    word count;
    struct {
        struct launch launch;
        word parameter[MOST_PARAMETER_WORDS];
    } nodes[MOST_NODES];
};

int cuGraphCreate(struct graph **graph, unsigned flags) { return *graph = calloc(1, sizeof **graph), SUCCESS; }
int cuGraphDestroy(struct graph *graph) { return free(graph), SUCCESS; }
int cuGraphExecDestroy(struct graph *graph) { return free(graph), SUCCESS; }

int cuGraphExecKernelNodeSetParams(struct graph *graph, word node, const struct launch *launch)
{
    if (node - 1 >= graph->count)
        return INVALID_VALUE;
    graph->nodes[node - 1].launch = *launch;
    memcpy(graph->nodes[node - 1].parameter, *launch->parameters, launch->function->parameter_words * sizeof(word));
    return SUCCESS;
}

int cuGraphAddKernelNode(word *node, struct graph *graph, const word *waits, word count, const struct launch *launch)
{
    bool follows_last = graph->count ? count == 1 && *waits == graph->count : count == 0;
    if (!follows_last || graph->count == MOST_NODES)
        return INVALID_VALUE;
    return cuGraphExecKernelNodeSetParams(graph, *node = ++graph->count, launch);
}

int cuGraphInstantiateWithFlags(struct graph **executable, const struct graph *graph, word flags)
{
    return *executable = memcpy(malloc(sizeof *graph), graph, sizeof *graph), SUCCESS;
}

int cuGraphLaunch(const struct graph *graph, word stream)
{
    mock_launches++;
    for (word node = 0; node < graph->count; node++) {
        const struct launch *launch = &graph->nodes[node].launch;
        run(launch->function, (word)launch->blocks[0] * launch->threads[0], graph->nodes[node].parameter);
    }
    return check(stream);
}

#endif
