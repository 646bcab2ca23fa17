#ifndef PURECAP_DRIVER_POLICY_H
#define PURECAP_DRIVER_POLICY_H

#include "driver/tools.h"

namespace purecap {

/// The compartment of the program's own object files.
constexpr const char *MainCompartment = "main";

/// One entry of the file that --policy names.
struct CompartmentPolicy {
    std::string name;
    /// Patterns for its static libraries and object files, by name or by path.
    Words libraries;
    /// Patterns for the functions outside it that it may call by name. Without them, it may call
    /// any.
    std::optional<Words> imports;
    /// Patterns for the other compartments' variables that it may reach.
    Words variables;

    [[nodiscard]] bool mayCall(llvm::StringRef function) const;
    [[nodiscard]] bool mayReach(llvm::StringRef variable) const;
};

/// Whether a pattern of `libraries` stands for the file.
bool namesFile(const std::string &pattern, llvm::StringRef path);

/// Nothing, after an error message, if the file is not a valid policy.
std::optional<std::vector<CompartmentPolicy>> readPolicy(const std::string &path);

} // namespace purecap

#endif
