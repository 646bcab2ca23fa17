// purecap-cc: clang's own driver plans the jobs; we do the compiling and the linking.

#include "driver/link.h"
#include "errors.h"
#include "frontend/compile.h"
#include "frontend/warnings.h"
#include "options.h"

#include "clang/Basic/Diagnostic.h"
#include "clang/Basic/DiagnosticOptions.h"
#include "clang/Driver/Compilation.h"
#include "clang/Driver/Driver.h"
#include "clang/Driver/Job.h"
#include "clang/Driver/Options.h"
#include "clang/Driver/Tool.h"
#include "clang/Frontend/CompilerInvocation.h"
#include "clang/Frontend/TextDiagnosticPrinter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/StringSaver.h"
#include "llvm/TargetParser/Host.h"

#include <sys/wait.h>
#include <unistd.h>

namespace purecap {
namespace {

namespace flag = clang::driver::options;
using llvm::StringRef;

bool takeOwnFlag(StringRef argument, Options &options) {
    if (argument == "--checked")
        return options.checked = true;
    if (argument == "--c18n")
        return options.c18n = true;
    if (argument == "--count")
        return options.count = true;
    if (argument == "--adapter")
        return options.adapter = true;
    if (argument == "--derive-imports")
        return options.deriveImports = true;
    if (argument == "--revoke")
        options.revoke = "barrier"; // As on CheriBSD.
    else if (argument.consume_front("--revoke="))
        options.revoke = argument.empty() ? "?" : argument.str();
    else if (argument.consume_front("--policy="))
        options.policy = argument.empty() ? "?" : argument.str();
    else if (argument.consume_front("--imports="))
        options.imports.push_back(argument.str());
    else if (isCheriWarningFlag(argument))
        options.warningFlags.push_back(argument.str());
    else
        return false;
    return true;
}

bool chooseBounds(StringRef level, Options &options) {
    options.subobjectBounds = level == "subobject-safe";
    if (options.subobjectBounds || level == "conservative" || level == "references-only")
        return true;
    reportError("-cheri-bounds=" + level + " is not supported: use subobject-safe");
    return false;
}

/// Why these flags cannot be given together. Empty if they can.
StringRef conflictIn(const Options &options) {
    if (options.count && (options.checked || options.c18n))
        return "--count cannot be combined with --checked or --c18n";
    if (!options.revoke.empty() && !llvm::is_contained(RevocationAlgorithms, options.revoke))
        return "--revoke takes stop, concurrent or barrier";
    if (!options.revoke.empty() && !options.checked)
        return "--revoke needs --checked, since there are no tags to clear without it";
    if (!options.policy.empty() && !options.isolates())
        return "--policy needs --checked and --c18n";
    return "";
}

/// Moves our own flags into `options`, and the rest to `forClang`.
bool sortArguments(llvm::ArrayRef<const char *> given, Options &options,
                   llvm::SmallVectorImpl<const char *> &forClang) {
    // As purecap-cc-checked-c18n-stop, the compiler is one word.
    if (StringRef name = llvm::sys::path::filename(given.front());
        name.consume_front("purecap-cc-"))
        for (const StringRef word : llvm::split(name, '-'))
            takeOwnFlag(
                ((llvm::is_contained(RevocationAlgorithms, word) ? "--revoke=" : "--") + word)
                    .str(),
                options);
    for (const char *argument : given.drop_front()) {
        if (StringRef level = argument; level.consume_front("-cheri-bounds=")) {
            if (StringRef(forClang.back()) == "-Xclang")
                forClang.pop_back();
            if (!chooseBounds(level, options))
                return false;
        } else if (!takeOwnFlag(argument, options)) {
            forClang.push_back(argument);
        }
    }
    const StringRef conflict = conflictIn(options);
    if (!conflict.empty())
        reportError(conflict);
    return conflict.empty();
}

bool refuseUnsupported(const llvm::opt::ArgList &arguments) {
    const char *oneProgram = "a program is lowered and linked as one executable";
    const char *assumesNarrow = "its instrumentation assumes 8-byte pointers";
    const std::pair<flag::ID, const char *> refusals[] = {
        {flag::OPT_shared, oneProgram},
        {flag::OPT_flto_EQ, oneProgram},
        {flag::OPT_save_temps_EQ, "IR cannot be lowered twice; use -E or -S"},
        {flag::OPT_fsanitize_EQ, assumesNarrow},
        {flag::OPT_fprofile_instr_generate, assumesNarrow},
        {flag::OPT_fprofile_arcs, assumesNarrow},
        {flag::OPT_coverage, assumesNarrow},
        {flag::OPT_fopenmp, assumesNarrow},
        {flag::OPT_fexceptions, "the unwinder does not restore the run time's stacks"},
    };
    for (const auto &[option, reason] : refusals) {
        if (const llvm::opt::Arg *given = arguments.getLastArgNoClaim(option)) {
            reportError(given->getAsString(arguments) + " is not supported: " + reason);
            return true;
        }
    }
    return false;
}

/// LLVM's options are global, so each file is compiled in a process of its own.
int compileInChild(llvm::ArrayRef<const char *> arguments, const Options &options) {
    llvm::outs().flush();
    const pid_t child = fork();
    if (child == 0) {
        const bool succeeded = compile(arguments, options);
        llvm::outs().flush();
        _exit(succeeded ? 0 : 1);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return 1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

int runJob(clang::driver::Compilation &compilation, const clang::driver::Command &job,
           const Options &options, const std::string &home) {
    const llvm::ArrayRef<const char *> arguments = job.getArguments();
    if (!arguments.empty() && StringRef(arguments.front()) == "-cc1")
        return compileInChild(arguments.drop_front(), options);
    if (job.getCreator().isLinkJob() && !compilation.getArgs().hasArg(flag::OPT_r))
        return linkProgram(job, options, home) ? 0 : 1;
    const clang::driver::Command *failed = nullptr;
    return compilation.ExecuteCommand(job, failed);
}

int drive(llvm::SmallVectorImpl<const char *> &given) {
    llvm::BumpPtrAllocator allocator;
    llvm::StringSaver saver(allocator);
    const std::string self = llvm::sys::fs::getMainExecutable(given.front(), nullptr);
    const std::string home = llvm::sys::path::parent_path(llvm::sys::path::parent_path(self)).str();
    llvm::cl::ExpandResponseFiles(saver, llvm::cl::TokenizeGNUCommandLine, given);

    Options options;
    llvm::SmallVector<const char *> arguments{LLVM_TOOLS "/clang"};
    if (!sortArguments(given, options, arguments))
        return 1;
    llvm::SmallVector<const char *> own{"--start-no-unused-arguments"};
    if (options.isCheri())
        own.append({"-isystem", saver.save(home + "/include/cheribsd").data()});
    // The driver drops -isystem for preprocessed input, which still needs the dialect's headers.
    const char *include = saver.save(home + "/include").data();
    own.append({"-isystem", include, "-Xclang", "-isystem", "-Xclang", include,
                "--end-no-unused-arguments"});
    arguments.insert(arguments.begin() + 1, own.begin(), own.end());
    arguments.append({"--start-no-unused-arguments", "-fuse-ld=lld", "--end-no-unused-arguments"});

    const llvm::IntrusiveRefCntPtr<clang::DiagnosticOptions> diagnosticOptions =
        clang::CreateAndPopulateDiagOpts(arguments);
    clang::TextDiagnosticPrinter printer(llvm::errs(), diagnosticOptions.get());
    printer.setPrefix("purecap-cc");
    clang::DiagnosticsEngine diagnostics(new clang::DiagnosticIDs, diagnosticOptions, &printer,
                                         /*ShouldOwnClient=*/false);
    clang::driver::Driver driver(arguments.front(), llvm::sys::getDefaultTargetTriple(),
                                 diagnostics);
    const std::unique_ptr<clang::driver::Compilation> compilation(
        driver.BuildCompilation(arguments));
    if (!compilation || diagnostics.hasErrorOccurred() || refuseUnsupported(compilation->getArgs()))
        return 1;
    if (compilation->getArgs().hasArg(flag::OPT__HASH_HASH_HASH)) {
        compilation->getJobs().Print(llvm::errs(), "\n", /*Quote=*/true);
        return 0;
    }
    for (const clang::driver::Command &job : compilation->getJobs()) {
        if (const int status = runJob(*compilation, job, options, home)) {
            const auto *action = llvm::cast<clang::driver::JobAction>(&job.getSource());
            compilation->CleanupFileMap(compilation->getResultFiles(), action);
            return status;
        }
    }
    return 0;
}

} // namespace
} // namespace purecap

int main(int argc, const char **argv) {
    const llvm::InitLLVM crashHandlers(argc, argv);
    llvm::setBugReportMsg("purecap-cc crashed. Please report it, with the file that caused it.\n");
    llvm::SmallVector<const char *> arguments(argv, argv + argc);
    return purecap::drive(arguments);
}
