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
    /// Whether it is known to be in the frame or in a small global, where no store need be noted.
    bool isRoot;
};

/// Emits the operations on capabilities. Each has an inline path for bounds under 16 KiB with the
/// usual permissions, and calls the run time for every other case, faults included.
class Emitter : public llvm::IRBuilder<> {
public:
    /// The run time's own code uses no `sites`, but passes on the site of the call to it.
    Emitter(llvm::Module &module, LossSites &sites, const LoweringOptions &options);

    /// Whether the code is in a compartment.
    [[nodiscard]] bool isolates() const { return options.isolates; }
    /// Goes on in a new block, which runs only if `condition` holds and then rejoins this one.
    llvm::BasicBlock *rarely(llvm::Value *condition);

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
    /// One of the run time's variables that nothing but a call changes.
    llvm::LoadInst *loadSetting(llvm::StringRef name, llvm::Type *type);
    /// Tells the run time of a store, if revocation or compartments need to know.
    void noteStore(const Capability &value, const Location &to);
    llvm::Value *offsetInSmallBounds(const Capability &capability);
    llvm::Value *isUsualAccess(const Capability &base, llvm::Value *offset, uint64_t size,
                               bool reads);
    /// `usual` if `isUsual` holds, and otherwise the result of the run time's function `name`.
    llvm::Value *usuallyOr(llvm::Value *isUsual, llvm::Value *usual, llvm::StringRef name,
                           llvm::function_ref<llvm::SmallVector<llvm::Value *>()> arguments);

    llvm::Module &module;
    const LoweringOptions &options;
    LossSites *sites;
    /// Type-based alias information, indexed by Location::isSpill.
    std::array<llvm::MDNode *, 2> dataKinds;
    std::array<llvm::MDNode *, 2> tagKinds;
    llvm::MDNode *settingKind;
};

/// A call to this stands for the address of the function's sealed return capability, or for 0.
constexpr llvm::StringLiteral SealedReturnPlaceholder = "purecap.sealed_return";

/// Before a call that may cross into another compartment, says how many arguments it passes.
void announceCall(Emitter &emit, llvm::Value *callee, const llvm::FunctionType &type);

/// Makes a function, whose type was `unsplit`, cross into its compartment and back. One that is not
/// reachable from another file never has to.
void addCrossing(Emitter &emit, llvm::Function &function, const llvm::FunctionType &unsplit,
                 bool isReachable);

} // namespace purecap

#endif
