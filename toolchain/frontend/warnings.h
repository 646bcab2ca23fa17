#ifndef PURECAP_FRONTEND_WARNINGS_H
#define PURECAP_FRONTEND_WARNINGS_H

#include "options.h"

#include "clang/Basic/Diagnostic.h"
#include "llvm/ADT/StringMap.h"

namespace purecap {

/// Whether this is -WNAME, -Wno-NAME, -Werror=NAME or -Wno-error=NAME for a CHERI clang's warning.
bool isCheriWarningFlag(llvm::StringRef argument);

/// Gives a CHERI clang's warnings as their flags and pragmas say, and holds back those of stock
/// clang's that a CHERI clang would not give. It stands between the diagnostics and their printer.
class Warnings : public clang::DiagnosticConsumer {
public:
    /// `diagnostics` owns the result.
    static Warnings &install(clang::DiagnosticsEngine &diagnostics, const Options &options);

    void warn(llvm::StringRef name, clang::SourceLocation location, const llvm::Twine &message);

    void BeginSourceFile(const clang::LangOptions &language,
                         const clang::Preprocessor *preprocessor) override;
    void EndSourceFile() override { printer->EndSourceFile(); }
    void finish() override { printer->finish(); }
    void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                          const clang::Diagnostic &diagnostic) override;

private:
    struct Choice {
        bool enabled = false;
        /// Unset where -Werror decides.
        std::optional<bool> isError;
    };
    using Choices = llvm::StringMap<Choice>;
    class PragmaStack;

    Warnings(clang::DiagnosticsEngine &diagnostics, const Options &options);
    static void apply(llvm::StringRef flag, Choices &choices);
    bool takesPragma(const clang::Diagnostic &unknownWarning);
    bool holdsBack(const clang::Diagnostic &diagnostic);

    clang::DiagnosticsEngine &diagnostics;
    std::unique_ptr<clang::DiagnosticConsumer> printer;
    bool isChecked;
    /// The choices from each pragma on. The first are the command line's.
    std::vector<std::pair<clang::SourceLocation, Choices>> history;
    /// The levels of the stock warnings that may be held back.
    llvm::DenseMap<unsigned, clang::DiagnosticsEngine::Level> trueLevels;
    bool isHoldingBack = false;
};

} // namespace purecap

#endif
