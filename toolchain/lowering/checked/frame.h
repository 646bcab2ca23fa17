#ifndef PURECAP_LOWERING_CHECKED_FRAME_H
#define PURECAP_LOWERING_CHECKED_FRAME_H

#include "lowering/checked/emitter.h"

namespace purecap {

/// A function's part of the tagged stack. Variables live there and not on the host's stack, where
/// a spilled register would overwrite a capability and leave its tag set.
class Frame {
public:
    /// Emits the prologue.
    Frame(llvm::Function &function, Emitter &emit);

    Capability allocate(llvm::AllocaInst &local);
    /// The memory at `offset` in `local`, if the access is certain to be in bounds.
    std::optional<Location> locate(const llvm::AllocaInst &local, uint64_t offset, uint64_t size,
                                   bool mustAlign);

    llvm::Value *stackPointer();
    /// Ends whatever lies below that address.
    void popTo(llvm::Value *address);
    void leave();

private:
    void setStackPointer(llvm::Value *address);

    struct Place {
        uint64_t offset;
        uint64_t size;
    };

    Emitter &emit;
    llvm::DenseMap<const llvm::AllocaInst *, Place> places;
    llvm::Value *callersPointer = nullptr;
    llvm::Value *bottom = nullptr;
    llvm::Value *data = nullptr;
    llvm::Value *tags = nullptr;
};

} // namespace purecap

#endif
