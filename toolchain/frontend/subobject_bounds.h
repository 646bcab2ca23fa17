#ifndef PURECAP_FRONTEND_SUBOBJECT_BOUNDS_H
#define PURECAP_FRONTEND_SUBOBJECT_BOUNDS_H

#include "options.h"

#include "clang/AST/ASTContext.h"

namespace purecap {

/// Rewrites a function's body so that a pointer to a member has only that member's bounds, as with
/// a CHERI clang's -cheri-bounds=subobject-safe.
void narrowSubobjects(clang::ASTContext &context, clang::Stmt *body, const Options &options);

} // namespace purecap

#endif
