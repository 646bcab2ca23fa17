#include "driver/link.h"

#include "errors.h"

#include "clang/Driver/InputInfo.h"
#include "clang/Driver/Job.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Object/Archive.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <set>

namespace purecap {
namespace {

using llvm::StringRef;
using Words = std::vector<std::string>;

bool runTool(const Words &command) {
    const std::vector<StringRef> words(command.begin(), command.end());
    std::string failure;
    const int status = llvm::sys::ExecuteAndWait(words.front(), words, {}, {}, 0, 0, &failure);
    if (status < 0)
        reportError(command.front() + ": " + failure);
    return status == 0;
}

/// "layout", "count", "checked", or nothing for a file from another compiler.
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

bool hasOurAbi(StringRef path, const Options &options) {
    for (const auto &entry : loweringsIn(path)) {
        const StringRef lowering = entry.getKey();
        if (lowering == options.lowering())
            continue;
        if (lowering.empty())
            reportError(path + " was not compiled by purecap-cc, so its pointers are 8 bytes");
        else
            reportError(path + " was compiled " +
                        (lowering == "layout" ? "without --" : "with --") +
                        (lowering == "layout" ? options.lowering() : lowering) +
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

Words undefinedSymbols(StringRef path) {
    Words names;
    const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(path));
    for (const llvm::object::SymbolRef symbol : file.getBinary()->symbols())
        if (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined)
            names.push_back(llvm::cantFail(symbol.getName()).str());
    llvm::sort(names);
    return names;
}

/// Each line of the file is an import, then the symbol that serves it.
llvm::StringMap<std::string> readBindings(const std::string &path) {
    llvm::StringMap<std::string> bindings;
    if (const auto file = llvm::MemoryBuffer::getFile(path)) {
        for (llvm::line_iterator line(**file); !line.is_at_end(); ++line) {
            const auto [name, symbol] = line->split(' ');
            bindings[name] = symbol.str();
        }
    }
    return bindings;
}

bool isOursOrTheLinkers(StringRef name) {
    return llvm::any_of(std::initializer_list<StringRef>{"purecap_", "__purecap_", "__checked_",
                                                         "__cheri_", "_GLOBAL_OFFSET_TABLE_"},
                        [name](StringRef prefix) { return name.starts_with(prefix); });
}

/// Rebinds the object's imports as `table` says. Any that it lacks is an error.
bool bindImports(const std::string &object, const std::string &table, Words objcopyFlags) {
    std::set<std::string> unlisted;
    const llvm::StringMap<std::string> bindings = readBindings(table);
    for (const std::string &name : undefinedSymbols(object)) {
        const auto binding = bindings.find(name);
        if (binding != bindings.end())
            objcopyFlags.push_back("--redefine-sym=" + name + "=" + binding->second);
        else if (!isOursOrTheLinkers(name))
            unlisted.insert(StringRef(name).split('.').first.str());
    }
    for (const std::string &name : unlisted)
        reportError("'" + name + "' is neither defined by the program nor in purecap-cc's table " +
                    "of C library imports");
    objcopyFlags.insert(objcopyFlags.begin(), LLVM_TOOLS "/llvm-objcopy");
    objcopyFlags.push_back(object);
    return unlisted.empty() && runTool(objcopyFlags);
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
                 const std::string &libraries) {
    const std::optional<LinkPlan> plan = planLink(job, options);
    llvm::SmallString<128> folder;
    if (!plan || llvm::sys::fs::createUniqueDirectory("purecap-cc", folder))
        return false;
    const auto removeFolder = llvm::make_scope_exit(
        [&folder] { std::ignore = llvm::sys::fs::remove_directories(folder); });
    const std::string linker = job.getExecutable();
    // The adapters stand in for nothing that a board runs, so they are not counted.
    const std::string lowering = libraries + (options.checked ? "/checked" : "/layout");
    const std::string adapters = lowering + "-adapters.a";
    std::string object = (folder + "/program.o").str();

    Words join{linker, "-r", "--unique", "-u", "main", "-o", object};
    llvm::append_range(join, plan->program);
    if (!runTool(join) ||
        !bindImports(object, lowering + ".imports", {"--keep-global-symbol=main"}))
        return false;

    if (options.checked &&
        !runTool({LLVM_TOOLS "/llvm-objcopy", "--redefine-sym=main=__checked_main", object}))
        return false;
    if (options.c18n) {
        // The adapters call the library too, and those calls are crossings like any other.
        const std::string withAdapters = (folder + "/with-adapters.o").str();
        if (!runTool({linker, "-r", "--unique", "-o", withAdapters, object, adapters}) ||
            !bindImports(withAdapters, libraries + "/c18n.imports", {}))
            return false;
        object = withAdapters;
    }

    Words link{linker};
    llvm::append_range(link, plan->before);
    const std::string runtime = libraries + "/" + (options.c18n ? "c18n" : options.lowering());
    llvm::append_range(link, Words{object, adapters, runtime + "-runtime.a"});
    llvm::append_range(link, plan->after);
    // The run time serves imports that this version of the C library may not have.
    llvm::append_range(link, Words{"--gc-sections", "--as-needed", "-lm"});
    return runTool(link);
}

} // namespace purecap
