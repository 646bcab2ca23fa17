#ifndef PURECAP_DRIVER_IMPORTS_H
#define PURECAP_DRIVER_IMPORTS_H

#include "driver/tools.h"
#include "options.h"

namespace purecap {

/// Whether the run time or the linker defines the name, so that it is no import.
bool isOursOrTheLinkers(llvm::StringRef name);

/// What a program may take from libraries with 8-byte pointers: our table, and the user's.
class Imports {
public:
    Imports(std::string home, std::string scratch)
        : home(std::move(home)), scratch(std::move(scratch)) {}

    /// Makes bindings, gates and trampolines for the files that --imports names.
    bool addUsers(const Options &options);

    /// Compiles C that has the host's ABI, and may use the run time's headers.
    bool addSource(const std::string &name, llvm::StringRef text);

    /// Rebinds the object's imports for one way of linking. Any that is not listed is an error.
    [[nodiscard]] bool bind(const std::string &object, const std::string &way,
                            Words objcopyFlags) const;

    /// What `addUsers` and `addSource` have compiled since the last call.
    Words takeObjects() { return std::exchange(compiled, {}); }

private:
    bool compile(const std::string &name, Words command);

    std::string home;
    std::string scratch;
    Words compiled;
};

} // namespace purecap

#endif
