// Removes the promises that LLVM answers with poison when a program breaks them. Its C API cannot clear these.

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace {

AttributeList withoutPromises(LLVMContext &Context, AttributeList List, unsigned ParameterCount) {
  AttributeMask Promises;
  for (auto Kind : {Attribute::NoUndef, Attribute::NonNull, Attribute::Dereferenceable,
                    Attribute::DereferenceableOrNull, Attribute::Range, Attribute::NoFPClass})
    Promises.addAttribute(Kind);
  for (unsigned Index = 0; Index < ParameterCount; Index++)
    List = List.removeParamAttributes(Context, Index, Promises);
  return List.removeRetAttributes(Context, Promises);
}

void dropFromInterface(Function &Whole) {
  Whole.setAttributes(withoutPromises(Whole.getContext(), Whole.getAttributes(), Whole.arg_size()));
  for (Argument &Parameter : Whole.args()) {
    if (!Parameter.hasByValAttr())
      Parameter.removeAttr(Attribute::Alignment);
    // The host sets every argument of a kernel.
    if (Whole.getCallingConv() == CallingConv::SPIR_KERNEL)
      Parameter.addAttr(Attribute::NoUndef);
  }
  Whole.removeFnAttr(Attribute::MustProgress);
  Whole.removeFnAttr("no-nans-fp-math");
  Whole.removeFnAttr("no-infs-fp-math");
  Whole.addFnAttr(Attribute::NullPointerIsValid);
}

void dropFrom(Instruction &Step) {
  if (isa<FPMathOperator>(Step)) {
    Step.setHasNoNaNs(false);
    Step.setHasNoInfs(false);
  }
  if (auto *Call = dyn_cast<CallBase>(&Step))
    Call->setAttributes(withoutPromises(Step.getContext(), Call->getAttributes(), Call->arg_size()));
  Step.dropPoisonGeneratingMetadata();
  Step.setMetadata(LLVMContext::MD_noundef, nullptr);

  const StringRef Ends = "llvm.loop.mustprogress";
  if (MDNode *Loop = Step.getMetadata(LLVMContext::MD_loop); findOptionMDForLoopID(Loop, Ends))
    Step.setMetadata(LLVMContext::MD_loop, makePostTransformationMetadata(Step.getContext(), Loop, {Ends}, {}));
}

} // namespace

extern "C" void cruller_drop_promises(Function *Whole) {
  dropFromInterface(*Whole);
  for (Instruction &Step : instructions(*Whole))
    dropFrom(Step);
}
