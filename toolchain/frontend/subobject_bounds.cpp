#include "frontend/subobject_bounds.h"

#include "frontend/dialect.h"

#include "clang/AST/Expr.h"

namespace purecap {
namespace {

using namespace clang;

bool isNoChangeBounds(const Stmt *statement) {
    const auto *choice = dyn_cast<ChooseExpr>(statement);
    const auto *mark =
        choice ? dyn_cast<clang::StringLiteral>(choice->getRHS()->IgnoreImpCasts()) : nullptr;
    return mark && mark->getBytes() == "no_change_bounds";
}

/// The member, or the row of an array of arrays, that the expression takes the address of.
const Expr *subobjectOf(const Stmt *statement) {
    const Expr *object = nullptr;
    const auto *decay = dyn_cast<ImplicitCastExpr>(statement);
    if (decay && decay->getCastKind() == CK_ArrayToPointerDecay)
        object = decay->getSubExpr();
    else if (const auto *unary = dyn_cast<UnaryOperator>(statement))
        object = unary->getOpcode() == UO_AddrOf ? unary->getSubExpr() : nullptr;
    while (const auto *parentheses = dyn_cast_or_null<ParenExpr>(object))
        object = parentheses->getSubExpr();
    const bool narrows =
        object && (isa<MemberExpr>(object) || (decay && isa<ArraySubscriptExpr>(object)));
    return narrows ? object : nullptr;
}

/// Whether the attribute is on the member, or on anything through which it is reached.
bool isAnnotated(const Expr *object, StringRef name) {
    const QualType type = object->getType();
    if (hasCheriAttribute(type, name) ||
        (type->isPointerType() && hasCheriAttribute(type->getPointeeType(), name)))
        return true;
    object = object->IgnoreParenImpCasts();
    if (const auto *variable = dyn_cast<DeclRefExpr>(object))
        return hasCheriAttribute(variable->getDecl(), name);
    if (const auto *element = dyn_cast<ArraySubscriptExpr>(object))
        return isAnnotated(element->getBase(), name);
    const auto *member = dyn_cast<MemberExpr>(object);
    return member && (hasCheriAttribute(member->getMemberDecl(), name) ||
                      isAnnotated(member->getBase(), name));
}

class Narrower {
public:
    Narrower(ASTContext &context, const Options &options)
        : context(context), prefix(options.checked ? "__cheri_checked_" : "__cheri_counted_") {}

    void rewrite(Stmt *statement) {
        if (!statement || isa<ConstantExpr>(statement) || isNoChangeBounds(statement))
            return;
        // A static variable's initialiser must stay a constant.
        if (auto *declarations = dyn_cast<DeclStmt>(statement))
            for (const Decl *declaration : declarations->decls())
                if (const auto *variable = dyn_cast<VarDecl>(declaration))
                    if (variable->isStaticLocal())
                        return;
        for (Stmt *&child : statement->children()) {
            rewrite(child);
            const Expr *object = child ? subobjectOf(child) : nullptr;
            if (object && !isAnnotated(object, NoSubobjectBounds))
                child = narrowed(cast<Expr>(child), object);
        }
    }

private:
    /// Nothing for an object that may be longer than its type says. A union's members share its
    /// size.
    std::optional<uint64_t> sizeOf(const Expr *object) const {
        QualType type = object->getType();
        const auto *member = dyn_cast<MemberExpr>(object);
        if (const auto *field = member ? dyn_cast<FieldDecl>(member->getMemberDecl()) : nullptr)
            if (field->getParent()->isUnion())
                type = context.getRecordType(field->getParent());
        const RecordDecl *record = type->getAsRecordDecl();
        if (type->isIncompleteType() || type->isVariableArrayType() ||
            (record && record->hasFlexibleArrayMember()) || isAnnotated(object, UseRemainingSize) ||
            (member && object->isFlexibleArrayMemberLike(
                           context, LangOptions::StrictFlexArraysLevelKind::OneZeroOrIncomplete)))
            return std::nullopt;
        return context.getTypeSizeInChars(type).getQuantity();
    }

    Expr *converted(Expr *value, QualType type, CastKind kind) const {
        return ImplicitCastExpr::Create(context, type, kind, value, nullptr, VK_PRValue, {});
    }

    Expr *narrowed(Expr *pointer, const Expr *object) const {
        const SourceLocation place = pointer->getExprLoc();
        const std::optional<uint64_t> size = sizeOf(object);
        IdentifierInfo &name = context.Idents.get(prefix + "set_bounds" + (size ? "" : "_to_rest"));
        auto *function = context.getTranslationUnitDecl()->lookup(&name).find_first<FunctionDecl>();
        SmallVector<Expr *> arguments{
            converted(pointer, function->getParamDecl(0)->getType(), CK_BitCast)};
        if (size)
            arguments.push_back(IntegerLiteral::Create(context, llvm::APInt(64, *size),
                                                       context.UnsignedLongTy, place));
        Expr *callee = DeclRefExpr::Create(context, {}, {}, function, false, place,
                                           function->getType(), VK_PRValue);
        callee = converted(callee, context.getPointerType(function->getType()),
                           CK_FunctionToPointerDecay);
        return converted(
            CallExpr::Create(context, callee, arguments, context.VoidPtrTy, VK_PRValue, place, {}),
            pointer->getType(), CK_BitCast);
    }

    ASTContext &context;
    std::string prefix;
};

} // namespace

void narrowSubobjects(ASTContext &context, Stmt *body, const Options &options) {
    Narrower(context, options).rewrite(body);
}

} // namespace purecap
