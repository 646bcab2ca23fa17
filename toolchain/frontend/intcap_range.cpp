#include "frontend/intcap_range.h"

#include "frontend/dialect.h"

namespace purecap {
namespace {

using namespace clang;

Expr *convert(ASTContext &context, Expr *value, QualType type) {
    return ImplicitCastExpr::Create(context, type, CK_IntegralCast, value, nullptr, VK_PRValue, {});
}

/// The same value, reduced to 64 bits and extended again.
Expr *wrapAround(ASTContext &context, Expr *value) {
    const QualType type = value->getType();
    const QualType narrow = type->isSignedIntegerType() ? context.LongTy : context.UnsignedLongTy;
    return convert(context, convert(context, value, narrow), type);
}

bool isOutOfRangeConstant(const ASTContext &context, const Expr *value) {
    Expr::EvalResult result;
    if (!value->isPRValue() || !isIntcap(value->getType()) ||
        !value->EvaluateAsInt(result, context, Expr::SE_AllowSideEffects))
        return false;
    const llvm::APSInt &number = result.Val.getInt();
    return number.isSigned() ? !number.isSignedIntN(64) : !number.isIntN(64);
}

/// Whether the usual arithmetic conversions would have made a 64-bit intptr_t unsigned because of
/// this operand. At 128 bits it can hold every unsigned long, so clang kept it signed.
bool forcesUnsigned(const ASTContext &context, const Expr *operand) {
    if (const auto *cast = dyn_cast<ImplicitCastExpr>(operand))
        if (cast->getCastKind() == CK_IntegralCast)
            operand = cast->getSubExpr();
    const QualType type = operand->getType();
    return type->isUnsignedIntegerType() && context.getIntWidth(type) >= 64;
}

/// Applies the usual arithmetic conversions again. Returns whether the operands are now unsigned.
bool balanceOperands(ASTContext &context, Stmt *&left, Stmt *&right) {
    if (!forcesUnsigned(context, cast<Expr>(left)) && !forcesUnsigned(context, cast<Expr>(right)))
        return false;
    for (Stmt **operand : {&left, &right})
        if (cast<Expr>(*operand)->getType()->isSignedIntegerType())
            *operand = convert(context, cast<Expr>(*operand), context.UnsignedInt128Ty);
    return true;
}

bool isMarkedAsPlain(const Expr *value) {
    const ValueDecl *named = nullptr;
    if (const auto *variable = dyn_cast<DeclRefExpr>(value))
        named = variable->getDecl();
    else if (const auto *member = dyn_cast<MemberExpr>(value))
        named = member->getMemberDecl();
    // The sum of a marked value and another may keep the marked one's type.
    return named ? hasCheriAttribute(named, NoProvenance)
                 : !isa<BinaryOperator, ImplicitCastExpr>(value) &&
                       hasCheriAttribute(value->getType(), NoProvenance);
}

bool mentionsMarked(const Stmt *statement) {
    const auto *value = dyn_cast_or_null<Expr>(statement);
    return value && (isMarkedAsPlain(value) || llvm::any_of(value->children(), mentionsMarked));
}

void restrictCompoundAssignment(ASTContext &context, CompoundAssignOperator *assignment) {
    if (isIntcap(assignment->getComputationResultType()) && !assignment->isShiftAssignOp() &&
        (forcesUnsigned(context, assignment->getLHS()) ||
         forcesUnsigned(context, assignment->getRHS()))) {
        assignment->setComputationLHSType(context.UnsignedInt128Ty);
        assignment->setComputationResultType(context.UnsignedInt128Ty);
    }
}

void restrictBinary(ASTContext &context, BinaryOperator *binary) {
    if (binary->isCommaOp()) {
        binary->setType(binary->getRHS()->getType());
        return;
    }
    if (binary->isAssignmentOp() || binary->isLogicalOp() || !isIntcap(binary->getLHS()->getType()))
        return;
    Stmt *&left = *binary->child_begin();
    Stmt *&right = *std::next(binary->child_begin());
    if (!binary->isShiftOp()) {
        if (!isIntcap(binary->getRHS()->getType()))
            return;
        balanceOperands(context, left, right);
    }
    // The lowering cannot see the attribute, but it knows that a 64-bit value has no provenance.
    if (choosesProvenance(binary) && !carriesProvenance(binary->getLHS()) && mentionsMarked(left))
        left = wrapAround(context, binary->getLHS());
    if (!binary->isComparisonOp())
        binary->setType(binary->getLHS()->getType());
    // These see their operands' upper bits, and the IR builder may fold what the AST could not.
    const BinaryOperatorKind kind = binary->getOpcode();
    if (binary->isComparisonOp() || kind == BO_Shr || kind == BO_Div || kind == BO_Rem) {
        left = wrapAround(context, binary->getLHS());
        if (kind != BO_Shr)
            right = wrapAround(context, binary->getRHS());
    }
}

void restrictExpression(ASTContext &context, Expr *expression) {
    if (auto *assignment = dyn_cast<CompoundAssignOperator>(expression))
        return restrictCompoundAssignment(context, assignment);
    if (auto *binary = dyn_cast<BinaryOperator>(expression))
        return restrictBinary(context, binary);
    if (!isIntcap(expression->getType()))
        return;
    if (auto *parentheses = dyn_cast<ParenExpr>(expression)) {
        parentheses->setType(parentheses->getSubExpr()->getType());
    } else if (auto *unary = dyn_cast<UnaryOperator>(expression);
               unary && unary->isArithmeticOp()) {
        unary->setType(unary->getSubExpr()->getType());
    } else if (auto *choice = dyn_cast<ConditionalOperator>(expression)) {
        const auto ifTrue = std::next(choice->child_begin());
        if (balanceOperands(context, *ifTrue, *std::next(ifTrue)))
            choice->setType(context.UnsignedInt128Ty);
    }
}

} // namespace

bool isIntcap(QualType type) {
    return type->isSpecificBuiltinType(BuiltinType::Int128) ||
           type->isSpecificBuiltinType(BuiltinType::UInt128);
}

bool carriesProvenance(const Expr *value) {
    value = value->IgnoreParens();
    if (isMarkedAsPlain(value))
        return false;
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

bool choosesProvenance(const BinaryOperator *binary) {
    const BinaryOperatorKind kind = binary->getOpcode();
    return (binary->isBitwiseOp() || kind == BO_Add || kind == BO_Mul) &&
           isIntcap(binary->getType());
}

void restrictIntcapRange(ASTContext &context, Stmt *statement) {
    // A ConstantExpr has been evaluated already, and its value may have been used.
    if (!statement || isa<ConstantExpr>(statement))
        return;
    for (Stmt *child : statement->children())
        restrictIntcapRange(context, child);
    if (auto *expression = dyn_cast<Expr>(statement))
        restrictExpression(context, expression);
    // Last, since the added casts would hide the operands' own types from the step above.
    for (Stmt *&child : statement->children())
        if (auto *operand = dyn_cast_or_null<Expr>(child))
            if (isOutOfRangeConstant(context, operand))
                child = wrapAround(context, operand);
}

} // namespace purecap
