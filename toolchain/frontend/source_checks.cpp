#include "frontend/source_checks.h"

#include "frontend/dialect.h"
#include "frontend/intcap_range.h"
#include "frontend/subobject_bounds.h"

#include "clang/AST/RecordLayout.h"
#include "clang/AST/RecursiveASTVisitor.h"

namespace purecap {
namespace {

using namespace clang;

class Checker : public RecursiveASTVisitor<Checker> {
public:
    Checker(ASTContext &context, Warnings &warnings) : context(context), warnings(warnings) {}

    bool VisitBinaryOperator(const BinaryOperator *binary) {
        if (choosesProvenance(binary) && carriesProvenance(binary->getLHS()) &&
            carriesProvenance(binary->getRHS()))
            warnings.warn("cheri-provenance", binary->getOperatorLoc(),
                          "binary expression on two capabilities has ambiguous provenance; the "
                          "left one is used. Cast the other to ptraddr_t or size_t");
        return true;
    }

    bool VisitCallExpr(const CallExpr *call) {
        const FunctionDecl *callee = call->getDirectCallee();
        if (callee && call->getNumArgs() > 0 && !callee->hasPrototype() && !callee->isDefined() &&
            !callee->getBuiltinID())
            warnings.warn(
                "cheri-prototypes", call->getExprLoc(),
                "'" + callee->getName() +
                    "' has no prototype, so its arguments may be passed in the wrong way");
        return true;
    }

    bool VisitRecordDecl(const RecordDecl *record) {
        const auto isIntended = [](const AnnotateAttr *note) {
            return note->getAnnotation() == "underaligned_capability";
        };
        if (!record->isCompleteDefinition() || record->isInvalidDecl() ||
            llvm::any_of(record->specific_attrs<AnnotateAttr>(), isIntended))
            return true;
        const ASTRecordLayout &layout = context.getASTRecordLayout(record);
        for (const FieldDecl *field : record->fields()) {
            const CharUnits offset =
                context.toCharUnitsFromBits(static_cast<int64_t>(context.getFieldOffset(field)));
            const int64_t alignment = layout.getAlignment().alignmentAtOffset(offset).getQuantity();
            if (alignment < CapabilityBytes && holdsCapability(field->getType()) &&
                llvm::none_of(field->specific_attrs<AnnotateAttr>(), isIntended))
                warnings.warn("cheri-capability-misuse", field->getLocation(),
                              "alignment (" + Twine(alignment) + ") of '" + field->getName() +
                                  "' is less than the 16 that a capability needs");
        }
        return true;
    }

    bool VisitCastExpr(const CastExpr *cast) {
        const Expr *source = cast->getSubExpr();
        if (cast->getCastKind() == CK_IntegralToPointer && !isIntcap(source->getType()) &&
            !source->isIntegerConstantExpr(context))
            warnings.warn("cheri-capability-misuse", cast->getExprLoc(),
                          "cast from provenance-free integer type to pointer type gives a pointer "
                          "that cannot be dereferenced. Use uintptr_t");
        if (const auto *implicit = dyn_cast<ImplicitCastExpr>(cast);
            implicit && !implicit->isPartOfExplicitCast() &&
            cast->getCastKind() == CK_IntegralCast && isIntcap(source->getType()) &&
            !isIntcap(cast->getType()) && carriesProvenance(source))
            warnings.warn("shorten-cap-to-int", cast->getExprLoc(),
                          "implicit conversion from '" + source->getType().getAsString() +
                              "' to '" + cast->getType().getAsString() + "' loses the capability");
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

    bool holdsCapability(QualType type) const {
        type = context.getBaseElementType(type);
        if (const RecordDecl *record = type->getAsRecordDecl())
            return llvm::any_of(record->fields(), [this](const FieldDecl *field) {
                return holdsCapability(field->getType());
            });
        return type->isPointerType() || isIntcap(type);
    }

    void refuse(SourceLocation location, StringRef reason) {
        if (!context.getSourceManager().isInSystemHeader(location))
            refuseSource(context.getDiagnostics(), location, reason);
    }

    static constexpr int64_t CapabilityBytes = 16;

    ASTContext &context;
    Warnings &warnings;
};

class SourceChecks : public DialectConsumer {
public:
    SourceChecks(CompilerInstance &compiler, const Options &options, Warnings &warnings)
        : compiler(compiler), options(options), warnings(warnings) {}

    bool HandleTopLevelDecl(DeclGroupRef group) override {
        ASTContext &context = compiler.getASTContext();
        for (Decl *declaration : group) {
            if (declaration->isInvalidDecl() ||
                compiler.getDiagnostics().hasUncompilableErrorOccurred())
                continue;
            Checker(context, warnings).TraverseDecl(declaration);
            const auto *function = dyn_cast<FunctionDecl>(declaration);
            if (auto *variable = dyn_cast<VarDecl>(declaration); variable && variable->hasInit()) {
                restrictIntcapRange(context, variable->getInit());
            } else if (function && function->doesThisDeclarationHaveABody()) {
                restrictIntcapRange(context, function->getBody());
                if (options.subobjectBounds && options.isCheri())
                    narrowSubobjects(context, function->getBody(), options);
            }
        }
        return true;
    }

private:
    CompilerInstance &compiler;
    const Options &options;
    Warnings &warnings;
};

} // namespace

std::unique_ptr<ASTConsumer> createSourceChecks(CompilerInstance &compiler, const Options &options,
                                                Warnings &warnings) {
    return std::make_unique<SourceChecks>(compiler, options, warnings);
}

} // namespace purecap
