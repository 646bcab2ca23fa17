#ifndef PURECAP_DRIVER_TOOLS_H
#define PURECAP_DRIVER_TOOLS_H

#include "errors.h"

#include "llvm/Support/Program.h"

namespace purecap {

using Words = std::vector<std::string>;

/// Runs a command, with its standard output in the file `output` if that is given.
inline bool runTool(const Words &command, std::optional<llvm::StringRef> output = {}) {
    const std::vector<llvm::StringRef> words(command.begin(), command.end());
    std::string failure;
    const int status = llvm::sys::ExecuteAndWait(
        words.front(), words, {}, {std::nullopt, output, std::nullopt}, 0, 0, &failure);
    if (status < 0)
        reportError(command.front() + ": " + failure);
    return status == 0;
}

} // namespace purecap

#endif
