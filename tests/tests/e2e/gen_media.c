// Shares VA-API surfaces with OpenCL as an application does. With an argument, the surfaces are to be refused.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <CL/cl_va_api_media_sharing_intel.h>
#include <assert.h>
#include <fcntl.h>
#include <string.h>
#include <va/va_drm.h>
#include <va/va_drmcommon.h>

enum { WIDTH = 150, HEIGHT = 38 };

static const char *SOURCE = "kernel void invert(read_only image2d_t from, write_only image2d_t to) {"
                            "    int2 at = (int2)(get_global_id(0), get_global_id(1));"
                            "    write_imagef(to, at, 1 - read_imagef(from, at));"
                            "}";

static VADisplay display;
static cl_platform_id platform;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_int error;

#define CALL(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))
#define ACQUIRE(count, planes) CALL(clEnqueueAcquireVA_APIMediaSurfacesINTEL)(queue, count, planes, 0, 0, 0)
#define RELEASE(count, planes) CALL(clEnqueueReleaseVA_APIMediaSurfacesINTEL)(queue, count, planes, 0, 0, 0)

static cl_mem plane_of(VASurfaceID *surface, cl_uint plane) {
    return CALL(clCreateFromVA_APIMediaSurfaceINTEL)(context, CL_MEM_READ_WRITE, surface, plane, &error);
}

static unsigned char pattern(int frame, int plane, int x, int y) { return frame * 77 + plane * 101 + x * 3 + y * 7; }

// Gives a surface the pattern of a frame, or checks that it has the inverse.
static void visit(VASurfaceID surface, int sample_size, int frame, int is_check) {
    VAImage image;
    unsigned char *bytes;
    VAImageFormat format = {sample_size == 1 ? VA_FOURCC_NV12 : VA_FOURCC_P010};
    assert(!vaCreateImage(display, &format, WIDTH, HEIGHT, &image) && !vaMapBuffer(display, image.buf, (void **)&bytes));
    assert(!is_check || !vaGetImage(display, surface, 0, 0, WIDTH, HEIGHT, image.image_id));
    for (int plane = 0; plane < 2; plane++)
        for (int y = 0; y < HEIGHT >> plane; y++)
            for (int x = 0; x < WIDTH * sample_size; x++) {
                unsigned char *byte = bytes + image.offsets[plane] + y * image.pitches[plane] + x;
                assert(!is_check || *byte == 255 - pattern(frame, plane, x, y));
                *byte = pattern(frame, plane, x, y);
            }
    assert(is_check || !vaPutImage(display, surface, image.image_id, 0, 0, WIDTH, HEIGHT, 0, 0, WIDTH, HEIGHT));
    vaDestroyImage(display, image.image_id);
}

static cl_int invert(cl_mem from, cl_mem to, int plane) {
    size_t size[] = {WIDTH >> plane, HEIGHT >> plane};
    assert(!clSetKernelArg(kernel, 0, sizeof from, &from) && !clSetKernelArg(kernel, 1, sizeof to, &to));
    return clEnqueueNDRangeKernel(queue, kernel, 2, 0, size, 0, 0, 0, 0);
}

static void check_luma(cl_mem image, int sample_size, int frame) {
    unsigned char rows[HEIGHT][WIDTH * 2];
    size_t origin[3] = {0}, size[] = {WIDTH, HEIGHT, 1};
    assert(!clEnqueueReadImage(queue, image, CL_TRUE, origin, size, sizeof *rows, 0, rows, 0, 0, 0));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH * sample_size; x++) assert(rows[y][x] == pattern(frame, 0, x, y));
}

// Without VA-API's help, the tiling is what the kernel driver was told.
static void check_dma_buf(VASurfaceID surface, cl_mem like, int sample_size, int frame) {
    VADRMPRIMESurfaceDescriptor exported;
    assert(!vaExportSurfaceHandle(display, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                                  VA_EXPORT_SURFACE_READ_ONLY | VA_EXPORT_SURFACE_SEPARATE_LAYERS, &exported));
    cl_image_format format;
    assert(!clGetImageInfo(like, CL_IMAGE_FORMAT, sizeof format, &format, 0));
    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT, .image_row_pitch = exported.layers[0].pitch[0]};
    cl_mem_properties properties[] = {CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, exported.objects[0].fd, 0};
    cl_mem image = clCreateImageWithProperties(context, properties, 0, &format, &shape, 0, &error);
    assert(!error && !CALL(clEnqueueAcquireExternalMemObjectsKHR)(queue, 1, &image, 0, 0, 0));
    check_luma(image, sample_size, frame);
    clReleaseMemObject(image);
}

static void share(unsigned format, int sample_size) {
    VASurfaceID surfaces[2], absent = 99, *given;
    assert(!vaCreateSurfaces(display, format, WIDTH, HEIGHT, surfaces, 2, 0, 0));
    cl_mem planes[4];
    for (int index = 0; index < 4; index++) assert((planes[index] = plane_of(surfaces + index / 2, index % 2)));
    assert(!plane_of(surfaces, 2) && error == CL_INVALID_VALUE);
    assert(!plane_of(&absent, 0) && error == CL_INVALID_VA_API_MEDIA_SURFACE_INTEL);
    cl_uint plane;
    assert(!clGetImageInfo(planes[3], CL_IMAGE_VA_API_PLANE_INTEL, sizeof plane, &plane, 0) && plane == 1);
    assert(!clGetMemObjectInfo(planes[3], CL_MEM_VA_API_MEDIA_SURFACE_INTEL, sizeof given, &given, 0));
    assert(given == surfaces + 1);

    for (int frame = 0; frame < 2; frame++) {
        visit(surfaces[0], sample_size, frame, 0);
        assert(invert(planes[0], planes[2], 0) == CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL);
        assert(RELEASE(4, planes) == CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL);
        assert(!ACQUIRE(4, planes));
        assert(ACQUIRE(1, planes) == CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL);
        check_luma(planes[0], sample_size, frame);
        assert(!invert(planes[0], planes[2], 0) && !invert(planes[1], planes[3], 1) && !RELEASE(4, planes));
        visit(surfaces[1], sample_size, frame, 1);
    }
    check_dma_buf(surfaces[0], planes[0], sample_size, 1);
    for (int index = 0; index < 4; index++) clReleaseMemObject(planes[index]);
}

int main(int count, char **arguments) {
    int major, minor;
    cl_device_id device;
    display = vaGetDisplayDRM(open("/dev/dri/renderD128", O_RDWR));
    assert(!vaInitialize(display, &major, &minor) && !clGetPlatformIDs(1, &platform, 0));
    assert(!CALL(clGetDeviceIDsFromVA_APIMediaAdapterINTEL)(platform, CL_VA_API_DISPLAY_INTEL, display,
                                                            CL_PREFERRED_DEVICES_FOR_VA_API_INTEL, 1, &device, 0));
    cl_context_properties properties[] = {CL_CONTEXT_VA_API_DISPLAY_INTEL, (cl_context_properties)display, 0};
    assert((context = clCreateContext(properties, 1, &device, 0, 0, 0)));
    if (count > 1) {
        VASurfaceID surface;
        assert(!vaCreateSurfaces(display, VA_RT_FORMAT_YUV420, WIDTH, HEIGHT, &surface, 1, 0, 0));
        assert(!plane_of(&surface, 0) && error == CL_INVALID_VA_API_MEDIA_SURFACE_INTEL);
        return 0;
    }
    queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, 0, 0);
    assert(!clBuildProgram(program, 0, 0, "", 0, 0) && (kernel = clCreateKernel(program, "invert", 0)));
    share(VA_RT_FORMAT_YUV420, 1);
    share(VA_RT_FORMAT_YUV420_10, 2);
}
