#ifndef PURECAP_OPTIONS_H
#define PURECAP_OPTIONS_H

#include <string>
#include <vector>

namespace purecap {

constexpr const char *RevocationAlgorithms[] = {"stop", "concurrent", "barrier"};

/// What purecap-cc takes from the command line before clang's driver sees the rest.
struct Options {
    bool checked = false;
    bool c18n = false;
    bool count = false;
    /// Set when compiling purecap-cc's own adapters and gates.
    bool adapter = false;
    bool subobjectBounds = false;
    /// Print a table of imports for what the file declares, and compile nothing.
    bool deriveImports = false;
    /// The algorithm that --revoke names.
    std::string revoke;
    /// The path that --policy gives.
    std::string policy;
    /// The user's own headers and tables of imports.
    std::vector<std::string> imports;
    /// The flags for a CHERI clang's warnings, which the stock driver does not know.
    std::vector<std::string> warningFlags;

    /// Whether the program sees a CHERI compiler, with its macros and builtins.
    [[nodiscard]] bool isCheri() const { return checked || count; }

    /// Whether static libraries are compartments that isolate. Without checks, --c18n only models a
    /// cost.
    [[nodiscard]] bool isolates() const { return checked && c18n; }

    [[nodiscard]] const char *lowering() const {
        return isolates() ? "checked-c18n" : checked ? "checked" : count ? "count" : "layout";
    }
};

/// Every object file has an empty section of this name, followed by the name of its lowering.
constexpr const char *MarkerSection = ".purecap_cc.";

} // namespace purecap

#endif
