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

Type *opaqueToPointer(Type *Old) {
  auto *Opaque = dyn_cast<TargetExtType>(Old);
  if (!Opaque)
    return nullptr;
  StringRef Name = Opaque->getName();
  bool IsPrivate = !Name.ends_with("Image") && Name != "spirv.Pipe";
  unsigned Space = Name == "spirv.Sampler" ? ConstantSpace : IsPrivate ? PrivateSpace : GlobalSpace;
  return PointerType::get(Old->getContext(), Space);
}

Type *toPtxSpace(Type *Old) {
  if (!Old->isPointerTy())
    return nullptr;
  unsigned Space = Old->getPointerAddressSpace();
  return PointerType::get(Old->getContext(), Space == ConstantSpace ? GlobalSpace : Space == GenericSpace ? 0 : Space);
}

// Applies a rule to each type, and to the parts of those for which it returns null.
class TypeRule : public ValueMapTypeRemapper {
  Type *(*Rule)(Type *);
  DenseMap<Type *, Type *> Known;

  Type *convert(Type *Old) {
    if (Type *New = Rule(Old))
      return New;
    SmallVector<Type *> Parts;
    for (Type *Part : Old->subtypes())
      Parts.push_back(remapType(Part));
    if (ArrayRef<Type *>(Parts) == Old->subtypes())
      return Old;
    if (auto *Array = dyn_cast<ArrayType>(Old))
      return ArrayType::get(Parts[0], Array->getNumElements());
    if (auto *Vector = dyn_cast<VectorType>(Old))
      return VectorType::get(Parts[0], Vector->getElementCount());
    if (auto *Signature = dyn_cast<FunctionType>(Old))
      return FunctionType::get(Parts[0], ArrayRef<Type *>(Parts).drop_front(), Signature->isVarArg());
    if (auto *Record = dyn_cast<StructType>(Old))
      return StructType::get(Old->getContext(), Parts, Record->isPacked());
    return Old;
  }

public:
  explicit TypeRule(Type *(*Rule)(Type *)) : Rule(Rule) {}

  Type *remapType(Type *Old) override {
    if (Type *New = Known.lookup(Old))
      return New;
    Type *New = convert(Old);
    return Known[Old] = New;
  }
};

// Clang writes a null pointer as a cast of the generic one. Null is 0 in all of our address spaces.
class PlainNull : public ValueMaterializer {
  TypeRule &Types;

public:
  explicit PlainNull(TypeRule &Types) : Types(Types) {}

  Value *materialize(Value *Old) override {
    auto *Cast = dyn_cast<ConstantExpr>(Old);
    bool IsNull = Cast && Cast->getOpcode() == Instruction::AddrSpaceCast && Cast->getOperand(0)->isNullValue();
    return IsNull ? Constant::getNullValue(Types.remapType(Old->getType())) : nullptr;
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

void changeTypes(Module *Program, TypeRule Types) {
  PlainNull Nulls(Types);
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

} // namespace

extern "C" void cruller_replace_opaque_types(Module *Program) { changeTypes(Program, TypeRule(opaqueToPointer)); }

extern "C" void cruller_use_ptx_address_spaces(Module *Program) { changeTypes(Program, TypeRule(toPtxSpace)); }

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

extern "C" void cruller_clear_fast_math_flags(Instruction *Operation) { Operation->copyFastMathFlags(FastMathFlags()); }

extern "C" void cruller_on_out_of_memory(void (*Handler)()) {
  std::set_new_handler(Handler);
  install_bad_alloc_error_handler([](void *, const char *, bool) { std::get_new_handler()(); });
}
