#include "frontend/warnings.h"

#include "frontend/intcap_range.h"

#include "clang/Basic/DiagnosticLex.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Lex/Preprocessor.h"

namespace purecap {
namespace {

using namespace clang;

/// On unless turned off. Together they are -Wcheri.
constexpr std::array<StringRef, 3> UsualWarnings{"cheri-provenance", "cheri-capability-misuse",
                                                 "cheri-prototypes"};
/// Besides the first two, these are about hybrid code or other CHERI targets, and never arise.
constexpr std::array<StringRef, 8> OtherWarnings{
    "cheri",          "shorten-cap-to-int",         "cheri-bitwise-operations", "cheri-inefficient",
    "cheri-pedantic", "capability-to-integer-cast", "mips-cheri-prototypes",    "cheri-all"};

/// Takes what comes before the warning's name off `flag`, and returns it.
StringRef takeVerb(StringRef &flag) {
    for (const StringRef verb : {"-Wno-error=", "-Werror=", "-Wno-", "-W"})
        if (flag.consume_front(verb))
            return verb;
    return "";
}

std::string textOfArgument(const Diagnostic &diagnostic, unsigned index) {
    const std::string format = "%" + std::to_string(index);
    SmallString<64> text;
    diagnostic.FormatDiagnostic(format.data(), format.data() + format.size(), text);
    return text.str().str();
}

/// Whether an intptr_t, or a pointer to one, was given for PRIxPTR or its kin.
bool isIntcapForItsOwnFormat(const Diagnostic &mismatch) {
    if (mismatch.getArgKind(1) != DiagnosticsEngine::ak_qualtype)
        return false;
    const QualType given =
        QualType::getFromOpaquePtr(reinterpret_cast<void *>(mismatch.getRawArg(1)));
    const std::string wanted = textOfArgument(mismatch, 0);
    return StringRef(wanted).contains("ptrdiff_t") &&
           StringRef(wanted).contains('*') == given->isPointerType() &&
           isIntcap(given->isPointerType() ? given->getPointeeType() : given);
}

} // namespace

bool isCheriWarningFlag(StringRef argument) {
    return !takeVerb(argument).empty() && (llvm::is_contained(UsualWarnings, argument) ||
                                           llvm::is_contained(OtherWarnings, argument));
}

class Warnings::PragmaStack : public PPCallbacks {
public:
    explicit PragmaStack(Warnings &warnings) : history(warnings.history) {}

    void PragmaDiagnosticPush(SourceLocation, StringRef) override {
        saved.push_back(history.back().second);
    }
    void PragmaDiagnosticPop(SourceLocation location, StringRef) override {
        history.emplace_back(location, saved.pop_back_val());
    }

private:
    std::vector<std::pair<SourceLocation, Choices>> &history;
    SmallVector<Choices> saved;
};

Warnings::Warnings(DiagnosticsEngine &diagnostics, const Options &options)
    : diagnostics(diagnostics), printer(diagnostics.takeClient()), isChecked(options.checked),
      history(1) {
    apply("-Wcheri", history.back().second);
    for (const std::string &flag : options.warningFlags)
        apply(flag, history.back().second);
    // An error cannot be taken back. -Werror leaves a remark alone, so these arrive as remarks.
    for (const unsigned id :
         {diag::warn_printf_nonsensical_flag, diag::warn_format_nonsensical_length,
          diag::warn_format_conversion_argument_type_mismatch})
        trueLevels[id] = diagnostics.getDiagnosticLevel(id, {});
    const unsigned unknownWarning = diag::warn_pragma_diagnostic_unknown_warning;
    trueLevels[unknownWarning] = diagnostics.getDiagnosticLevel(unknownWarning, {});
    for (const auto &[id, level] : trueLevels)
        if (level != DiagnosticsEngine::Ignored || id == unknownWarning)
            diagnostics.setSeverity(id, diag::Severity::Remark, {});
}

Warnings &Warnings::install(DiagnosticsEngine &diagnostics, const Options &options) {
    auto *warnings = new Warnings(diagnostics, options);
    diagnostics.setClient(warnings);
    return *warnings;
}

void Warnings::apply(StringRef flag, Choices &choices) {
    const StringRef verb = takeVerb(flag);
    const bool isGroup = flag == "cheri" || flag == "cheri-all";
    for (const StringRef name : isGroup ? ArrayRef<StringRef>(UsualWarnings) : ArrayRef(flag)) {
        Choice &choice = choices[name];
        if (verb != "-Wno-error=")
            choice.enabled = verb != "-Wno-";
        if (verb.contains("error"))
            choice.isError = verb == "-Werror=";
    }
}

void Warnings::BeginSourceFile(const LangOptions &language, const Preprocessor *preprocessor) {
    if (preprocessor)
        const_cast<Preprocessor *>(preprocessor)
            ->addPPCallbacks(std::make_unique<PragmaStack>(*this));
    printer->BeginSourceFile(language, preprocessor);
}

/// Clang tells of a pragma for a warning that it does not know only by complaining of it.
bool Warnings::takesPragma(const Diagnostic &unknownWarning) {
    const std::string flag = textOfArgument(unknownWarning, 0);
    if (!isCheriWarningFlag(flag))
        return false;
    const SourceManager &sources = diagnostics.getSourceManager();
    const auto [file, offset] = sources.getDecomposedSpellingLoc(unknownWarning.getLocation());
    const StringRef before = sources.getBufferData(file).take_front(offset).rtrim();
    const std::string name = flag.substr(2);
    Choices choices = history.back().second;
    apply((before.ends_with("ignored") ? "-Wno-" : "-Werror=") + name, choices);
    if (before.ends_with("warning"))
        apply("-Wno-error=" + name, choices);
    history.emplace_back(unknownWarning.getLocation(), std::move(choices));
    return true;
}

bool Warnings::holdsBack(const Diagnostic &diagnostic) {
    switch (diagnostic.getID()) {
    case diag::warn_printf_nonsensical_flag:
        return textOfArgument(diagnostic, 0) == "#" && textOfArgument(diagnostic, 1) == "p";
    case diag::warn_format_nonsensical_length:
        return textOfArgument(diagnostic, 0) == "l" && textOfArgument(diagnostic, 1) == "p";
    case diag::warn_format_conversion_argument_type_mismatch:
        return isIntcapForItsOwnFormat(diagnostic);
    case diag::warn_pragma_diagnostic_unknown_warning:
        return takesPragma(diagnostic);
    default:
        return false;
    }
}

void Warnings::HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &diagnostic) {
    if (level == DiagnosticsEngine::Remark && trueLevels.contains(diagnostic.getID()))
        level = trueLevels[diagnostic.getID()];
    if (level != DiagnosticsEngine::Note)
        isHoldingBack = holdsBack(diagnostic) || level == DiagnosticsEngine::Ignored;
    if (isHoldingBack)
        return;
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    printer->HandleDiagnostic(level, diagnostic);
}

void Warnings::warn(StringRef name, SourceLocation location, const Twine &message) {
    const SourceManager &sources = diagnostics.getSourceManager();
    if (!isChecked || diagnostics.getIgnoreAllWarnings() || sources.isInSystemHeader(location))
        return;
    const auto inForce = llvm::find_if(llvm::reverse(history), [&](const auto &change) {
        return change.first.isInvalid() ||
               sources.isBeforeInTranslationUnit(change.first, location);
    });
    const Choice choice = inForce->second.lookup(name);
    if (!choice.enabled)
        return;
    const bool fatal = choice.isError.value_or(diagnostics.getWarningsAsErrors());
    const auto level = fatal ? DiagnosticsEngine::Error : DiagnosticsEngine::Warning;
    diagnostics.Report(location, diagnostics.getCustomDiagID(level, "%0"))
        << (message + " [-W" + name + "]").str();
}

} // namespace purecap
