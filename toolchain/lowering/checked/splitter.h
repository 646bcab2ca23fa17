#ifndef PURECAP_LOWERING_CHECKED_SPLITTER_H
#define PURECAP_LOWERING_CHECKED_SPLITTER_H

#include "lowering/checked/frame.h"

namespace purecap {

/// The type and the attributes that a function, or a call, has once its pointers are split.
std::pair<llvm::FunctionType *, llvm::AttributeList> splitSignature(llvm::FunctionType *type,
                                                                    llvm::AttributeList attributes);

/// Rewrites one function, so that each pointer is three values and each access is checked.
class Splitter {
public:
    Splitter(llvm::Function &original, llvm::Function &function, Emitter &emit);
    void run();

private:
    // In split.cpp.
    Capability capabilityOf(llvm::Value *pointer);
    bool define(llvm::Instruction &pointer, const Capability &capability);
    static bool replace(llvm::Instruction &instruction, llvm::Value *value);
    bool splitPhi(llvm::PHINode &phi);
    void fillPhi(llvm::PHINode &phi);
    bool splitSelect(llvm::SelectInst &select);
    /// Returns whether the instruction has been replaced.
    bool split(llvm::Instruction &instruction);

    // In split_accesses.cpp.
    /// The memory, if the access is to a variable and cannot fail.
    std::optional<Location> locateStatically(llvm::Value *base, llvm::Value *offset, uint64_t size,
                                             bool writes, bool mustAlign);
    /// The size of the global that this is the address of, if that allows the access. Otherwise 0.
    [[nodiscard]] uint64_t knownSize(llvm::Value *base, bool writes) const;
    Location locate(llvm::Instruction &access, llvm::Value *pointer, llvm::Type *type,
                    checked_access kind, const Capability *stored = nullptr);
    /// Checks a load, a store or an atomic update of plain data, and leaves it in place.
    bool redirect(llvm::Instruction &access, unsigned pointerIndex, llvm::Type *type);
    bool splitLoad(llvm::LoadInst &load);
    bool splitStore(llvm::StoreInst &store);
    bool splitOffset(llvm::GetElementPtrInst &step);
    bool splitGranuleCopy(llvm::MemTransferInst &copy);
    /// No call is needed for a word or less, which has no tag to keep, or for a granule that goes
    /// from one variable to another.
    bool splitShortCopy(llvm::MemTransferInst &copy);

    // In split_calls.cpp.
    bool splitReturn(llvm::ReturnInst &exit);
    llvm::SmallVector<llvm::Value *> splitArguments(const llvm::CallInst &call, unsigned count);
    Capability stackCapability();
    Capability threadLocal(llvm::IntrinsicInst &call);
    Capability returnCapability(llvm::IntrinsicInst &call);
    bool splitIntrinsic(llvm::IntrinsicInst &call);
    /// If only the operand that was passed over has a tag, then this is where it is lost.
    Capability passOver(Capability result, const Capability &other);
    bool splitPrimitive(llvm::CallInst &call, llvm::StringRef name);
    bool splitCall(llvm::CallInst &call);

    llvm::Function &function;
    Emitter &emit;
    Frame *frame = nullptr;
    llvm::DenseMap<const llvm::Value *, Capability> capabilities;
    std::vector<llvm::PHINode *> phis;
    std::vector<llvm::Instruction *> replaced;
};

} // namespace purecap

#endif
