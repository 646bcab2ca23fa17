#include "driver/policy.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/YAMLTraits.h"

LLVM_YAML_IS_SEQUENCE_VECTOR(purecap::CompartmentPolicy)

template <> struct llvm::yaml::MappingTraits<purecap::CompartmentPolicy> {
    static void mapping(IO &file, purecap::CompartmentPolicy &policy) {
        file.mapRequired("name", policy.name);
        file.mapOptional("libraries", policy.libraries);
        file.mapOptional("imports", policy.imports);
        file.mapOptional("variables", policy.variables);
    }

    static std::string validate(IO & /*file*/, purecap::CompartmentPolicy &policy) {
        if (policy.name.empty() || !all_of(policy.name, isPrint))
            return "a compartment's name must be printable ASCII";
        if (policy.libraries.empty() && policy.name != purecap::MainCompartment)
            return "every compartment but main needs `libraries`";
        const purecap::Words imports = policy.imports.value_or(purecap::Words());
        for (const std::string &text :
             concat<const std::string>(imports, policy.variables, policy.libraries))
            if (Expected<GlobPattern> pattern = GlobPattern::create(text); !pattern)
                return "'" + text + "': " + toString(pattern.takeError());
        return "";
    }
};

namespace purecap {
namespace {

bool matchesAny(const Words &patterns, llvm::StringRef name) {
    return llvm::any_of(patterns, [name](const std::string &pattern) {
        return llvm::cantFail(llvm::GlobPattern::create(pattern)).match(name);
    });
}

} // namespace

bool namesFile(const std::string &pattern, llvm::StringRef path) {
    return matchesAny({pattern}, path) || matchesAny({pattern}, llvm::sys::path::filename(path));
}

bool CompartmentPolicy::mayCall(llvm::StringRef function) const {
    return !imports || matchesAny(*imports, function);
}

bool CompartmentPolicy::mayReach(llvm::StringRef variable) const {
    return matchesAny(variables, variable);
}

std::optional<std::vector<CompartmentPolicy>> readPolicy(const std::string &path) {
    const auto text = llvm::MemoryBuffer::getFile(path);
    if (!text) {
        reportError(path + ": " + text.getError().message());
        return std::nullopt;
    }
    std::vector<CompartmentPolicy> policies;
    llvm::yaml::Input file((*text)->getMemBufferRef());
    file >> policies;
    if (file.error())
        return std::nullopt;
    llvm::StringSet<> named;
    for (const CompartmentPolicy &policy : policies) {
        if (!named.insert(policy.name).second) {
            reportError(llvm::Twine(path) + ": the compartment " + policy.name +
                        " is listed twice");
            return std::nullopt;
        }
    }
    return policies;
}

} // namespace purecap
