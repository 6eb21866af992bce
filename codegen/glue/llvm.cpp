// What LLVM's C API cannot express.

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace {

enum AddressSpace : unsigned { PrivateSpace = 0, GlobalSpace = 1, ConstantSpace = 2, GenericSpace = 4 };

class OpaqueToPointer : public ValueMapTypeRemapper {
  DenseMap<Type *, Type *> Known;

  Type *convert(Type *Old) {
    if (auto *Opaque = dyn_cast<TargetExtType>(Old)) {
      StringRef Name = Opaque->getName();
      bool IsPrivate = !Name.ends_with("Image") && Name != "spirv.Pipe";
      unsigned Space = Name == "spirv.Sampler" ? ConstantSpace : IsPrivate ? PrivateSpace : GlobalSpace;
      return PointerType::get(Old->getContext(), Space);
    }
    SmallVector<Type *> Parts;
    for (Type *Part : Old->subtypes())
      Parts.push_back(remapType(Part));
    if (ArrayRef<Type *>(Parts) == Old->subtypes())
      return Old;
    if (auto *Array = dyn_cast<ArrayType>(Old))
      return ArrayType::get(Parts[0], Array->getNumElements());
    if (auto *Signature = dyn_cast<FunctionType>(Old))
      return FunctionType::get(Parts[0], ArrayRef<Type *>(Parts).drop_front(), Signature->isVarArg());
    if (auto *Record = dyn_cast<StructType>(Old))
      return StructType::get(Old->getContext(), Parts, Record->isPacked());
    return Old;
  }

public:
  Type *remapType(Type *Old) override {
    if (Old->getNumContainedTypes() == 0 && !Old->isTargetExtTy())
      return Old;
    if (Type *New = Known.lookup(Old))
      return New;
    Type *New = convert(Old);
    return Known[Old] = New;
  }
};

// Clang writes a null pointer as a cast of the generic one. Null is 0 in all of our address spaces.
class PlainNull : public ValueMaterializer {
public:
  Value *materialize(Value *Old) override {
    auto *Cast = dyn_cast<ConstantExpr>(Old);
    bool IsNull = Cast && Cast->getOpcode() == Instruction::AddrSpaceCast && Cast->getOperand(0)->isNullValue();
    return IsNull ? Constant::getNullValue(Old->getType()) : nullptr;
  }
};

void changeType(Function &Old, FunctionType *Signature) {
  Function *New = Function::Create(Signature, Old.getLinkage(), Old.getAddressSpace());
  Old.getParent()->getFunctionList().insert(Old.getIterator(), New);
  New->copyAttributesFrom(&Old);
  New->copyMetadata(&Old, 0);
  New->takeName(&Old);
  New->splice(New->end(), &Old);
  for (auto [From, To] : zip(Old.args(), New->args())) {
    From.mutateType(To.getType());
    From.replaceAllUsesWith(&To);
    To.takeName(&From);
  }
  Old.replaceAllUsesWith(New);
  Old.eraseFromParent();
}

} // namespace

extern "C" void cruller_replace_opaque_types(Module *Program) {
  OpaqueToPointer Types;
  PlainNull Nulls;
  for (Function &Each : make_early_inc_range(*Program))
    if (Type *Signature = Types.remapType(Each.getFunctionType()); Signature != Each.getFunctionType())
      changeType(Each, cast<FunctionType>(Signature));

  ValueToValueMapTy Values;
  ValueMapper Mapper(Values, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals, &Types, &Nulls);
  for (GlobalVariable &Variable : Program->globals())
    if (Variable.hasInitializer())
      Variable.replaceInitializer(Mapper.mapConstant(*Variable.getInitializer()));
  for (Function &Each : *Program)
    if (!Each.isDeclaration())
      Mapper.remapFunction(Each);
}

extern "C" void cruller_infer_address_spaces(Module *Program) {
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return AssumptionAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  for (Function &Each : *Program)
    if (!Each.isDeclaration())
      InferAddressSpacesPass(GenericSpace).run(Each, Analyses);
}

extern "C" void cruller_on_out_of_memory(void (*Handler)()) {
  std::set_new_handler(Handler);
  install_bad_alloc_error_handler([](void *, const char *, bool) { std::get_new_handler()(); });
}
