#ifndef PURECAP_FRONTEND_WIDE_TARGET_H
#define PURECAP_FRONTEND_WIDE_TARGET_H

#include "clang/Basic/MacroBuilder.h"
#include "clang/Basic/TargetInfo.h"

namespace purecap {

/// The host's target with 16-byte pointers.
///
/// Its architecture is "unknown", which selects clang's neutral calling convention: scalars direct,
/// aggregates in memory, va_arg as an instruction. x86-64's would pass a pointer as an i64.
class WideTarget : public clang::TargetInfo {
public:
    /// Copying is the only way to inherit the host's private options.
    explicit WideTarget(clang::TargetInfo &original) : TargetInfo(original), host(&original) {
        PointerWidth = PointerAlign = 128;
        MaxAtomicPromoteWidth = MaxAtomicInlineWidth = 128;
        const_cast<llvm::Triple &>(getTriple()).setArch(llvm::Triple::UnknownArch); // No setter.
        // Without the last part, LLVM would fold a test of a function pointer's low bit to zero.
        resetDataLayout(std::string(original.getDataLayoutString()) + "-p:128:128:128:64-Fi8");
    }

    /// Otherwise size_t and ptrdiff_t would be emitted as i128.
    uint64_t getMaxPointerWidth() const override { return 64; }
    /// Otherwise neighbouring bit-fields would be accessed as one i128.
    unsigned getRegisterWidth() const override { return 64; }
    BuiltinVaListKind getBuiltinVaListKind() const override { return CharPtrBuiltinVaList; }

    void getTargetDefines(const clang::LangOptions &language,
                          clang::MacroBuilder &macros) const override {
        host->getTargetDefines(language, macros);
        // As Morello's compiler does: long is still 64 bits.
        macros.defineMacro("__LP64__");
        macros.defineMacro("_LP64");
    }

    llvm::ArrayRef<clang::Builtin::Info> getTargetBuiltins() const override { return {}; }
    bool hasBitIntType() const override { return true; }
    bool hasFeature(llvm::StringRef name) const override { return host->hasFeature(name); }
    bool isValidCPUName(llvm::StringRef name) const override { return host->isValidCPUName(name); }
    bool isValidFeatureName(llvm::StringRef name) const override {
        return host->isValidFeatureName(name);
    }

    std::string_view getClobbers() const override { return host->getClobbers(); }
    bool isValidGCCRegisterName(llvm::StringRef name) const override {
        return host->isValidGCCRegisterName(name);
    }
    bool validateAsmConstraint(const char *&name, ConstraintInfo &info) const override {
        return host->validateAsmConstraint(name, info);
    }
    std::string convertConstraint(const char *&constraint) const override {
        return host->convertConstraint(constraint);
    }

protected:
    // With no names to normalise, a clobbered register reaches LLVM as it was written.
    llvm::ArrayRef<const char *> getGCCRegNames() const override { return {}; }
    llvm::ArrayRef<GCCRegAlias> getGCCRegAliases() const override { return {}; }

private:
    llvm::IntrusiveRefCntPtr<clang::TargetInfo> host;
};

} // namespace purecap

#endif
