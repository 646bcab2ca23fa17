#include "frontend/source_checks.h"

#include "frontend/intcap_range.h"

#include "clang/AST/RecursiveASTVisitor.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Sema/Sema.h"
#include "clang/Sema/SemaConsumer.h"

namespace purecap {
namespace {

using namespace clang;

constexpr const char *NoInt128 =
    "128-bit integers are not available: their type stands for intptr_t";

void refuseSource(DiagnosticsEngine &diagnostics, SourceLocation location, StringRef reason) {
    diagnostics.Report(location, diagnostics.getCustomDiagID(DiagnosticsEngine::Error,
                                                             "purecap-cc cannot lower this: %0"))
        << reason;
}

/// False for a constant, and for whatever is computed from plain integers alone.
bool carriesProvenance(const Expr *value) {
    value = value->IgnoreParens();
    if (const auto *cast = dyn_cast<CastExpr>(value)) {
        const QualType source = cast->getSubExpr()->getType();
        if (cast->getCastKind() == CK_NullToPointer)
            return false;
        if (source->isArithmeticType() && !isIntcap(source))
            return false;
        return carriesProvenance(cast->getSubExpr());
    }
    if (const auto *unary = dyn_cast<UnaryOperator>(value); unary && unary->isArithmeticOp())
        return carriesProvenance(unary->getSubExpr());
    if (const auto *choice = dyn_cast<ConditionalOperator>(value))
        return carriesProvenance(choice->getTrueExpr()) ||
               carriesProvenance(choice->getFalseExpr());
    if (const auto *binary = dyn_cast<BinaryOperator>(value)) {
        if (binary->isShiftOp() || binary->getOpcode() == BO_Sub)
            return carriesProvenance(binary->getLHS());
        if (isIntcap(binary->getType()) && !binary->isAssignmentOp())
            return carriesProvenance(binary->getLHS()) || carriesProvenance(binary->getRHS());
    }
    return true;
}

class Checker : public RecursiveASTVisitor<Checker> {
public:
    Checker(ASTContext &context, const Options &options) : context(context), options(options) {}

    bool VisitBinaryOperator(const BinaryOperator *binary) {
        const BinaryOperatorKind kind = binary->getOpcode();
        const bool commutes = binary->isBitwiseOp() || kind == BO_Add || kind == BO_Mul;
        if (commutes && isIntcap(binary->getType()) && carriesProvenance(binary->getLHS()) &&
            carriesProvenance(binary->getRHS()))
            warn(options.ambiguousProvenance, binary->getOperatorLoc(),
                 "binary expression on two capabilities has ambiguous provenance; the left one is "
                 "used. Cast the other to ptraddr_t or size_t [-Wcheri-provenance]");
        return true;
    }

    bool VisitCastExpr(const CastExpr *cast) {
        const Expr *source = cast->getSubExpr();
        if (cast->getCastKind() == CK_IntegralToPointer && !isIntcap(source->getType()) &&
            !source->isIntegerConstantExpr(context))
            warn(options.capabilityMisuse, cast->getExprLoc(),
                 "cast from provenance-free integer type to pointer type gives a pointer that "
                 "cannot be dereferenced. Use uintptr_t [-Wcheri-capability-misuse]");
        if (cast->getCastKind() == CK_AtomicToNonAtomic ||
            cast->getCastKind() == CK_NonAtomicToAtomic)
            checkAtomic(cast->getType().getAtomicUnqualifiedType(), cast->getExprLoc());
        return true;
    }

    bool VisitAtomicExpr(const AtomicExpr *atomic) {
        checkAtomic(atomic->getValueType(), atomic->getExprLoc());
        return true;
    }

    bool VisitGCCAsmStmt(const GCCAsmStmt *assembly) {
        for (const Stmt *operand : assembly->children()) {
            const QualType type = cast<Expr>(operand)->getType();
            if (!type->isArithmeticType() || isIntcap(type))
                refuse(operand->getBeginLoc(), "inline assembly on a pointer");
        }
        return true;
    }

    bool VisitFieldDecl(const FieldDecl *field) {
        if (field->isBitField() && isIntcap(field->getType()))
            refuse(field->getLocation(), "a bit-field of type intptr_t");
        return true;
    }

    bool VisitDecl(const Decl *declaration) {
        if (const auto *mode = declaration->getAttr<ModeAttr>())
            if (mode->getMode()->getName().contains("TI"))
                refuse(declaration->getLocation(), NoInt128);
        return true;
    }

    bool VisitBitIntTypeLoc(BitIntTypeLoc type) {
        if (type.getTypePtr()->getNumBits() > 64)
            refuse(type.getBeginLoc(), NoInt128);
        return true;
    }

    // The parser has used these three already, so it is too late to correct them.
    bool VisitConstantExpr(ConstantExpr *constant) { return checkFolded(constant->getSubExpr()); }
    bool VisitConstantArrayTypeLoc(ConstantArrayTypeLoc type) {
        return checkFolded(type.getSizeExpr());
    }
    bool VisitStaticAssertDecl(StaticAssertDecl *assertion) {
        return checkFolded(assertion->getAssertExpr());
    }

private:
    bool checkFolded(Expr *constant) {
        Expr::EvalResult wide;
        Expr::EvalResult narrow;
        if (!constant || !constant->EvaluateAsInt(wide, context))
            return true;
        restrictIntcapRange(context, constant);
        if (constant->EvaluateAsInt(narrow, context) &&
            wide.Val.getInt().extOrTrunc(64).getZExtValue() !=
                narrow.Val.getInt().extOrTrunc(64).getZExtValue())
            refuse(constant->getExprLoc(),
                   "a constant that depends on intptr_t wrapping at 64 bits; use size_t for it");
        return true;
    }

    void checkAtomic(QualType type, SourceLocation location) {
        if (!type->isIncompleteType() && context.getTypeSize(type) > 64 && !type->isPointerType() &&
            !isIntcap(type))
            refuse(location, "an atomic operation on more than 8 bytes that are not a pointer");
    }

    bool isUsers(SourceLocation location) const {
        return !context.getSourceManager().isInSystemHeader(location);
    }

    void refuse(SourceLocation location, StringRef reason) {
        if (isUsers(location))
            refuseSource(context.getDiagnostics(), location, reason);
    }

    void warn(WarningChoice choice, SourceLocation location, StringRef message) {
        DiagnosticsEngine &diagnostics = context.getDiagnostics();
        if (!options.checked || !choice.enabled || diagnostics.getIgnoreAllWarnings() ||
            !isUsers(location))
            return;
        const bool fatal = choice.error == WarningChoice::Error::AsOthers
                               ? diagnostics.getWarningsAsErrors()
                               : choice.error == WarningChoice::Error::Always;
        const auto level = fatal ? DiagnosticsEngine::Error : DiagnosticsEngine::Warning;
        diagnostics.Report(location, diagnostics.getCustomDiagID(level, "%0")) << message;
    }

    ASTContext &context;
    Options options;
};

class SourceChecks : public SemaConsumer {
public:
    SourceChecks(CompilerInstance &compiler, const Options &options)
        : compiler(compiler), options(options) {
        compiler.getPreprocessor().setTokenWatcher([&compiler](const Token &token) {
            const bool names128 =
                token.is(tok::kw___int128) ||
                (token.is(tok::identifier) && (token.getIdentifierInfo()->isStr("__int128_t") ||
                                               token.getIdentifierInfo()->isStr("__uint128_t")));
            if (names128 && !compiler.getSourceManager().isInSystemHeader(token.getLocation()))
                refuseSource(compiler.getDiagnostics(), token.getLocation(), NoInt128);
        });
    }

    void InitializeSema(Sema &sema) override {
        sema.addImplicitTypedef("__intcap_t", sema.Context.Int128Ty);
        sema.addImplicitTypedef("__uintcap_t", sema.Context.UnsignedInt128Ty);
    }

    bool HandleTopLevelDecl(DeclGroupRef group) override {
        ASTContext &context = compiler.getASTContext();
        for (Decl *declaration : group) {
            if (declaration->isInvalidDecl() ||
                compiler.getDiagnostics().hasUncompilableErrorOccurred())
                continue;
            Checker(context, options).TraverseDecl(declaration);
            if (auto *variable = dyn_cast<VarDecl>(declaration); variable && variable->hasInit())
                restrictIntcapRange(context, variable->getInit());
            else if (auto *function = dyn_cast<FunctionDecl>(declaration))
                if (function->doesThisDeclarationHaveABody())
                    restrictIntcapRange(context, function->getBody());
        }
        return true;
    }

private:
    CompilerInstance &compiler;
    Options options;
};

} // namespace

std::unique_ptr<ASTConsumer> createSourceChecks(CompilerInstance &compiler,
                                                const Options &options) {
    return std::make_unique<SourceChecks>(compiler, options);
}

} // namespace purecap
