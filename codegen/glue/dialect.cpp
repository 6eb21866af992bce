// Has clang accept things that OpenCL C or a vendor allows, and that it has no option for.

#include "clang/AST/ASTContext.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/ScopeInfo.h"
#include "clang/Sema/SemaConsumer.h"

using namespace clang;

namespace {

// Lets a block that is enqueued take pointers to any type in local memory (cl_khr_device_enqueue_local_arg_types).
// Clang insists on `local void *`, so the block's type is changed to that just before clang checks it. Its parameters
// keep their own types.
class TypedBlocks {
  Sema &Actions;
  // How many parentheses and braces are open, and that number for each enclosing call that takes a block.
  unsigned Depth = 0;
  SmallVector<unsigned> Calls;
  bool FollowsCallee = false, FollowsBody = false;

  static bool takesBlock(StringRef Name) { return Name == "enqueue_kernel" || Name.starts_with("get_kernel_"); }

  QualType withVoidPointers(QualType Type) {
    const auto *Signature = Type->getAs<FunctionProtoType>();
    if (!Signature)
      return Type;
    ASTContext &Context = Actions.Context;
    SmallVector<QualType> Parameters(Signature->getParamTypes());
    for (QualType &Parameter : Parameters)
      if (Parameter->isPointerType() && Parameter->getPointeeType().getAddressSpace() == LangAS::opencl_local)
        Parameter = Context.getPointerType(Context.getAddrSpaceQualType(Context.VoidTy, LangAS::opencl_local));
    QualType Changed = Context.getFunctionType(Signature->getReturnType(), Parameters, Signature->getExtProtoInfo());
    return Context.getQualifiedType(Changed, Type.getQualifiers());
  }

  void changeVariable(IdentifierInfo *Name) {
    auto Found = Actions.IdResolver.begin(Name);
    auto *Variable = Found == Actions.IdResolver.end() ? nullptr : dyn_cast<VarDecl>(*Found);
    if (!Variable || !Variable->getType()->isBlockPointerType())
      return;
    QualType Changed = Actions.Context.getBlockPointerType(withVoidPointers(Variable->getType()->getPointeeType()));
    Variable->setType(Actions.Context.getQualifiedType(Changed, Variable->getType().getQualifiers()));
  }

public:
  explicit TypedBlocks(Sema &Actions) : Actions(Actions) {}

  // The parser reads one token ahead, so a block literal is still open when the token after it arrives.
  void operator()(const Token &Next) {
    if (sema::BlockScopeInfo *Block = FollowsBody ? Actions.getCurBlock() : nullptr)
      if (!Block->FunctionType.isNull())
        Block->FunctionType = withVoidPointers(Block->FunctionType);
    if (Next.isOneOf(tok::l_paren, tok::l_brace))
      Depth++;
    else if (Next.isOneOf(tok::r_paren, tok::r_brace))
      Depth--;
    if (FollowsCallee && Next.is(tok::l_paren))
      Calls.push_back(Depth);
    else if (!Calls.empty() && Depth < Calls.back())
      Calls.pop_back();

    bool IsArgument = !Calls.empty() && Depth == Calls.back();
    if (IsArgument && Next.is(tok::identifier))
      changeVariable(Next.getIdentifierInfo());
    FollowsBody = IsArgument && Next.is(tok::r_brace);
    FollowsCallee = Next.is(tok::identifier) && takesBlock(Next.getIdentifierInfo()->getName());
  }
};

// PTX names a register's type by a letter, as in `asm("..." : "=f"(x))`. For SPIR, clang takes only "r" for an output, so
// the others are changed to that. The PTX back end goes by the operand's type.
class RegisterLetters {
  bool IsInAssembly = false, FollowsSeparator = false;

public:
  void operator()(const Token &Next) {
    static constexpr StringRef Plain[] = {"\"=r\"", "\"+r\"", "\"=&r\"", "\"+&r\""};
    if (IsInAssembly && FollowsSeparator && Next.is(tok::string_literal) && Next.getLiteralData()) {
      StringRef Text(Next.getLiteralData(), Next.getLength());
      for (StringRef Each : Plain)
        if (Text.drop_back(2) == Each.drop_back(2) && StringRef("chlfd").contains(Text.drop_back().back()))
          const_cast<Token &>(Next).setLiteralData(Each.data());
    }
    IsInAssembly = Next.is(tok::kw_asm) || (IsInAssembly && !Next.is(tok::semi));
    FollowsSeparator = Next.isOneOf(tok::colon, tok::comma, tok::r_square);
  }
};

// Clang declares a built-in function only if it finds nothing else of that name, so one overload of a program's own
// hides all the others. This shows them again inside function bodies. Outside, they stay hidden, so that the program
// may go on to replace any of them.
class Dialect : public SemaConsumer {
  Sema *Actions = nullptr;
  llvm::MapVector<IdentifierInfo *, SmallVector<FunctionDecl *, 0>> Hidden;
  SmallVector<FunctionDecl *> Shown;

  SmallVector<FunctionDecl *, 0> builtInsCalled(IdentifierInfo *Name, SourceLocation Place) {
    SmallVector<FunctionDecl *, 0> Overloads;
    LookupResult Found(*Actions, Name, Place, Sema::LookupOrdinaryName);
    Found.suppressDiagnostics();
    if (!Name->getBuiltinID() && Actions->LookupBuiltin(Found))
      for (NamedDecl *Each : Found)
        if (auto *Overload = dyn_cast<FunctionDecl>(Each))
          Overloads.push_back(Overload);
    return Overloads;
  }

  void noteOverload(Decl *Declaration) {
    FunctionDecl *Own = Declaration->getAsFunction();
    if (!Own || !Own->getIdentifier() || !Own->getDeclContext()->getRedeclContext()->isTranslationUnit() ||
        !(Own->hasAttr<OverloadableAttr>() || Actions->getLangOpts().CPlusPlus) ||
        Actions->getSourceManager().isInSystemHeader(Own->getLocation()))
      return;
    auto [Entry, IsNew] = Hidden.try_emplace(Own->getIdentifier());
    if (IsNew)
      Entry->second = builtInsCalled(Own->getIdentifier(), Own->getLocation());
    if (Own->getTemplatedKind() == FunctionDecl::TK_NonTemplate)
      llvm::erase_if(Entry->second, [&](FunctionDecl *BuiltIn) { return !Actions->IsOverload(Own, BuiltIn, false); });
    if (IsNew && Entry->second.empty())
      Hidden.pop_back();
  }

  void hide() {
    for (FunctionDecl *BuiltIn : llvm::reverse(Shown)) {
      Actions->TUScope->RemoveDecl(BuiltIn);
      Actions->IdResolver.RemoveDecl(BuiltIn);
    }
    Shown.clear();
  }

  void InitializeSema(Sema &Initialized) override {
    Actions = &Initialized;
    Actions->getPreprocessor().setTokenWatcher([HasBlocks = bool(Actions->getLangOpts().Blocks),
                                                Blocks = TypedBlocks(Initialized),
                                                Letters = RegisterLetters()](const Token &Next) mutable {
      Letters(Next);
      if (HasBlocks)
        Blocks(Next);
    });
  }

  // The only call that a consumer gets at the start of a function's body.
  bool shouldSkipFunctionBody(Decl *Function) override {
    hide();
    noteOverload(Function);
    for (auto &[Name, BuiltIns] : Hidden) {
      // A parameter of this name comes first, and hides the functions.
      auto Nearest = Actions->IdResolver.begin(Name);
      if (Nearest != Actions->IdResolver.end() && (*Nearest)->getAsFunction())
        llvm::append_range(Shown, BuiltIns);
    }
    for (FunctionDecl *BuiltIn : Shown) {
      Actions->TUScope->AddDecl(BuiltIn);
      Actions->IdResolver.AddDecl(BuiltIn);
    }
    return false;
  }

  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    // The parser is done by the time that templates are instantiated, and its scopes may be gone.
    if (Actions && Actions->TUScope && !Actions->inTemplateInstantiation()) {
      hide();
      for (Decl *Declaration : Group)
        noteOverload(Declaration);
    }
    return true;
  }
};

} // namespace

std::unique_ptr<ASTConsumer> createDialect() { return std::make_unique<Dialect>(); }
