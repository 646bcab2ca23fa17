#include "frontend/dialect.h"

#include "clang/AST/Attr.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Sema/ParsedAttr.h"
#include "clang/Sema/Sema.h"

namespace purecap {
namespace {

using namespace clang;

/// Leaves the attribute's name on the declaration, in a kind of attribute that emits no code.
class CheriAttribute : public ParsedAttrInfo {
public:
    CheriAttribute() {
        static constexpr Spelling All[] = {
            {ParsedAttr::AS_GNU, NoProvenance},
            {ParsedAttr::AS_GNU, NoSubobjectBounds},
            {ParsedAttr::AS_GNU, UseRemainingSize},
            {ParsedAttr::AS_C23, "cheri::no_provenance"},
            {ParsedAttr::AS_C23, "cheri::no_subobject_bounds"},
            {ParsedAttr::AS_C23, "cheri::subobject_bounds_use_remaining_size"}};
        Spellings = All;
    }

    AttrHandling handleDeclAttribute(Sema &sema, Decl *declaration,
                                     const ParsedAttr &attribute) const override {
        std::string name = attribute.getNormalizedFullName();
        if (StringRef scoped = name; scoped.consume_front("cheri::"))
            name = ("cheri_" + scoped).str();
        declaration->addAttr(SwiftAttrAttr::CreateImplicit(sema.Context, name));
        return AttributeApplied;
    }
};

const ParsedAttrInfoRegistry::Add<CheriAttribute> Registered("cheri", "");

bool isMarked(const Decl *declaration, StringRef name) {
    return llvm::any_of(declaration->specific_attrs<SwiftAttrAttr>(),
                        [name](const SwiftAttrAttr *mark) { return mark->getAttribute() == name; });
}

/// Clang's feature tests cannot be extended, so the name that one asks about is swapped for a name
/// that it knows.
class FeatureTests : public PPCallbacks {
public:
    explicit FeatureTests(Preprocessor &preprocessor) : preprocessor(preprocessor) {}

    void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                      const MacroArgs *) override {
        const StringRef macro = name.getIdentifierInfo()->getName();
        if (macro == "__has_feature" || macro == "__has_extension" || macro == "__has_builtin")
            preprocessor.setPreprocessToken(isInTest = true);
    }

    /// Returns whether the token is part of a test.
    bool answer(Token &token) {
        if (!isInTest)
            return false;
        if (token.is(tok::l_paren))
            return true;
        preprocessor.setPreprocessToken(isInTest = false);
        const IdentifierInfo *asked = token.isAnnotation() ? nullptr : token.getIdentifierInfo();
        if (asked && asked->isStr("capabilities"))
            token.setIdentifierInfo(preprocessor.getIdentifierInfo("attribute_overloadable"));
        else if (asked && asked->hasMacroDefinition() &&
                 (asked->getName().starts_with("__builtin_cheri_") ||
                  asked->isStr("__builtin_no_change_bounds")))
            token.setIdentifierInfo(preprocessor.getIdentifierInfo("__builtin_expect"));
        return true;
    }

private:
    Preprocessor &preprocessor;
    bool isInTest = false;
};

bool namesInt128(const Token &token) {
    if (!token.isOneOf(tok::kw___int128, tok::identifier))
        return false;
    const StringRef name = token.getIdentifierInfo()->getName();
    return name == "__int128" || name == "__int128_t" || name == "__uint128_t";
}

} // namespace

void predefineDialect(PreprocessorOptions &preprocessor, const Options &options, bool parses) {
    // Real 128-bit integers are not available, and fortified calls are not listed imports.
    for (const char *name : {"__SIZEOF_INT128__", "__INTPTR_TYPE__", "__UINTPTR_TYPE__",
                             "__NO_INLINE__", "_FORTIFY_SOURCE"})
        preprocessor.addMacroUndef(name);
    // The last keeps glibc's inline functions, which look inside a FILE, out of the program.
    for (const char *definition :
         {"__INTPTR_TYPE__=__intcap_t", "__UINTPTR_TYPE__=__uintcap_t", "__SIZEOF_INTCAP__=16",
          "__PTRADDR_TYPE__=unsigned long", "__PTRADDR_MAX__=__SIZE_MAX__", "__PTRADDR_WIDTH__=64",
          "__SIZEOF_PTRADDR__=8", "__PURECAP_CC__=1", "__NO_INLINE__=1"})
        preprocessor.addMacroDef(definition);
    if (!options.checked)
        preprocessor.addMacroDef("__PURECAP_CC_LAYOUT__=1");
    if (!options.isCheri())
        return;
    preprocessor.addMacroDef("__CHERI__=1");
    preprocessor.addMacroDef("__CHERI_PURE_CAPABILITY__=2");
    preprocessor.MacroIncludes.emplace_back("purecap/builtins.h");
    if (parses)
        preprocessor.Includes.insert(preprocessor.Includes.begin(), "purecap/operations.h");
}

void teachDialect(Preprocessor &preprocessor, const Options &options, bool parses) {
    preprocessor.getIdentifierTable().get("__intcap", tok::kw___int128);
    FeatureTests *tests = nullptr;
    if (options.isCheri()) {
        tests = new FeatureTests(preprocessor);
        preprocessor.addPPCallbacks(std::unique_ptr<PPCallbacks>(tests));
    }
    preprocessor.setTokenWatcher([&preprocessor, tests, parses](const Token &token) {
        if (tests && tests->answer(const_cast<Token &>(token)))
            return;
        if (parses && namesInt128(token) &&
            !preprocessor.getSourceManager().isInSystemHeader(token.getLocation()))
            refuseSource(preprocessor.getDiagnostics(), token.getLocation(), NoInt128);
    });
}

void DialectConsumer::InitializeSema(Sema &sema) {
    sema.addImplicitTypedef("__intcap_t", sema.Context.Int128Ty);
    sema.addImplicitTypedef("__uintcap_t", sema.Context.UnsignedInt128Ty);
}

bool hasCheriAttribute(const ValueDecl *declaration, StringRef name) {
    return isMarked(declaration, name) || hasCheriAttribute(declaration->getType(), name);
}

bool hasCheriAttribute(QualType type, StringRef name) {
    for (const auto *alias = type->getAs<TypedefType>(); alias;
         alias = alias->desugar()->getAs<TypedefType>())
        if (isMarked(alias->getDecl(), name))
            return true;
    const RecordDecl *record = type->getAsRecordDecl();
    return record && isMarked(record, name);
}

void refuseSource(DiagnosticsEngine &diagnostics, SourceLocation location, StringRef reason) {
    diagnostics.Report(location, diagnostics.getCustomDiagID(DiagnosticsEngine::Error,
                                                             "purecap-cc cannot lower this: %0"))
        << reason;
}

} // namespace purecap
