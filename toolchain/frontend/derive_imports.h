#ifndef PURECAP_FRONTEND_DERIVE_IMPORTS_H
#define PURECAP_FRONTEND_DERIVE_IMPORTS_H

#include "clang/Frontend/FrontendAction.h"

namespace purecap {

/// Prints a line of the table of imports for each declaration whose type says all that a gate must
/// check. Any other gets a comment that says what stands in the way.
std::unique_ptr<clang::FrontendAction> createImportDeriver();

} // namespace purecap

#endif
