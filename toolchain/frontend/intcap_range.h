#ifndef PURECAP_FRONTEND_INTCAP_RANGE_H
#define PURECAP_FRONTEND_INTCAP_RANGE_H

#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"

namespace purecap {

/// Clang's __int128 stands for CHERI's __intcap: 16 bytes, but a 64-bit range.
bool isIntcap(clang::QualType type);

/// False for a constant, for what is marked cheri_no_provenance, and for whatever is computed from
/// those and plain integers alone.
bool carriesProvenance(const clang::Expr *value);

/// Whether either operand of this arithmetic on intptr_t could give the result its provenance.
bool choosesProvenance(const clang::BinaryOperator *binary);

/// Rewrites `statement` so that clang folds and converts intptr_t as a 64-bit type would be.
void restrictIntcapRange(clang::ASTContext &context, clang::Stmt *statement);

} // namespace purecap

#endif
