// Runs clang on one source text. Every file that clang asks for comes from the caller (src/glue.rs).

#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "llvm/IR/Module.h"

using namespace llvm;

struct Bytes {
  const char *data;
  size_t size;
};

// Whatever is no file counts as a directory, so that clang goes on to ask for each file that could change the result.
struct Entry {
  bool is_file;
  uint64_t identity; // Equal for two names of one file.
  Bytes contents;    // Valid until the next look-up.
};

struct Host {
  void *state;
  Entry (*look_up)(void *state, Bytes path);
  void (*log)(void *state, Bytes text);
};

// In dialect.cpp.
std::unique_ptr<clang::ASTConsumer> createDialect();

namespace {

class HostFile : public vfs::File {
  vfs::Status Info;
  std::string Contents;

public:
  HostFile(vfs::Status Info, StringRef Contents) : Info(std::move(Info)), Contents(Contents) {}
  ErrorOr<vfs::Status> status() override { return Info; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine &Name, int64_t, bool, bool) override {
    return MemoryBuffer::getMemBufferCopy(Contents, Name);
  }
  std::error_code close() override { return {}; }
};

class HostFileSystem : public vfs::FileSystem {
  const Host &Files;

public:
  explicit HostFileSystem(const Host &Files) : Files(Files) {}

  ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const Twine &Path) override {
    std::string Name = Path.str();
    Entry Found = Files.look_up(Files.state, {Name.data(), Name.size()});
    auto Type = Found.is_file ? sys::fs::file_type::regular_file : sys::fs::file_type::directory_file;
    vfs::Status Info(Name, {0, Found.identity}, {}, 0, 0, Found.contents.size, Type, sys::fs::all_read);
    return std::unique_ptr<vfs::File>(new HostFile(Info, {Found.contents.data, Found.contents.size}));
  }

  ErrorOr<vfs::Status> status(const Twine &Path) override { return (*openFileForRead(Path))->status(); }

  vfs::directory_iterator dir_begin(const Twine &, std::error_code &Error) override {
    Error = std::make_error_code(std::errc::operation_not_supported);
    return {};
  }

  std::error_code setCurrentWorkingDirectory(const Twine &) override {
    return std::make_error_code(std::errc::operation_not_supported);
  }

  ErrorOr<std::string> getCurrentWorkingDirectory() const override { return std::string("."); }
};

// Emits IR and nothing else: clang's own actions also set up a pass pipeline and a target machine.
//
// For SPIR, clang makes images, queues and events target extension types, and then crashes on `queue == 0` and on
// CLK_NULL_EVENT. It chooses that lowering by the triple when the generator is initialised, so the triple is hidden until
// parsing starts. The default lowering makes them pointers.
class EmitModule : public clang::ASTFrontendAction {
  LLVMContext &Context;
  clang::CodeGenerator *Generator = nullptr;
  Triple HiddenTriple;

  void swapTriple() { std::swap(const_cast<Triple &>(getCompilerInstance().getTarget().getTriple()), HiddenTriple); }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &Compiler, StringRef Name) override {
    swapTriple();
    auto Consumer = clang::CreateLLVMCodeGen(Compiler, Name, Context);
    Generator = Consumer.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> Consumers;
    Consumers.push_back(createDialect());
    Consumers.push_back(std::move(Consumer));
    return std::make_unique<clang::MultiplexConsumer>(std::move(Consumers));
  }

  void ExecuteAction() override {
    swapTriple();
    Generator->GetModule()->setTargetTriple(getCompilerInstance().getTarget().getTriple());
    ASTFrontendAction::ExecuteAction();
  }

  void EndSourceFileAction() override {
    if (Generator)
      Result = Generator->ReleaseModule();
  }

public:
  std::unique_ptr<Module> Result;
  explicit EmitModule(LLVMContext &Context) : Context(Context) {}
};

std::unique_ptr<Module> compile(LLVMContext &Context, ArrayRef<const char *> Arguments, MemoryBufferRef Source,
                                const Host &Files, raw_ostream &Log) {
  auto Invocation = std::make_shared<clang::CompilerInvocation>();
  clang::DiagnosticOptions Defaults;
  clang::DiagnosticsEngine ArgumentErrors(clang::DiagnosticIDs::create(), Defaults,
                                          new clang::TextDiagnosticPrinter(Log, Defaults));
  if (!clang::CompilerInvocation::CreateFromArgs(*Invocation, Arguments, ArgumentErrors))
    return nullptr;
  auto &Inputs = Invocation->getFrontendOpts().Inputs;
  Inputs.assign({clang::FrontendInputFile(Source, Invocation->getFrontendOpts().DashX)});
  // This only has the parser ask the dialect about each body. None is skipped.
  Invocation->getFrontendOpts().SkipFunctionBodies = true;

  clang::CompilerInstance Compiler(Invocation);
  Compiler.setVirtualFileSystem(makeIntrusiveRefCnt<HostFileSystem>(Files));
  Compiler.createDiagnostics(new clang::TextDiagnosticPrinter(Log, Invocation->getDiagnosticOpts()));
  Compiler.setVerboseOutputStream(Log);
  EmitModule Action(Context);
  return Compiler.ExecuteAction(Action) ? std::move(Action.Result) : nullptr;
}

} // namespace

extern "C" Module *cruller_compile_source(LLVMContext *Context, const char *const *Arguments, size_t ArgumentCount,
                                          Bytes Name, Bytes Source, const Host *Files) {
  auto Text = MemoryBuffer::getMemBufferCopy({Source.data, Source.size}, StringRef(Name.data, Name.size));
  std::string Messages;
  raw_string_ostream Log(Messages);
  bool DiscardsNames = Context->shouldDiscardValueNames();
  auto Result = compile(*Context, {Arguments, ArgumentCount}, *Text, *Files, Log);
  Context->setDiscardValueNames(DiscardsNames);
  Files->log(Files->state, {Messages.data(), Messages.size()});
  return Result.release();
}
