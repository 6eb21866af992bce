// A stand-in VA-API driver, for the real libva to load as `standin_drv_video.so`. It decodes nothing, but its NV12 and
// P010 surfaces are objects of the simulated GPU, tiled as a decoder's are.
//
// STANDIN_MODIFIER is their DRM format modifier; the default is Y tiling. Like a decoder's, a write happens only when
// something waits for it.

#include <libdrm/drm_fourcc.h>
#include <libdrm/i915_drm.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <va/va_backend.h>
#include <va/va_drmcommon.h>

enum { MOST = 256, TILE_WIDTH = 128, TILE_HEIGHT = 32, COLUMN = 16 };

// Luma, and then pairs of chroma samples from `chroma_row` on.
typedef struct {
    unsigned fourcc, width, height, pitch, chroma_row, size;
    unsigned char *bytes;
} Frame;

static struct {
    Frame frame;
    unsigned handle;
    Frame pending;
} surfaces[MOST];
// An image and its buffer have the same number.
static Frame images[MOST];
static uint64_t modifier = I915_FORMAT_MOD_Y_TILED;
static bool swizzles;

static int node(VADriverContextP context) { return ((struct drm_state *)context->drm_state)->fd; }

static unsigned round_up(unsigned value, unsigned unit) { return (value + unit - 1) / unit * unit; }

static unsigned row_bytes(const Frame *frame) {
    return round_up(frame->width, 2) * (frame->fourcc == VA_FOURCC_P010 ? 2 : 1);
}

static Frame shaped(unsigned fourcc, unsigned width, unsigned height) {
    Frame frame = {fourcc, width, height, .chroma_row = round_up(height, TILE_HEIGHT)};
    frame.pitch = round_up(row_bytes(&frame), TILE_WIDTH);
    frame.size = frame.pitch * (frame.chroma_row + round_up((height + 1) / 2, TILE_HEIGHT));
    return frame;
}

static void copy(Frame *surface, Frame *image, bool to_surface) {
    for (unsigned row = 0; row < image->height + (image->height + 1) / 2; row++) {
        unsigned y = row < image->height ? row : row - image->height + surface->chroma_row;
        unsigned image_y = row < image->height ? row : row - image->height + image->chroma_row;
        for (unsigned x = 0; x < row_bytes(image); x += COLUMN) {
            unsigned tiled = (y - y % TILE_HEIGHT) * surface->pitch + x * TILE_HEIGHT + y % TILE_HEIGHT * COLUMN;
            if (swizzles) tiled ^= tiled >> 3 & 64;
            unsigned char *own = surface->bytes + (modifier == DRM_FORMAT_MOD_LINEAR ? y * surface->pitch + x : tiled);
            unsigned char *other = image->bytes + image_y * image->pitch + x;
            memcpy(to_surface ? own : other, to_surface ? other : own, COLUMN);
        }
    }
}

static bool exists(VASurfaceID id) { return id < MOST && surfaces[id].frame.bytes; }

static VAStatus create_surfaces(VADriverContextP context, unsigned format, unsigned width, unsigned height,
                                VASurfaceID *ids, unsigned count, VASurfaceAttrib *attributes, unsigned attribute_count) {
    for (unsigned id = 0; count; id++) {
        if (id == MOST) return VA_STATUS_ERROR_ALLOCATION_FAILED;
        if (exists(id)) continue;
        Frame frame = shaped(format == VA_RT_FORMAT_YUV420 ? VA_FOURCC_NV12 : VA_FOURCC_P010, width, height);
        struct drm_i915_gem_create object = {.size = frame.size};
        if (ioctl(node(context), DRM_IOCTL_I915_GEM_CREATE, &object)) return VA_STATUS_ERROR_ALLOCATION_FAILED;
        unsigned mode = modifier == DRM_FORMAT_MOD_LINEAR ? I915_TILING_NONE : I915_TILING_Y;
        struct drm_i915_gem_set_tiling tiling = {object.handle, mode, frame.pitch};
        struct drm_i915_gem_mmap_offset map = {object.handle, .flags = I915_MMAP_OFFSET_WC};
        if (ioctl(node(context), DRM_IOCTL_I915_GEM_SET_TILING, &tiling) ||
            ioctl(node(context), DRM_IOCTL_I915_GEM_MMAP_OFFSET, &map))
            return VA_STATUS_ERROR_OPERATION_FAILED;
        swizzles = tiling.swizzle_mode == I915_BIT_6_SWIZZLE_9;
        frame.bytes = mmap(0, frame.size, PROT_READ | PROT_WRITE, MAP_SHARED, node(context), map.offset);
        surfaces[id].frame = frame, surfaces[id].handle = object.handle;
        *ids++ = id, count--;
    }
    return VA_STATUS_SUCCESS;
}

static VAStatus sync_surface(VADriverContextP context, VASurfaceID id) {
    if (!exists(id)) return VA_STATUS_ERROR_INVALID_SURFACE;
    if (surfaces[id].pending.bytes) copy(&surfaces[id].frame, &surfaces[id].pending, true);
    free(surfaces[id].pending.bytes);
    surfaces[id].pending.bytes = 0;
    return VA_STATUS_SUCCESS;
}

static VAStatus destroy_surfaces(VADriverContextP context, VASurfaceID *ids, int count) {
    for (VASurfaceID *id = ids; id < ids + count; id++) {
        if (sync_surface(context, *id)) return VA_STATUS_ERROR_INVALID_SURFACE;
        munmap(surfaces[*id].frame.bytes, surfaces[*id].frame.size);
        ioctl(node(context), DRM_IOCTL_GEM_CLOSE, &(struct drm_gem_close){surfaces[*id].handle});
        surfaces[*id].frame.bytes = 0;
    }
    return VA_STATUS_SUCCESS;
}

static VAStatus export_surface(VADriverContextP context, VASurfaceID id, uint32_t type, uint32_t flags, void *out) {
    if (!exists(id)) return VA_STATUS_ERROR_INVALID_SURFACE;
    if (type != VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2 || !(flags & VA_EXPORT_SURFACE_SEPARATE_LAYERS))
        return VA_STATUS_ERROR_UNSUPPORTED_MEMORY_TYPE;
    struct drm_prime_handle prime = {surfaces[id].handle, DRM_CLOEXEC | DRM_RDWR};
    if (ioctl(node(context), DRM_IOCTL_PRIME_HANDLE_TO_FD, &prime)) return VA_STATUS_ERROR_OPERATION_FAILED;
    Frame frame = surfaces[id].frame;
    bool deep = frame.fourcc == VA_FOURCC_P010;
    *(VADRMPRIMESurfaceDescriptor *)out = (VADRMPRIMESurfaceDescriptor){
        frame.fourcc, frame.width, frame.height, 1, {{prime.fd, frame.size, modifier}}, 2,
        {{deep ? DRM_FORMAT_R16 : DRM_FORMAT_R8, 1, {0}, {0}, {frame.pitch}},
         {deep ? DRM_FORMAT_GR1616 : DRM_FORMAT_GR88, 1, {0}, {frame.chroma_row * frame.pitch}, {frame.pitch}}}};
    return VA_STATUS_SUCCESS;
}

static VAStatus image_formats(VADriverContextP context, VAImageFormat *formats, int *count) {
    formats[0] = (VAImageFormat){VA_FOURCC_NV12, VA_LSB_FIRST, 12};
    formats[1] = (VAImageFormat){VA_FOURCC_P010, VA_LSB_FIRST, 24};
    *count = 2;
    return VA_STATUS_SUCCESS;
}

static VAStatus create_image(VADriverContextP context, VAImageFormat *format, int width, int height, VAImage *image) {
    for (unsigned id = 0; id < MOST; id++) {
        if (images[id].bytes) continue;
        Frame frame = shaped(format->fourcc, width, height);
        frame.bytes = calloc(frame.size, 1);
        images[id] = frame;
        *image = (VAImage){id, *format, id, width, height, frame.size, 2, {frame.pitch, frame.pitch},
                           {0, frame.chroma_row * frame.pitch}};
        return VA_STATUS_SUCCESS;
    }
    return VA_STATUS_ERROR_ALLOCATION_FAILED;
}

static VAStatus destroy_image(VADriverContextP context, VAImageID id) {
    free(images[id].bytes);
    images[id].bytes = 0;
    return VA_STATUS_SUCCESS;
}

static VAStatus map_buffer(VADriverContextP context, VABufferID id, void **bytes) {
    *bytes = images[id].bytes;
    return VA_STATUS_SUCCESS;
}

// Whole images only, here and in `put_image`.
static VAStatus get_image(VADriverContextP context, VASurfaceID id, int x, int y, unsigned width, unsigned height,
                          VAImageID image) {
    if (sync_surface(context, id)) return VA_STATUS_ERROR_INVALID_SURFACE;
    copy(&surfaces[id].frame, &images[image], false);
    return VA_STATUS_SUCCESS;
}

static VAStatus put_image(VADriverContextP context, VASurfaceID id, VAImageID image, int x, int y, unsigned width,
                          unsigned height, int to_x, int to_y, unsigned to_width, unsigned to_height) {
    if (sync_surface(context, id)) return VA_STATUS_ERROR_INVALID_SURFACE;
    surfaces[id].pending = images[image];
    surfaces[id].pending.bytes = memcpy(malloc(images[image].size), images[image].bytes, images[image].size);
    return VA_STATUS_SUCCESS;
}

static VAStatus succeed(void) { return VA_STATUS_SUCCESS; }

static VAStatus unimplemented(void) { return VA_STATUS_ERROR_UNIMPLEMENTED; }

// libva looks for this name with each minor version, down to 0.
VAStatus __vaDriverInit_1_0(VADriverContextP context) {
    const char *chosen = getenv("STANDIN_MODIFIER");
    if (chosen) modifier = strtoull(chosen, 0, 0);
    context->str_vendor = "A stand-in driver for gensim";
    context->max_profiles = context->max_entrypoints = context->max_attributes = 1;
    context->max_subpic_formats = context->max_display_attributes = 1;
    context->max_image_formats = 2;

    // libva refuses a driver that leaves out any of the older functions.
    struct VADriverVTable *table = context->vtable;
    for (void **entry = (void **)table; entry <= (void **)&table->vaSetDisplayAttributes; entry++) *entry = unimplemented;
    table->vaTerminate = (void *)succeed;
    table->vaUnmapBuffer = (void *)succeed;
    table->vaCreateSurfaces2 = create_surfaces;
    table->vaDestroySurfaces = destroy_surfaces;
    table->vaSyncSurface = sync_surface;
    table->vaExportSurfaceHandle = export_surface;
    table->vaQueryImageFormats = image_formats;
    table->vaCreateImage = create_image;
    table->vaDestroyImage = destroy_image;
    table->vaMapBuffer = map_buffer;
    table->vaGetImage = get_image;
    table->vaPutImage = put_image;
    return VA_STATUS_SUCCESS;
}
