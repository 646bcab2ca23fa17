#include "driver/compartments.h"

#include "driver/imports.h"
#include "driver/policy.h"

#include "llvm/Object/Archive.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/Path.h"

#include <map>
#include <set>

namespace purecap {
namespace {

using llvm::StringRef;

/// The lowering refers to each variable's bounds by its name and this.
constexpr llvm::StringLiteral MetadataSuffix = ".metadata";

struct Compartment {
    CompartmentPolicy policy;
    Words files;
    std::set<std::string> defined;
    std::set<std::string> wanted;
    std::set<std::string> threadLocal;
};

void readSymbols(const llvm::object::Binary &binary, Compartment &compartment) {
    if (const auto *archive = llvm::dyn_cast<llvm::object::Archive>(&binary)) {
        llvm::Error unreadable = llvm::Error::success();
        for (const llvm::object::Archive::Child &child : archive->children(unreadable))
            readSymbols(*llvm::cantFail(child.getAsBinary()), compartment);
        llvm::cantFail(std::move(unreadable)); // The link has read every member already.
        return;
    }
    for (const llvm::object::ELFSymbolRef symbol :
         llvm::cast<llvm::object::ELFObjectFileBase>(binary).symbols()) {
        const uint32_t flags = llvm::cantFail(symbol.getFlags());
        const std::string name = llvm::cantFail(symbol.getName()).str();
        if (!(flags & llvm::object::SymbolRef::SF_Global))
            continue;
        (flags & llvm::object::SymbolRef::SF_Undefined ? compartment.wanted : compartment.defined)
            .insert(name);
        if (symbol.getELFType() == llvm::ELF::STT_TLS)
            compartment.threadLocal.insert(name);
    }
}

std::string quoted(StringRef text) {
    std::string literal;
    llvm::raw_string_ostream(literal).write_escaped(text);
    return '"' + literal + '"';
}

class Division {
public:
    explicit Division(const std::vector<CompartmentPolicy> &policies) {
        for (const CompartmentPolicy &policy : policies)
            compartments.push_back({policy, {}, {}, {}, {}});
    }

    /// Copies the file to `copy`, for the compartment that it belongs to.
    bool add(const std::string &path, const std::string &copy) {
        const auto file = llvm::cantFail(llvm::object::createBinary(path));
        const bool isLibrary = file.getBinary()->isArchive();
        Compartment *home = compartmentOf(path, isLibrary);
        if (!home)
            return false;
        readSymbols(*file.getBinary(), *home);
        home->files.push_back(copy);
        // A thin archive only names the user's objects, and those must not be changed.
        return isLibrary ? runTool({LLVM_TOOLS "/llvm-ar", "qcL", copy, path})
                         : runTool({LLVM_TOOLS "/llvm-objcopy", path, copy});
    }

    [[nodiscard]] bool hasEveryLibrary(const std::string &policyPath) const {
        for (const Compartment &compartment : compartments) {
            for (const std::string &library : compartment.policy.libraries) {
                if (!matchedPatterns.count(library)) {
                    reportError(llvm::Twine(policyPath) + ": no file of the link matches '" +
                                library + "'");
                    return false;
                }
            }
        }
        return true;
    }

    std::optional<std::string> bind() {
        for (const auto [index, compartment] : llvm::enumerate(compartments)) {
            const std::string home = "__checked_compartment_" + std::to_string(index);
            source += "const struct checked_compartment " + home + " = {" +
                      quoted(compartment.policy.name) + "};\n";
            Words renames{"--redefine-sym=__checked_home=" + home};
            for (const std::string &name : compartment.wanted)
                if (!compartment.defined.count(name) && !isOursOrTheLinkers(name) &&
                    !restrict(compartment, name, renames))
                    return std::nullopt;
            for (const std::string &file : compartment.files) {
                Words command{LLVM_TOOLS "/llvm-objcopy", file};
                llvm::append_range(command, renames);
                if (!runTool(command))
                    return std::nullopt;
            }
        }
        return source + "const bool __checked_with_compartments = true;\n" +
               "const uint64_t __checked_refused_metadata = REFUSED_METADATA;\n" +
               "const struct checked_refused_variable __checked_refused_variables[] = {" +
               refusedVariables + "{0}};\n";
    }

private:
    /// Null, after an error, if the policy puts the file in two.
    Compartment *compartmentOf(const std::string &path, bool isLibrary) {
        Compartment *home = nullptr;
        for (Compartment &each : compartments) {
            for (const std::string &pattern : each.policy.libraries) {
                if (!namesFile(pattern, path))
                    continue;
                if (home && home != &each) {
                    reportError("the policy puts " + path + " in both " + home->policy.name +
                                " and " + each.policy.name);
                    return nullptr;
                }
                matchedPatterns.insert(pattern);
                home = &each;
            }
        }
        const std::string name = isLibrary ? llvm::sys::path::stem(path).str() : MainCompartment;
        for (Compartment &each : compartments)
            if (!home && !isLibrary && each.policy.name == name)
                home = &each;
        return home ? home
                    : &compartments.emplace_back(Compartment{{name, {}, {}, {}}, {}, {}, {}, {}});
    }

    /// Null for the C library's names.
    [[nodiscard]] const Compartment *ownerOf(const std::string &name) const {
        const auto owner = llvm::find_if(
            compartments, [&name](const Compartment &each) { return each.defined.count(name); });
        return owner == compartments.end() ? nullptr : &*owner;
    }

    /// Adds a rename if the compartment may not use this name. False after an error.
    bool restrict(const Compartment &user, const std::string &name, Words &renames) {
        if (StringRef(name).ends_with(MetadataSuffix))
            return true;
        const bool isThreadLocal = user.threadLocal.count(name) != 0;
        const bool isVariable = isThreadLocal || user.wanted.count(name + MetadataSuffix.str());
        const Compartment *owner = ownerOf(name);
        if (isVariable ? !owner || user.policy.mayReach(name) : user.policy.mayCall(name))
            return true;
        if (isThreadLocal) {
            reportError("compartment " + user.policy.name + " uses the thread-local variable '" +
                        name + "' of " + owner->policy.name +
                        "; a policy can list it under `variables`");
            return false;
        }
        const std::string standIn = "__checked_refused_" + std::to_string(refusals++);
        if (isVariable) {
            source += "extern char " + standIn + "[] __asm__(" + quoted(name) +
                      ") __attribute__((weak));\n";
            refusedVariables +=
                "{" + standIn + ", " + quoted(name) + ", " + quoted(owner->policy.name) + "}, ";
            renames.push_back("--redefine-sym=" + name + MetadataSuffix.str() +
                              "=__checked_refused_metadata");
        } else {
            source +=
                "void " + standIn + "(void) { __checked_refuse_call(" + quoted(name) + "); }\n";
            renames.push_back("--redefine-sym=" + name + "=" + standIn);
        }
        return true;
    }

    std::vector<Compartment> compartments;
    std::set<std::string> matchedPatterns;
    std::string source = "#include \"checked/compartments.h\"\n";
    std::string refusedVariables;
    unsigned refusals = 0;
};

} // namespace

std::optional<std::string> divideIntoCompartments(Words &inputs, const std::string &policyPath,
                                                  const std::string &scratch) {
    const auto policies =
        policyPath.empty() ? std::vector<CompartmentPolicy>() : readPolicy(policyPath);
    if (!policies)
        return std::nullopt;
    Division division(*policies);
    std::map<std::string, std::string> copies; // A library may be named more than once.
    for (std::string &input : inputs) {
        if (StringRef(input).starts_with("-"))
            continue;
        const std::string name = llvm::sys::path::filename(input).str();
        const auto [copy, isNew] = copies.try_emplace(
            input, (llvm::Twine(scratch) + "/" + llvm::Twine(copies.size()) + "-" + name).str());
        if (isNew && !division.add(input, copy->second))
            return std::nullopt;
        input = copy->second;
    }
    return division.hasEveryLibrary(policyPath) ? division.bind() : std::nullopt;
}

} // namespace purecap
