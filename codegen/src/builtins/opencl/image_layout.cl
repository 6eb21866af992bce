// What follows from an image's descriptor. It is a function of its own so that fitted code can know the answer.

#include "image.h"

uint PURE is_compact(image picture)
{
    ulong slices = max(descriptor_depth(picture), descriptor_layers(picture));
    return (slices - 1) * descriptor_slice_pitch(picture) + descriptor_height(picture) * descriptor_row_pitch(picture) <=
           INT_MAX;
}

uint PURE has_known_format(image picture) { return false; }
