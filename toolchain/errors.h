#ifndef PURECAP_ERRORS_H
#define PURECAP_ERRORS_H

#include "llvm/ADT/Twine.h"
#include "llvm/Support/WithColor.h"

namespace purecap {

inline void reportError(const llvm::Twine &message) {
    llvm::WithColor::error(llvm::errs(), "purecap-cc") << message << "\n";
}

} // namespace purecap

#endif
