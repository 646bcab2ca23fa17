#ifndef PURECAP_FRONTEND_COMPILE_H
#define PURECAP_FRONTEND_COMPILE_H

#include "options.h"

#include "llvm/ADT/ArrayRef.h"

namespace purecap {

/// Does what `clang -cc1 ARGUMENTS` would, with 16-byte pointers.
bool compile(llvm::ArrayRef<const char *> arguments, const Options &options);

} // namespace purecap

#endif
