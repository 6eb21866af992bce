"""The frame of a SPIR-V kernel `%k` with one parameter, `%out`, a pointer to global integers."""

FRAME = """
OpCapability Addresses
OpCapability Kernel
OpCapability Int8
{capabilities}
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k"
{annotations}
%void = OpTypeVoid
%char = OpTypeInt 8 0
%int = OpTypeInt 32 0
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer
%one = OpConstant %int 1
{declarations}
%k = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%entry = OpLabel
{body}
OpReturn
OpFunctionEnd
"""


def module(body="OpStore %out %one", capabilities="", annotations="", declarations=""):
    return FRAME.format(body=body, capabilities=capabilities, annotations=annotations, declarations=declarations)
