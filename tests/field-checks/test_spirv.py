"""SPIR-V as compilers for Julia, SYCL and HIP write it."""

import numpy as np
import pytest
from kit import Device, ints, same

pytestmark = pytest.mark.beyond_spec

MODULE = """
OpCapability Addresses
OpCapability Linkage
OpCapability Kernel
OpCapability Int64
OpCapability Int8
{capabilities}
%std = OpExtInstImport "OpenCL.std"
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %k "k" %ids
{notes}
OpDecorate %ids BuiltIn GlobalInvocationId
OpDecorate %ids Constant
OpDecorate %ids LinkageAttributes "__spirv_BuiltInGlobalInvocationId" Import
%void = OpTypeVoid
%bool = OpTypeBool
%int = OpTypeInt 32 0
%long = OpTypeInt 64 0
%long3 = OpTypeVector %long 3
%input = OpTypePointer Input %long3
%pointer = OpTypePointer CrossWorkgroup %int
%signature = OpTypeFunction %void %pointer %pointer %int
%unary = OpTypeFunction %int %int
%one = OpConstant %int 1
%seven = OpConstant %int 7
{types}
%ids = OpVariable %input Input
{functions}
%k = OpFunction %void None %signature
%out = OpFunctionParameter %pointer
%flag = OpFunctionParameter %pointer
%count = OpFunctionParameter %int
%entry = OpLabel
%all = OpLoad %long3 %ids
%id = OpCompositeExtract %long %all 0
%me = OpUConvert %int %id
%mine = OpInBoundsPtrAccessChain %pointer %out %id
{body}
OpReturn
OpFunctionEnd
"""
ME = np.arange(16)


def run(body, capabilities="", notes="", types="", functions=""):
    """Sixteen work-items, with `%count` at 10. Returns `%out` and `%flag`."""
    device, out, flag = Device(), ints(16), ints(16)
    text = MODULE.format(body=body, capabilities=capabilities, notes=notes, types=types, functions=functions)
    device.call(device.from_assembly(text), 16, 16, out, flag, 10)
    return out, flag


def test_failed_bounds_check_ends_in_unreachable():
    out, flag = run("""
        %inside = OpULessThan %bool %me %count
        OpBranchConditional %inside %good %bad
        %bad = OpLabel
        OpStore %flag %one
        OpUnreachable
        %good = OpLabel
        OpStore %mine %seven""")
    same(np.append(out, flag[0]), [7] * 10 + [0] * 6 + [1])


def test_alias_scopes_on_loads_and_stores():
    out, _ = run(
        """
        %old = OpLoad %int %flag Aligned|AliasScopeINTELMask 4 %scopes
        %new = OpIAdd %int %old %me
        OpStore %mine %new Aligned|NoAliasINTELMask 4 %scopes""",
        'OpCapability MemoryAccessAliasingINTEL\nOpExtension "SPV_INTEL_memory_access_aliasing"',
        """
        %domain = OpAliasDomainDeclINTEL
        %scope = OpAliasScopeDeclINTEL %domain
        %scopes = OpAliasScopeListDeclINTEL %scope""",
    )
    same(out, ME)


def test_integers_of_128_bits():
    out, _ = run(
        """
        %big = OpUConvert %wide %me
        %by = OpUConvert %wide %distance
        %raised = OpShiftLeftLogical %wide %big %by
        %squared = OpIMul %wide %raised %raised
        %half = OpShiftRightLogical %wide %squared %by
        %lowered = OpShiftRightLogical %wide %half %by
        %result = OpUConvert %int %lowered
        OpStore %mine %result""",
        'OpCapability ArbitraryPrecisionIntegersINTEL\nOpExtension "SPV_INTEL_arbitrary_precision_integers"',
        types="%wide = OpTypeInt 128 0\n%distance = OpConstant %int 40",
    )
    same(out, ME * ME)


def test_id_imported_as_a_function():
    out, _ = run(
        "%asked = OpFunctionCall %long %local_id %zero\n%result = OpUConvert %int %asked\nOpStore %mine %result",
        notes='OpDecorate %local_id LinkageAttributes "_Z32__spirv_BuiltInLocalInvocationIdi" Import',
        types="%query = OpTypeFunction %long %int\n%zero = OpConstant %int 0",
        functions="%local_id = OpFunction %long None %query\n%a = OpFunctionParameter %int\nOpFunctionEnd",
    )
    same(out, ME)


def test_undefined_value_decides_a_harmless_branch():
    out, _ = run(
        """
        %odd = OpIEqual %bool %anything %me
        OpBranchConditional %odd %note %done
        %note = OpLabel
        OpStore %flag %one
        OpBranch %done
        %done = OpLabel
        OpStore %mine %me""",
        types="%anything = OpUndef %int",
    )
    same(out, ME)
