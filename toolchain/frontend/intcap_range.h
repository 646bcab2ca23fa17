#ifndef PURECAP_FRONTEND_INTCAP_RANGE_H
#define PURECAP_FRONTEND_INTCAP_RANGE_H

#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"

namespace purecap {

/// Clang's __int128 stands for CHERI's __intcap: 16 bytes, but a 64-bit range.
bool isIntcap(clang::QualType type);

/// Rewrites `statement` so that clang folds and converts intptr_t as a 64-bit type would be.
void restrictIntcapRange(clang::ASTContext &context, clang::Stmt *statement);

} // namespace purecap

#endif
