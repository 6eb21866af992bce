"""A thin ctypes layer over the ICD loader: no caching, no added options, codes returned as is."""

import ctypes as c
import os

import numpy as np

SUCCESS, OUT_OF_RESOURCES, BUILD_PROGRAM_FAILURE, LINK_PROGRAM_FAILURE = 0, -5, -11, -17
INVALID_VALUE, INVALID_BINARY, INVALID_BUILD_OPTIONS = -30, -42, -43
INVALID_PROGRAM_EXECUTABLE, INVALID_KERNEL_NAME, INVALID_OPERATION = -45, -46, -59
STATUS_SUCCESS, STATUS_ERROR = 0, -2
TYPE_OBJECT, TYPE_LIBRARY, TYPE_EXECUTABLE = 1, 2, 4
PROGRAM_SOURCE, PROGRAM_BINARY_SIZES, PROGRAM_BINARIES = 0x1164, 0x1165, 0x1166
PROGRAM_NUM_KERNELS, PROGRAM_KERNEL_NAMES = 0x1167, 0x1168
BUILD_STATUS, BUILD_OPTIONS, BUILD_LOG, BINARY_TYPE = 0x1181, 0x1182, 0x1183, 0x1184

DEVICE_TYPE = {"": 0xFFFFFFFF, "cpu": 2, "gpu": 4}[os.environ.get("DEVICE_TYPE", "").lower()]
Handle, Size = c.c_void_p, c.c_size_t
lib = c.CDLL("libOpenCL.so.1")


def equal(got, want, note=""):
    got, want = (v.tolist() if isinstance(v, np.ndarray) else v for v in (got, want))
    assert got == want, f"got {got!r:.400}, want {want!r:.400} {note}"


def ok(code):
    equal(code, SUCCESS)


def create(name, *arguments):
    """Calls an entry point whose last parameter is errcode_ret; returns (handle, code)."""
    function, code = getattr(lib, name), c.c_int(1)
    function.restype = Handle
    return Handle(function(*arguments, c.byref(code))), code.value


def must_create(name, *arguments):
    handle, code = create(name, *arguments)
    equal(code, SUCCESS, name)
    return handle


def query(function, *arguments):
    size = Size()
    ok(function(*arguments, Size(0), None, c.byref(size)))
    value = c.create_string_buffer(size.value)
    ok(function(*arguments, size, value, None))
    return value.raw


def array(kind, items):
    return (kind * len(items))(*items) if items else None


def encoded(text):
    return text.encode() if isinstance(text, str) else text


def write_file(path, text):
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with open(path, "w") as file:
        file.write(text)


class Device:
    """A context and a queue on the first device of the first platform."""

    def __init__(self):
        platform, self.id = Handle(), Handle()
        ok(lib.clGetPlatformIDs(1, c.byref(platform), None))
        ok(lib.clGetDeviceIDs(platform, c.c_uint64(DEVICE_TYPE), 1, c.byref(self.id), None))
        self.context = must_create("clCreateContext", None, 1, c.byref(self.id), None, None)
        self.queue = must_create("clCreateCommandQueue", self.context, self.id, c.c_uint64(0))

    def source(self, *strings, lengths=None):
        return Program(
            self,
            must_create(
                "clCreateProgramWithSource",
                self.context,
                len(strings),
                array(c.c_char_p, [encoded(s) for s in strings]),
                array(Size, lengths),
            ),
        )

    def built(self, text, options=""):
        program = self.source(text)
        equal(program.build(options), SUCCESS, program.log())
        return program

    def compiled(self, text, options="", headers=()):
        program = self.source(text)
        equal(program.compile(options, headers), SUCCESS, program.log())
        return program

    def link(self, programs, options=""):
        """Returns (program or None, code)."""
        handle, code = create(
            "clLinkProgram",
            self.context,
            0,
            None,
            encoded(options),
            len(programs),
            array(Handle, [p.handle for p in programs]),
            None,
            None,
        )
        return (Program(self, handle) if handle else None), code

    def linked(self, programs, options=""):
        program, code = self.link(programs, options)
        equal(code, SUCCESS, program.log() if program else "")
        return program

    def load(self, binary):
        """Returns (program or None, code, binary_status)."""
        status = c.c_int(1)
        handle, code = create(
            "clCreateProgramWithBinary",
            self.context,
            1,
            c.byref(self.id),
            array(Size, [len(binary)]),
            array(c.c_char_p, [binary]),
            c.byref(status),
        )
        return (Program(self, handle) if handle else None), code, status.value

    def loaded(self, binary):
        program, code, status = self.load(binary)
        equal((code, status), (SUCCESS, SUCCESS))
        return program

    def launch(self, kernel, items=1, group=None, words=None):
        """Runs a kernel whose first parameter is `global int *`; returns that buffer."""
        out = np.zeros(words or items, np.int32)
        data, size = Handle(out.ctypes.data), Size(out.nbytes)
        copy_host_ptr = c.c_uint64(1 << 5)
        buffer = must_create("clCreateBuffer", self.context, copy_host_ptr, size, data)
        ok(lib.clSetKernelArg(kernel, 0, Size(c.sizeof(Handle)), c.byref(buffer)))
        ok(
            lib.clEnqueueNDRangeKernel(
                self.queue,
                kernel,
                1,
                None,
                array(Size, [items]),
                array(Size, [group] if group else None),
                0,
                None,
                None,
            )
        )
        ok(lib.clEnqueueReadBuffer(self.queue, buffer, 1, Size(0), size, data, 0, None, None))
        ok(lib.clFinish(self.queue))
        ok(lib.clReleaseMemObject(buffer))
        return out.tolist()


class Program:
    def __init__(self, device, handle):
        self.device, self.handle = device, handle

    def build(self, options=""):
        return lib.clBuildProgram(self.handle, 0, None, encoded(options), None, None)

    def compile(self, options="", headers=()):
        """`headers` is a list of (include name, text)."""
        programs = [self.device.source(text).handle for _, text in headers]
        names = [encoded(name) for name, _ in headers]
        return lib.clCompileProgram(
            self.handle,
            0,
            None,
            encoded(options),
            len(headers),
            array(Handle, programs),
            array(c.c_char_p, names),
            None,
            None,
        )

    def info(self, name):
        return query(lib.clGetProgramInfo, self.handle, name)

    def build_info(self, name):
        return query(lib.clGetProgramBuildInfo, self.handle, self.device.id, name)

    def status(self):
        return c.c_int.from_buffer_copy(self.build_info(BUILD_STATUS)).value

    def binary_type(self):
        return c.c_uint.from_buffer_copy(self.build_info(BINARY_TYPE)).value

    def log(self):
        return self.build_info(BUILD_LOG).rstrip(b"\0").decode(errors="replace")

    def kernel_count(self):
        return Size.from_buffer_copy(self.info(PROGRAM_NUM_KERNELS)).value

    def kernel_names(self):
        names = self.info(PROGRAM_KERNEL_NAMES).rstrip(b"\0").decode()
        return sorted(names.split(";")) if names else []

    def binary(self):
        data = c.create_string_buffer(Size.from_buffer_copy(self.info(PROGRAM_BINARY_SIZES)).value)
        pointers = array(Handle, [c.addressof(data)])
        ok(lib.clGetProgramInfo(self.handle, PROGRAM_BINARIES, Size(c.sizeof(pointers)), pointers, None))
        return data.raw

    def kernel(self, name):
        return must_create("clCreateKernel", self.handle, encoded(name))

    def run(self, name="k", **shape):
        kernel = self.kernel(name)
        out = self.device.launch(kernel, **shape)
        ok(lib.clReleaseKernel(kernel))
        return out


def pyopencl_context():
    import pyopencl

    device = pyopencl.get_platforms()[0].get_devices(DEVICE_TYPE)[0]
    return pyopencl.Context([device])
