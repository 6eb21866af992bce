"""What measure.py runs."""

from struct import pack

SHARPEN = "0 -1 0 -1 5 -1 0 -1 0"
# Pixel format, the OpenCL filter, and the like filter in C.
FFMPEG = {
    "unsharp": ("yuv420p", "unsharp_opencl", "unsharp"),
    "avgblur": ("yuv420p", "avgblur_opencl=3", "avgblur=3"),
    "convolution": ("yuv420p", f"convolution_opencl={SHARPEN}", f"convolution={SHARPEN}"),
    "sobel": ("yuv420p", "sobel_opencl", "sobel"),
    "dilation": ("gray16le", "dilation_opencl", "dilation"),
    "nlmeans": ("yuv420p", "nlmeans_opencl=s=4:p=3:r=3", "nlmeans=s=4:p=3:r=3"),
}
OPENCV = {
    "hsv": "cv2.cvtColor(colour, cv2.COLOR_BGR2HSV)",
    "resize": "cv2.resize(colour, None, fx=1.3, fy=1.3)",
    "area": "cv2.resize(colour, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)",
    "warp": "cv2.warpAffine(colour, cv2.getRotationMatrix2D((640, 360), 17, 1.1), (1280, 720))",
    "gaussian": "cv2.GaussianBlur(colour, (7, 7), 1.5)",
    "filter2d": "cv2.filter2D(real, -1, np.float32(np.arange(25).reshape(5, 5) / 300))",
    "erode": "cv2.erode(grey, np.ones((5, 5), np.uint8))",
    "pyramid": "cv2.pyrDown(rgba)",
    "harris": "cv2.cornerHarris(grey, 3, 3, 0.04)",
    "equalize": "cv2.equalizeHist(grey)",
    "dft": "cv2.dft(square, flags=cv2.DFT_COMPLEX_OUTPUT)",
    "denoise": "cv2.fastNlMeansDenoising(small, None, 5, 5, 9)",
}
# Modules on top of the default pipeline: name, version, parameters.
DARKTABLE = {
    "denoise": [
        ("sharpen", 1, pack("3f", 2, 0.5, 0.5)),
        ("nlmeans", 2, pack("4f", 2, 50, 0.5, 1)),
        ("velvia", 2, pack("2f", 25, 1)),
    ],
}
