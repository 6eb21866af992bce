/* A program with no race, in which the driver's threads do the work. With an argument, its callback has one. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { ROUNDS = 20, WORDS = 64 };

static int input[WORDS], output[WORDS], total;
/* Relaxed, so that it orders nothing. */
static atomic_int callbacks;

static void add(cl_event event, cl_int status, void *data) {
    total += output[0];
    atomic_fetch_add_explicit(&callbacks, 1, memory_order_relaxed);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL)) return 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
        cl_mem buffer = clCreateBuffer(context, 0, sizeof input, NULL, NULL);
        cl_event gate = clCreateUserEvent(context, NULL), done;
        input[0] = round;
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof input, input, 1, &gate, NULL);
        clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof output, output, 0, NULL, &done);
        clSetEventCallback(done, CL_COMPLETE, add, NULL);
        clReleaseMemObject(buffer);
        clSetUserEventStatus(gate, CL_COMPLETE);
        while (atomic_load_explicit(&callbacks, memory_order_relaxed) < round) usleep(1000);
        if (argc > 1) total++;
        clFinish(queue);
        if (output[0] != round) return 3;
        clReleaseEvent(gate);
        clReleaseEvent(done);
        clReleaseCommandQueue(queue);
    }
    return clReleaseContext(context);
}
