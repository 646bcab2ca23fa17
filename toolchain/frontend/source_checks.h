#ifndef PURECAP_FRONTEND_SOURCE_CHECKS_H
#define PURECAP_FRONTEND_SOURCE_CHECKS_H

#include "frontend/warnings.h"
#include "options.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"

namespace purecap {

/// Sees each declaration before the code generator does. It refuses what cannot be lowered, gives a
/// CHERI clang's warnings, and gives intptr_t its 64-bit range.
std::unique_ptr<clang::ASTConsumer> createSourceChecks(clang::CompilerInstance &compiler,
                                                       const Options &options, Warnings &warnings);

} // namespace purecap

#endif
