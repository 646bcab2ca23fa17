#include "frontend/derive_imports.h"

#include "frontend/dialect.h"
#include "frontend/intcap_range.h"

#include "clang/AST/Attr.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace purecap {
namespace {

using namespace clang;

/// A kind, as the table writes it. Nothing if the type does not say enough.
using Kind = std::optional<std::string>;

constexpr unsigned MostArguments = 10;

/// Whether only the library looks inside. It then keeps its own layout, in the first bytes of ours.
bool isPrivate(const RecordDecl *record) {
    return llvm::all_of(record->fields(),
                        [](const FieldDecl *field) { return field->getName().starts_with("__"); });
}

/// A pointer that is a type of its own, such as iconv_t, and that the program only hands back.
bool isToken(QualType type) {
    const auto *alias = type->getAs<TypedefType>();
    if (!alias || !type->isPointerType() || type->isFunctionPointerType())
        return false;
    const StringRef name = alias->getDecl()->getName();
    return name.ends_with("_t") ? name != "caddr_t" : name == "nl_catd";
}

/// Whether both sides lay out alike the part of the type that they share.
bool isShareable(QualType type) {
    if (const ArrayType *array = type->getAsArrayTypeUnsafe())
        return isShareable(array->getElementType());
    if (type->isIncompleteType())
        return false;
    if (const RecordDecl *record = type->getAsRecordDecl())
        return isPrivate(record) || llvm::all_of(record->fields(), [](const FieldDecl *field) {
                   return field->getType()->isIncompleteArrayType() ||
                          (!field->getType()->isPointerType() && isShareable(field->getType()));
               });
    return isToken(type) || (type->isArithmeticType() && !isIntcap(type));
}

bool isNamed(QualType type, std::initializer_list<StringRef> names) {
    for (const auto *alias = type->getAs<TypedefType>(); alias;
         alias = alias->desugar()->getAs<TypedefType>())
        if (llvm::is_contained(names, alias->getDecl()->getName()))
            return true;
    return false;
}

bool isCount(QualType type) {
    return isNamed(type, {"size_t", "socklen_t", "nfds_t"});
}

Kind textKind(QualType character) {
    if (isNamed(character, {"wchar_t", "__gwchar_t"}))
        return "wcs";
    const bool isPlain = character->isSpecificBuiltinType(BuiltinType::Char_S);
    return isPlain ? Kind("string") : std::nullopt;
}

class Signature {
public:
    explicit Signature(const FunctionDecl &function)
        : function(function), context(function.getASTContext()) {}

    /// The line's part before the colon, or else a comment.
    [[nodiscard]] std::string describe() const {
        if (!function.hasPrototype() || function.isVariadic() ||
            function.getNumParams() > MostArguments || function.hasAttr<ReturnsTwiceAttr>())
            return "# its arguments are not fixed, or it returns twice";
        const Kind result = resultKind(function.getReturnType());
        if (!result)
            return "# it returns " + function.getReturnType().getAsString();
        std::vector<std::string> arguments;
        for (const ParmVarDecl *parameter : function.parameters()) {
            const Kind kind = argumentKind(*parameter);
            if (!kind)
                return "# it takes " + parameter->getOriginalType().getAsString();
            arguments.push_back(*kind);
        }
        const auto isPointer = [](QualType type) { return type->isPointerType(); };
        if (function.getName().starts_with("__") &&
            (isPointer(function.getReturnType()) ||
             llvm::any_of(function.getType()->castAs<FunctionProtoType>()->param_types(),
                          isPointer)))
            return "# it is private to the library";
        // glibc marks all but the functions at which a thread can be cancelled, and so may wait.
        const bool waits = !function.hasAttr<NoThrowAttr>();
        return *result + " (" + llvm::join(arguments, ", ") + ")" + (waits ? " waits" : "");
    }

private:
    [[nodiscard]] std::string bytesOf(QualType type) const {
        return std::to_string(type->isVoidType() ? 1
                                                 : context.getTypeSizeInChars(type).getQuantity());
    }

    [[nodiscard]] Kind scalarKind(QualType type) const {
        if (isToken(type))
            return "token";
        if (type->isPointerType() && type->getPointeeType()->isRecordType() &&
            type->getPointeeType()->isIncompleteType())
            return "handle";
        if (!type->isRealType() || isIntcap(type))
            return std::nullopt;
        const uint64_t bits = context.getTypeSize(type);
        if (type->isIntegerType())
            return bits > 32 ? "long" : "int";
        if (type->isFloat128Type())
            return std::nullopt;
        return bits > 64 ? "extended" : bits > 32 ? "double" : "float";
    }

    [[nodiscard]] Kind resultKind(QualType type) const {
        if (type->isVoidType())
            return "void";
        if (Kind scalar = scalarKind(type); scalar || !type->isPointerType())
            return scalar;
        const QualType target = type->getPointeeType();
        if (Kind text = textKind(target))
            return text;
        // A pointer to a number may be the first of many.
        const bool isWhole = target->isRecordType() && isShareable(target);
        return isWhole ? Kind("at(" + bytesOf(target) + ")") : std::nullopt;
    }

    /// The argument that counts this one's elements: the one that glibc names, or the next.
    [[nodiscard]] std::optional<unsigned> countOf(unsigned index) const {
        for (const auto *note : function.specific_attrs<AnnotateAttr>()) {
            SmallVector<StringRef> parts;
            note->getAnnotation().trim("()").split(parts, ',');
            unsigned buffer = 0;
            unsigned count = 0;
            if (parts.size() == 3 && to_integer(parts[1].trim(), buffer) &&
                to_integer(parts[2].trim(), count) && buffer == index + 1)
                return count - 1;
        }
        const QualType target = function.getParamDecl(index)->getType()->getPointeeType();
        const bool mayBeArray = !target.isNull() && (!target->isArithmeticType() ||
                                                     target->isCharType() || textKind(target));
        if (mayBeArray && index + 1 < function.getNumParams() &&
            isCount(function.getParamDecl(index + 1)->getType()))
            return index + 1;
        return std::nullopt;
    }

    /// Whether some count belongs to no argument for certain, and so might limit any.
    [[nodiscard]] bool hasStrayCount() const {
        return llvm::any_of(function.parameters(), [this](const ParmVarDecl *parameter) {
            return isCount(parameter->getType()) &&
                   llvm::none_of(llvm::seq(function.getNumParams()), [&](unsigned index) {
                       return countOf(index) == parameter->getFunctionScopeIndex();
                   });
        });
    }

    [[nodiscard]] Kind bufferKind(const ParmVarDecl &parameter) const {
        const QualType target = parameter.getType()->getPointeeType();
        if (const auto *callback = target->getAs<FunctionProtoType>())
            return callback->getNumParams() == 0 && callback->getReturnType()->isVoidType()
                       ? Kind("function")
                       : std::nullopt;
        if (!target->isVoidType() && !isShareable(target))
            return std::nullopt;
        const bool reads = target.isConstQualified();
        const std::string direction = reads ? "in(" : "out(";
        const Kind text = textKind(target);
        if (const auto count = countOf(parameter.getFunctionScopeIndex())) {
            const std::string name(1, static_cast<char>('a' + *count));
            if (text && reads)
                return *text + "(" + name + ")";
            // A structure's count is its own length in bytes, or the length of an array of them.
            if (target->isRecordType() &&
                !isNamed(function.getParamDecl(*count)->getType(), {"nfds_t", "socklen_t"}))
                return std::nullopt;
            const bool inBytes = isNamed(function.getParamDecl(*count)->getType(), {"socklen_t"});
            return direction + "product(" + name + ", " + (inBytes ? "1" : bytesOf(target)) + "))";
        }
        if (const QualType written = parameter.getOriginalType(); written->isArrayType())
            return written->isConstantArrayType() ? Kind(direction + bytesOf(written) + ")")
                                                  : std::nullopt;
        if (hasStrayCount() || target->isVoidType() || (target->isCharType() && !text))
            return std::nullopt;
        if (text)
            return reads ? text : std::nullopt;
        return direction + bytesOf(target) + ")";
    }

    [[nodiscard]] Kind argumentKind(const ParmVarDecl &parameter) const {
        if (isNamed(parameter.getType(), {"__builtin_va_list"}))
            return std::nullopt;
        if (parameter.getName() == "__endptr")
            return "end(a)";
        Kind kind = scalarKind(parameter.getType());
        if (!parameter.getType()->isPointerType() || kind == "token")
            return kind;
        kind = kind ? kind : bufferKind(parameter);
        const bool isRequired =
            llvm::any_of(function.specific_attrs<NonNullAttr>(), [&](const NonNullAttr *rule) {
                return rule->isNonNull(parameter.getFunctionScopeIndex());
            });
        return kind && !isRequired ? *kind + "?" : kind;
    }

    const FunctionDecl &function;
    const ASTContext &context;
};

std::string describeVariable(const VarDecl &variable) {
    const QualType type = variable.getType();
    if (!isShareable(type) || isToken(type) || variable.getTLSKind() != VarDecl::TLS_None)
        return "# it is a " + type.getAsString();
    const int64_t bytes = variable.getASTContext().getTypeSizeInChars(type).getQuantity();
    return "at(" + std::to_string(bytes) + ") () data";
}

class Deriver : public DialectConsumer {
    void HandleTranslationUnit(ASTContext &context) override {
        llvm::StringSet<> seen;
        for (const Decl *each : context.getTranslationUnitDecl()->decls()) {
            const auto *latest = dyn_cast<DeclaratorDecl>(each->getMostRecentDecl());
            if (!latest || latest->isImplicit() || !latest->hasExternalFormalLinkage())
                continue;
            const auto *label = latest->getAttr<AsmLabelAttr>();
            const StringRef name = label ? label->getLabel() : latest->getName();
            const auto *function = dyn_cast<FunctionDecl>(latest);
            if (seen.insert(name).second)
                llvm::outs() << (function ? Signature(*function).describe()
                                          : describeVariable(*cast<VarDecl>(latest)))
                             << " : " << name << "\n";
        }
    }
};

class DeriveAction : public ASTFrontendAction {
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &, StringRef) override {
        return std::make_unique<Deriver>();
    }
};

} // namespace

std::unique_ptr<FrontendAction> createImportDeriver() {
    return std::make_unique<DeriveAction>();
}

} // namespace purecap
