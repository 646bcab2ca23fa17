// What CHERI C adds to the language: macros, a keyword, a feature test and three attributes.
#ifndef PURECAP_FRONTEND_DIALECT_H
#define PURECAP_FRONTEND_DIALECT_H

#include "options.h"

#include "clang/AST/Decl.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/SemaConsumer.h"

namespace purecap {

constexpr const char *NoProvenance = "cheri_no_provenance";
constexpr const char *NoSubobjectBounds = "cheri_no_subobject_bounds";
constexpr const char *UseRemainingSize = "cheri_subobject_bounds_use_remaining_size";

constexpr const char *NoInt128 =
    "128-bit integers are not available: their type stands for intptr_t";

/// `parses` is false when only preprocessing.
void predefineDialect(clang::PreprocessorOptions &preprocessor, const Options &options,
                      bool parses);
void teachDialect(clang::Preprocessor &preprocessor, const Options &options, bool parses);

/// A consumer of declarations, for which the types __intcap_t and __uintcap_t exist.
class DialectConsumer : public clang::SemaConsumer {
public:
    void InitializeSema(clang::Sema &sema) override;
};

/// Whether the declaration, or its type, has one of the three attributes.
bool hasCheriAttribute(const clang::ValueDecl *declaration, llvm::StringRef name);
/// Whether a typedef through which the type is named has it, or the structure that it is.
bool hasCheriAttribute(clang::QualType type, llvm::StringRef name);

void refuseSource(clang::DiagnosticsEngine &diagnostics, clang::SourceLocation location,
                  llvm::StringRef reason);

} // namespace purecap

#endif
