#include "frontend/compile.h"

#include "errors.h"
#include "frontend/derive_imports.h"
#include "frontend/dialect.h"
#include "frontend/source_checks.h"
#include "frontend/wide_target.h"
#include "lowering/lowering.h"

#include "clang/CodeGen/BackendUtil.h"
#include "clang/CodeGen/CodeGenAction.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/FrontendTool/Utils.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/TargetSelect.h"

namespace purecap {
namespace {

namespace frontend = clang::frontend;

class CheckAndEmitAction : public clang::EmitLLVMOnlyAction {
public:
    CheckAndEmitAction(llvm::LLVMContext &context, const Options &options, Warnings &warnings)
        : EmitLLVMOnlyAction(&context), options(options), warnings(warnings) {}

protected:
    std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                          llvm::StringRef file) override {
        std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
        consumers.push_back(createSourceChecks(compiler, options, warnings));
        consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, file));
        return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
    }

private:
    const Options &options;
    Warnings &warnings;
};

std::optional<clang::BackendAction> backendActionFor(frontend::ActionKind kind) {
    switch (kind) {
    case frontend::EmitObj:
        return clang::Backend_EmitObj;
    case frontend::EmitAssembly:
        return clang::Backend_EmitAssembly;
    case frontend::EmitLLVM:
        return clang::Backend_EmitLL;
    case frontend::EmitBC:
        return clang::Backend_EmitBC;
    case frontend::ParseSyntaxOnly:
        return clang::Backend_EmitNothing;
    default:
        return std::nullopt;
    }
}

bool parses(const clang::CompilerInvocation &invocation) {
    return backendActionFor(invocation.getFrontendOpts().ProgramAction).has_value();
}

void definePlatform(clang::CompilerInvocation &invocation, const Options &options) {
    predefineDialect(invocation.getPreprocessorOpts(), options, parses(invocation));
    // These compare sizes, and an address fits in a long although a pointer is larger.
    for (const char *warning : {"no-pointer-to-int-cast", "no-int-to-pointer-cast"})
        invocation.getDiagnosticOpts().Warnings.emplace_back(warning);

    clang::CodeGenOptions &codegen = invocation.getCodeGenOpts();
    codegen.DiscardValueNames = false; // The lowering knows a bit-field's storage by its name.
    // A fault's report walks the frame pointers. It names source lines, and so does a count.
    if (options.checked) {
        codegen.setFramePointer(clang::CodeGenOptions::FramePointerKind::All);
        // Loading a capability as one vector would wait for the two stores that wrote it.
        codegen.VectorizeSLP = false;
    }
    if (options.isCheri() && codegen.getDebugInfo() < llvm::codegenoptions::DebugLineTablesOnly) {
        codegen.setDebugInfo(llvm::codegenoptions::DebugLineTablesOnly);
        codegen.DwarfVersion = 4;
    }
    if (options.count) {
        codegen.VectorizeLoop = codegen.VectorizeSLP = false; // No vector holds a capability.
        codegen.PassBuilderCallbacks.emplace_back(addCountingPasses);
    }
    if (!options.checked)
        codegen.PassBuilderCallbacks.emplace_back(addAlignmentPass);
}

BackEnd backEndFor(const Options &options) {
    if (options.checked)
        return BackEnd::Checked;
    return options.count ? BackEnd::Counting : BackEnd::Layout;
}

/// Gives an adapter's helpers the prefix that its entry points have.
void prefixLocalFunctions(llvm::Module &module) {
    for (llvm::Function &function : module)
        if (function.hasLocalLinkage())
            function.setName("__purecap_local_" + function.getName());
}

bool acceptsInput(const clang::CompilerInstance &compiler) {
    const clang::FrontendInputFile &input = compiler.getFrontendOpts().Inputs.front();
    const clang::Language language = input.getKind().getLanguage();
    if (language != clang::Language::C && language != clang::Language::Asm) {
        reportError(input.getFile() + ": only C can be compiled");
        return false;
    }
    const llvm::Triple &triple = compiler.getTarget().getTriple();
    if (triple.getArch() != llvm::Triple::x86_64 || !triple.isOSLinux() || triple.isX32()) {
        reportError("the target must be x86-64 Linux, not " + triple.str());
        return false;
    }
    return true;
}

/// CompilerInstance::ExecuteAction would create the target again.
bool runAction(clang::CompilerInstance &compiler, clang::FrontendAction &action,
               const Options &options) {
    if (action.BeginSourceFile(compiler, compiler.getFrontendOpts().Inputs.front())) {
        teachDialect(compiler.getPreprocessor(), options, parses(compiler.getInvocation()));
        llvm::consumeError(action.Execute());
        action.EndSourceFile();
    }
    compiler.getDiagnosticClient().finish();
    return compiler.getDiagnosticClient().getNumErrors() == 0;
}

bool emit(clang::CompilerInstance &compiler, const clang::TargetInfo &host,
          clang::BackendAction output, const Options &options, Warnings &warnings) {
    clang::CodeGenOptions &codegen = compiler.getCodeGenOpts();
    const bool passesDisabled = codegen.DisableLLVMPasses;
    codegen.DisableLLVMPasses = true;
    llvm::LLVMContext context;
    CheckAndEmitAction action(context, options, warnings);
    if (!runAction(compiler, action, options))
        return false;
    if (output == clang::Backend_EmitNothing)
        return true;
    codegen.DisableLLVMPasses = passesDisabled;

    const std::unique_ptr<llvm::Module> module = action.takeModule();
    if (options.adapter && !options.checked)
        prefixLocalFunctions(*module);
    lowerModule(*module, {backEndFor(options), codegen.OptimizationLevel, codegen.OptimizeSize,
                          options.adapter, options.isolates()});
    module->setTargetTriple(host.getTriple().str());
    module->setDataLayout(host.getDataLayoutString());
    module->appendModuleInlineAsm(std::string(".pushsection ") + MarkerSection +
                                  options.lowering() + "\n.popsection");
    verifyLowered(*module);

    const bool binary = output == clang::Backend_EmitObj || output == clang::Backend_EmitBC;
    std::unique_ptr<llvm::raw_pwrite_stream> file = compiler.createDefaultOutputFile(binary);
    if (!file)
        return false;
    clang::EmitBackendOutput(compiler.getDiagnostics(), compiler.getHeaderSearchOpts(), codegen,
                             compiler.getTargetOpts(), compiler.getLangOpts(),
                             host.getDataLayoutString(), module.get(), output,
                             &compiler.getVirtualFileSystem(), std::move(file));
    const bool failed = compiler.getDiagnostics().hasErrorOccurred();
    compiler.clearOutputFiles(/*EraseFiles=*/failed);
    return !failed;
}

} // namespace

bool compile(llvm::ArrayRef<const char *> arguments, const Options &options) {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();

    clang::CompilerInstance compiler;
    compiler.createDiagnostics();
    if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                   compiler.getDiagnostics()))
        return false;
    definePlatform(compiler.getInvocation(), options);
    compiler.createDiagnostics();
    Warnings &warnings = Warnings::install(compiler.getDiagnostics(), options);
    if (!compiler.createTarget() || !acceptsInput(compiler))
        return false;
    const llvm::IntrusiveRefCntPtr<clang::TargetInfo> host = &compiler.getTarget();
    compiler.setTarget(new WideTarget(*host));

    std::vector<const char *> llvmArguments{"purecap-cc"};
    // LLVM would otherwise keep the address of each much-used spill slot in a spill slot of its
    // own.
    if (options.checked)
        llvmArguments.push_back("-cgp-max-address-users-to-scan=100000");
    for (const std::string &argument : compiler.getFrontendOpts().LLVMArgs)
        llvmArguments.push_back(argument.c_str());
    llvm::cl::ParseCommandLineOptions(static_cast<int>(llvmArguments.size()), llvmArguments.data());

    if (options.deriveImports)
        return runAction(compiler, *createImportDeriver(), options);
    if (const auto output = backendActionFor(compiler.getFrontendOpts().ProgramAction))
        return emit(compiler, *host, *output, options, warnings);
    const std::unique_ptr<clang::FrontendAction> action = clang::CreateFrontendAction(compiler);
    return action && runAction(compiler, *action, options);
}

} // namespace purecap
