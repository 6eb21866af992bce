"""A thin ctypes layer over the ICD loader: no caching, no added options, codes returned as is."""

import ctypes as c
import os
import subprocess

import numpy as np
from isolate import Unsupported

SUCCESS, OUT_OF_RESOURCES, BUILD_PROGRAM_FAILURE, LINK_PROGRAM_FAILURE = 0, -5, -11, -17
OUT_OF_HOST_MEMORY, INVALID_WORK_GROUP_SIZE, MAX_SIZE_RESTRICTION_EXCEEDED = -6, -54, -72
INVALID_VALUE, INVALID_BINARY, INVALID_BUILD_OPTIONS = -30, -42, -43
INVALID_PROGRAM_EXECUTABLE, INVALID_KERNEL_NAME, INVALID_OPERATION = -45, -46, -59
STATUS_SUCCESS, STATUS_ERROR = 0, -2
TYPE_OBJECT, TYPE_LIBRARY, TYPE_EXECUTABLE = 1, 2, 4
PROGRAM_SOURCE, PROGRAM_BINARY_SIZES, PROGRAM_BINARIES = 0x1164, 0x1165, 0x1166
PROGRAM_NUM_KERNELS, PROGRAM_KERNEL_NAMES = 0x1167, 0x1168
BUILD_STATUS, BUILD_OPTIONS, BUILD_LOG, BINARY_TYPE = 0x1181, 0x1182, 0x1183, 0x1184
DEVICE_TYPE, COMPUTE_UNITS, MAX_MEM_ALLOC_SIZE, EXTENSIONS = 0x1000, 0x1002, 0x1010, 0x1030
PRINTF_BUFFER_SIZE, SVM_CAPABILITIES, DEVICE_ENQUEUE_CAPABILITIES = 0x1049, 0x1053, 0x1070
KERNEL_ATTRIBUTES, KERNEL_WORK_GROUP_SIZE, KERNEL_COMPILE_NUM_SUB_GROUPS = 0x1195, 0x11B0, 0x11BA
QUEUE_PROPERTIES, OUT_OF_ORDER, ON_DEVICE, ON_DEVICE_DEFAULT = 0x1093, 1, 4, 8
READ_WRITE, USE_HOST_PTR, COPY_HOST_PTR, FINE_GRAIN, SVM_ATOMICS = 1, 1 << 3, 1 << 5, 1 << 10, 1 << 11
CAN_SVM_ATOMICS, MAP_WRITE = 8, 2
CPU, GPU, ANY_TYPE = 2, 4, 0xFFFFFFFF

WANTED_TYPE = {"": ANY_TYPE, "cpu": CPU, "gpu": GPU}[os.environ.get("DEVICE_TYPE", "").lower()]
Flags, Handle, Size = c.c_uint64, c.c_void_p, c.c_size_t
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


def set_buffer(kernel, buffer, index=0):
    return lib.clSetKernelArg(kernel, index, Size(c.sizeof(Handle)), c.byref(buffer))


def enqueue(queue, kernel, items=1, group=None, waits=(), event=None):
    """`items` and `group` are numbers, or tuples of them."""
    items, group = (np.atleast_1d(shape).tolist() if shape else None for shape in (items, group))
    shapes = array(Size, items), array(Size, group)
    return lib.clEnqueueNDRangeKernel(queue, kernel, len(items), None, *shapes, len(waits), array(Handle, waits), event)


def read(queue, buffer, values):
    size, target = Size(values.nbytes), Handle(values.ctypes.data)
    return lib.clEnqueueReadBuffer(queue, buffer, 1, Size(0), size, target, 0, None, None)


def marker(queue, *waits):
    event = Handle()
    ok(lib.clEnqueueMarkerWithWaitList(queue, len(waits), array(Handle, waits), c.byref(event)))
    return event


class Device:
    """A context and a queue on the first device of the first platform."""

    def __init__(self):
        platform, self.id = Handle(), Handle()
        ok(lib.clGetPlatformIDs(1, c.byref(platform), None))
        ok(lib.clGetDeviceIDs(platform, Flags(WANTED_TYPE), 1, c.byref(self.id), None))
        self.context = must_create("clCreateContext", None, 1, c.byref(self.id), None, None)
        self.queue = self.new_queue()

    def number(self, name):
        return int.from_bytes(query(lib.clGetDeviceInfo, self.id, name), "little")

    def needs(self, *extensions):
        """Skips the check unless the device has one of the extensions."""
        if not set(extensions) & set(query(lib.clGetDeviceInfo, self.id, EXTENSIONS).rstrip(b"\0").decode().split()):
            raise Unsupported(f"no {extensions[0]}")
        return self

    def needs_bits(self, name, bits, feature):
        """Skips the check unless the device's answer to the query `name` has one of the bits."""
        if not self.number(name) & bits:
            raise Unsupported(f"no {feature}")
        return self

    def needs_cpu(self):
        return self.needs_bits(DEVICE_TYPE, CPU, "CPU")

    def with_device_queue(self):
        self.needs_bits(DEVICE_ENQUEUE_CAPABILITIES, 1, "device-side enqueue")
        properties = array(Flags, [QUEUE_PROPERTIES, OUT_OF_ORDER | ON_DEVICE | ON_DEVICE_DEFAULT, 0])
        must_create("clCreateCommandQueueWithProperties", self.context, self.id, properties)
        return self

    def new_queue(self, flags=0):
        return must_create("clCreateCommandQueue", self.context, self.id, Flags(flags))

    def user_event(self):
        return must_create("clCreateUserEvent", self.context)

    def buffer(self, values, flags=COPY_HOST_PTR):
        size, data = Size(values.nbytes), Handle(values.ctypes.data)
        return must_create("clCreateBuffer", self.context, Flags(flags), size, data)

    def blank_buffer(self, size):
        return must_create("clCreateBuffer", self.context, Flags(READ_WRITE), Size(size), None)

    def map_for_writing(self, buffer, start, size):
        """Returns (address, code)."""
        return create(
            "clEnqueueMapBuffer", self.queue, buffer, 1, Flags(MAP_WRITE), Size(start), Size(size), 0, None, None
        )

    def from_assembly(self, text):
        """Builds the text form of a SPIR-V 1.2 module."""
        command = ["spirv-as", "--target-env", "spv1.2", "-o", "-", "-"]
        module = subprocess.run(command, input=text.encode(), stdout=subprocess.PIPE, check=True).stdout
        program = Program(self, must_create("clCreateProgramWithIL", self.context, module, Size(len(module))))
        equal(program.build(), SUCCESS, program.log())
        return program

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
        buffer = self.buffer(out)
        ok(set_buffer(kernel, buffer))
        ok(enqueue(self.queue, kernel, items, group))
        ok(read(self.queue, buffer, out))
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

    device = pyopencl.get_platforms()[0].get_devices(WANTED_TYPE)[0]
    return pyopencl.Context([device])
