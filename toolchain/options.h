#ifndef PURECAP_OPTIONS_H
#define PURECAP_OPTIONS_H

namespace purecap {

/// One of the two warnings of a CHERI clang. The stock driver does not know their flags.
struct WarningChoice {
    enum class Error : char { AsOthers, Always, Never };
    bool enabled = true;
    Error error = Error::AsOthers;
};

/// What purecap-cc takes from the command line before clang's driver sees the rest.
struct Options {
    bool checked = false;
    bool c18n = false;
    bool count = false;
    /// Set when compiling purecap-cc's own adapters, whose cost a profiler must tell apart.
    bool adapter = false;
    WarningChoice ambiguousProvenance;
    WarningChoice capabilityMisuse;

    [[nodiscard]] const char *lowering() const {
        return checked ? "checked" : count ? "count" : "layout";
    }
};

/// Every object file has an empty section of this name, followed by the name of its lowering.
constexpr const char *MarkerSection = ".purecap_cc.";

} // namespace purecap

#endif
