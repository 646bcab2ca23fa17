#include "lowering/checked/steps.h"

#include "llvm/Analysis/Utils/Local.h"

namespace purecap {
namespace {

using namespace llvm;

/// Every capability can move 8 KiB beyond its bounds. So if an access is in bounds, a pointer this
/// close to it was valid, and need not be checked on the way.
constexpr int64_t NearbyBytes = 4096;

GetElementPtrInst *addBytes(IRBuilder<> &builder, Value *pointer, Value *offset) {
    return builder.Insert(GetElementPtrInst::Create(builder.getInt8Ty(), pointer, offset));
}

void makeByteOffset(GetElementPtrInst &element) {
    IRBuilder<> builder(&element);
    Value *offset = emitGEPOffset(&builder, element.getDataLayout(), &element, true);
    Value *pointer = element.getPointerOperand();
    const auto *constant = dyn_cast<Constant>(offset);
    element.replaceAllUsesWith(
        constant && constant->isNullValue() ? pointer : addBytes(builder, pointer, offset));
    element.eraseFromParent();
}

void rebase(Instruction &access, Use &pointer) {
    Value *base = pointer;
    Value *anyOffset = nullptr;
    int64_t nearbyOffset = 0;
    while (auto *step = dyn_cast<GetElementPtrInst>(base)) {
        const auto *constant = dyn_cast<ConstantInt>(step->getOperand(1));
        if (constant && constant->getValue().isSignedIntN(32) &&
            std::abs(nearbyOffset + constant->getSExtValue()) < NearbyBytes)
            nearbyOffset += constant->getSExtValue();
        else if (!anyOffset)
            anyOffset = step->getOperand(1);
        else
            break;
        base = step->getPointerOperand();
    }
    if (base == pointer)
        return;
    IRBuilder<> builder(&access);
    Value *offset = builder.getInt64(nearbyOffset);
    pointer.set(addBytes(builder, base, anyOffset ? builder.CreateAdd(anyOffset, offset) : offset));
}

} // namespace

void rebaseAccesses(Function &function) {
    for (Instruction *instruction : instructionsOf(function))
        if (auto *element = dyn_cast<GetElementPtrInst>(instruction))
            makeByteOffset(*element);
    for (Instruction *instruction : instructionsOf(function)) {
        if (isa<LoadInst>(instruction))
            rebase(*instruction, instruction->getOperandUse(LoadInst::getPointerOperandIndex()));
        else if (isa<StoreInst>(instruction))
            rebase(*instruction, instruction->getOperandUse(StoreInst::getPointerOperandIndex()));
    }
    for (bool changed = true; changed;) {
        changed = false;
        const std::vector<Instruction *> all = instructionsOf(function);
        for (Instruction *instruction : reverse(all)) {
            if (isa<GetElementPtrInst>(instruction) && instruction->use_empty()) {
                instruction->eraseFromParent();
                changed = true;
            }
        }
    }
}

} // namespace purecap
