#ifndef PURECAP_LOWERING_CHECKED_EMITTER_H
#define PURECAP_LOWERING_CHECKED_EMITTER_H

#include "lowering/checked/sites.h"

#include <array>

namespace purecap {

struct Capability {
    llvm::Value *address;
    llvm::Value *metadata;
    /// TAG_VALID, or else where and how the tag was lost.
    llvm::Value *tag;

    [[nodiscard]] std::array<llvm::Value *, 3> parts() const { return {address, metadata, tag}; }
};

/// Memory that has passed its check.
struct Location {
    llvm::Value *data;
    /// The tag of its first byte.
    llvm::Value *tag;
    /// The tag of its last byte, where that may be another.
    llvm::Value *lastTag;
    /// Nothing but a call touches a spill slot behind its function's back.
    bool isSpill;
};

/// Emits the operations on capabilities. Each has an inline path for bounds under 16 KiB with the
/// usual permissions, and calls the run time for every other case, faults included.
class Emitter : public llvm::IRBuilder<> {
public:
    /// `sites` is null for the run time's own code, which passes on the site of the call to it.
    Emitter(llvm::Module &module, LossSites *sites);

    /// The tag of a value that loses its own here.
    llvm::Value *lostTag(checked_tag cause);
    llvm::Value *isTagged(const Capability &capability);
    /// Runs `makeCall`, and sees to it that the callee can tell which line of the program called
    /// it.
    llvm::CallInst *atSite(llvm::StringRef callee, llvm::function_ref<llvm::CallInst *()> makeCall);
    void noteAddress(const Capability &stripped);

    Capability untagged(llvm::Value *address, checked_tag cause);
    Capability tagged(llvm::Value *address, llvm::Value *metadata);
    Capability code(llvm::Value *address, llvm::Value *exists);
    /// For an object that is known to be under 16 KiB.
    Capability smallObject(llvm::Value *address, uint64_t size, uint64_t permissions);
    /// The tag after adding `offset` to the address. `knownSize` is as for check().
    llvm::Value *tagAfterMove(const Capability &from, llvm::Value *offset, uint64_t knownSize);

    /// Checks an access at `offset` from `base`. `stored` is the capability being stored, if any.
    /// Unless `knownSize` is 0, `base` is the start of a variable that large, and allows the
    /// access.
    Location check(const Capability &base, llvm::Value *offset, uint64_t size,
                   checked_access access, const Capability *stored, uint64_t knownSize);
    Location unchecked(llvm::Value *data, uint64_t size);
    /// The address to jump to.
    llvm::Value *checkBranch(const Capability &target);

    Capability loadCapability(const Location &from, bool isVolatile);
    void storeCapability(const Capability &value, const Location &to, bool isVolatile);
    void clearTags(const Location &written, uint64_t size, checked_tag cause);
    void markAsData(llvm::Instruction &access) const;

    llvm::Value *tagOf(llvm::Value *address);
    llvm::Constant *runtimeVariable(llvm::StringRef name);
    llvm::CallInst *callRuntime(llvm::StringRef name, llvm::Type *result,
                                llvm::ArrayRef<llvm::Value *> arguments);

private:
    llvm::Value *currentSite();
    llvm::Value *offsetInSmallBounds(const Capability &capability);
    llvm::Value *isUsualAccess(const Capability &base, llvm::Value *offset, uint64_t size,
                               bool reads);
    /// `usual` if `isUsual` holds, and otherwise the result of the run time's function `name`.
    llvm::Value *usuallyOr(llvm::Value *isUsual, llvm::Value *usual, llvm::StringRef name,
                           llvm::function_ref<llvm::SmallVector<llvm::Value *>()> arguments);

    llvm::Module &module;
    LossSites *sites;
    /// Type-based alias information, indexed by Location::isSpill.
    std::array<llvm::MDNode *, 2> dataKinds;
    std::array<llvm::MDNode *, 2> tagKinds;
};

} // namespace purecap

#endif
