#include "driver/link.h"

#include "driver/compartments.h"
#include "driver/imports.h"
#include "driver/tools.h"
#include "errors.h"

#include "clang/Driver/InputInfo.h"
#include "clang/Driver/Job.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"

namespace purecap {
namespace {

using llvm::StringRef;

/// As Options::lowering gives it, or nothing for a file from another compiler.
std::string loweringOf(const llvm::object::Binary &binary) {
    if (const auto *object = llvm::dyn_cast<llvm::object::ObjectFile>(&binary)) {
        for (const llvm::object::SectionRef section : object->sections()) {
            StringRef name = llvm::expectedToOptional(section.getName()).value_or("");
            if (name.consume_front(MarkerSection))
                return name.str();
        }
    }
    return "";
}

/// The lowerings that the object, or the archive's members, were compiled with.
llvm::StringSet<> loweringsIn(StringRef path) {
    auto file = llvm::expectedToOptional(llvm::object::createBinary(path));
    if (!file)
        return {""};
    const auto *archive = llvm::dyn_cast<llvm::object::Archive>(file->getBinary());
    if (!archive)
        return {loweringOf(*file->getBinary())};
    llvm::StringSet<> lowerings;
    llvm::Error damaged = llvm::Error::success();
    for (const llvm::object::Archive::Child &child : archive->children(damaged)) {
        const auto member = llvm::expectedToOptional(child.getAsBinary());
        lowerings.insert(member ? loweringOf(**member) : "");
    }
    if (llvm::errorToBool(std::move(damaged)))
        lowerings.insert("");
    return lowerings;
}

std::string flagsOf(StringRef lowering) {
    return "--" + llvm::join(llvm::split(lowering, '-'), " --");
}

bool hasOurAbi(StringRef path, const Options &options) {
    for (const auto &entry : loweringsIn(path)) {
        const StringRef lowering = entry.getKey();
        if (lowering == options.lowering())
            continue;
        if (lowering.empty())
            reportError(path + " was not compiled by purecap-cc, so its pointers are 8 bytes");
        else
            reportError(path + " was compiled " +
                        (lowering == "layout" ? "without " + flagsOf(options.lowering())
                                              : "with " + flagsOf(lowering)) +
                        (options.isolates() && lowering == "checked" ? " but not --c18n" : "") +
                        "; give the same flags to every compilation and to the link");
        return false;
    }
    return true;
}

/// The archive that -lNAME stands for, if purecap-cc made it.
std::optional<std::string> findOurLibrary(StringRef name, llvm::ArrayRef<const char *> arguments) {
    const std::string file = name.consume_front(":") ? name.str() : ("lib" + name + ".a").str();
    for (StringRef argument : arguments) {
        if (!argument.consume_front("-L") || argument.starts_with("/usr/lib") ||
            argument.starts_with("/lib"))
            continue;
        std::string path = (argument + "/" + file).str();
        if (llvm::sys::fs::exists(path) && !loweringsIn(path).contains(""))
            return path;
    }
    return std::nullopt;
}

/// The linker's arguments, split into the program's own inputs and the rest.
struct LinkPlan {
    Words program;
    Words before;
    Words after;
};

std::optional<LinkPlan> planLink(const clang::driver::Command &job, const Options &options) {
    llvm::StringSet<> inputs;
    for (const clang::driver::InputInfo &input : job.getInputInfos())
        if (input.isFilename())
            inputs.insert(input.getFilename());
    LinkPlan plan;
    for (StringRef argument : job.getArguments()) {
        std::optional<std::string> input;
        if (inputs.contains(argument))
            input = argument.str();
        else if (argument.starts_with("-l"))
            input = findOurLibrary(argument.drop_front(2), job.getArguments());
        if (input && !hasOurAbi(*input, options))
            return std::nullopt;
        if (input || argument.ends_with("-whole-archive"))
            plan.program.push_back(input.value_or(argument.str()));
        else
            (plan.program.empty() ? plan.before : plan.after).push_back(argument.str());
    }
    return plan;
}

} // namespace

bool linkProgram(const clang::driver::Command &job, const Options &options,
                 const std::string &home) {
    std::optional<LinkPlan> plan = planLink(job, options);
    llvm::SmallString<128> folder;
    if (!plan || llvm::sys::fs::createUniqueDirectory("purecap-cc", folder))
        return false;
    const auto removeFolder = llvm::make_scope_exit(
        [&folder] { std::ignore = llvm::sys::fs::remove_directories(folder); });
    const std::string linker = job.getExecutable();
    const std::string libraries = home + "/lib/";
    // The adapters stand in for nothing that a board runs, so they are not counted.
    const std::string lowering = options.checked ? "checked" : "layout";
    const std::string adapters = libraries + lowering + "-adapters.a";
    std::string object = (folder + "/program.o").str();
    Imports imports(home, folder.str().str());

    if (options.isolates()) {
        const auto source =
            divideIntoCompartments(plan->program, options.policy, folder.str().str());
        if (!source || !imports.addSource("compartments.c", *source))
            return false;
    }
    Words join{linker, "-r", "--unique", "-u", "main", "-o", object};
    llvm::append_range(join, plan->program);
    llvm::append_range(join, imports.takeObjects());
    if (!runTool(join) || !imports.addUsers(options) ||
        !imports.bind(object, lowering,
                      {"--keep-global-symbol=main",
                       "--keep-global-symbol=__checked_with_compartments",
                       "--keep-global-symbol=__checked_refused_variables"}))
        return false;

    if (options.checked &&
        !runTool({LLVM_TOOLS "/llvm-objcopy", "--redefine-sym=main=__checked_main", object}))
        return false;
    const bool hasTrampolines = options.c18n && !options.checked;
    if (hasTrampolines) {
        // The adapters call the library too, and those calls are crossings like any other.
        const std::string withAdapters = (folder + "/with-adapters.o").str();
        if (!runTool({linker, "-r", "--unique", "-o", withAdapters, object, adapters}) ||
            !imports.bind(withAdapters, "c18n", {}))
            return false;
        object = withAdapters;
    }

    Words link{linker};
    llvm::append_range(link, plan->before);
    link.push_back(object);
    llvm::append_range(link, imports.takeObjects());
    link.push_back(adapters);
    const char *runtime = options.checked  ? "checked"
                          : hasTrampolines ? "c18n"
                                           : options.lowering();
    link.push_back(libraries + runtime + "-runtime.a");
    if (options.checked)
        link.push_back("--defsym=__checked_algorithm=__checked_algorithm_" +
                       (options.revoke.empty() ? "never" : options.revoke));
    llvm::append_range(link, plan->after);
    // The run time serves imports that this version of the C library may not have. What the program
    // does not use must go, even under -rdynamic.
    llvm::append_range(link, Words{"--gc-sections", "--no-export-dynamic", "--as-needed", "-lm"});
    return runTool(link);
}

} // namespace purecap
