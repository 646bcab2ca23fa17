// Changes to optimised code that counting needs, apart from the counters themselves.

#include "lowering/counting/steps.h"

#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace purecap {
namespace {

using namespace llvm;

/// The optimiser turns comparisons of a pointer into a switch on its address, which a CHERI
/// compiler cannot do. Only the optimiser writes that cast: the source's own are markers.
void restoreComparisons(SwitchInst &choice) {
    auto *address = dyn_cast<PtrToIntInst>(choice.getCondition());
    if (!address)
        return;
    BasicBlock *original = choice.getParent();
    IRBuilder<> builder(&choice);
    const auto newBlock = [&] {
        return BasicBlock::Create(choice.getContext(), "", choice.getFunction());
    };
    const auto leadTo = [&](BasicBlock *target) {
        for (PHINode &phi : target->phis())
            phi.setIncomingBlock(phi.getBasicBlockIndex(original), builder.GetInsertBlock());
        return target;
    };
    SmallVector<SwitchInst::CaseHandle> options(choice.cases());
    stable_sort(options, [](const auto &left, const auto &right) {
        return left.getCaseValue()->getValue().ult(right.getCaseValue()->getValue());
    });
    BasicBlock *next = newBlock();
    builder.CreateBr(next);
    for (const SwitchInst::CaseHandle &option : options) {
        builder.SetInsertPoint(std::exchange(next, newBlock()));
        Value *constant = builder.CreateIntToPtr(option.getCaseValue(), builder.getPtrTy());
        builder.CreateCondBr(builder.CreateICmpEQ(address->getOperand(0), constant),
                             leadTo(option.getCaseSuccessor()), next);
    }
    builder.SetInsertPoint(next);
    builder.CreateBr(leadTo(choice.getDefaultDest()));
    choice.eraseFromParent();
}

/// A pointer that is made for a phi is made only on its own edge, which so needs a block.
void splitEdgesToPointerPhis(Function &function) {
    for (Instruction *instruction : instructionsOf(function)) {
        auto *phi = dyn_cast<PHINode>(instruction);
        if (!phi || !phi->getType()->isPointerTy())
            continue;
        for (const Use &incoming : phi->incoming_values())
            if (isa<Constant, AllocaInst>(incoming) && !isa<ConstantData>(incoming) &&
                !isa<IndirectBrInst>(placeOf(incoming)))
                SplitCriticalEdge(phi->getIncomingBlock(incoming), phi->getParent());
    }
}

/// The second half of a pointer's slot, or null where the optimiser has trimmed that away.
Value *upperHalf(IRBuilder<> &builder, Value *slot) {
    ObjectSizeOpts smallest;
    smallest.EvalMode = ObjectSizeOpts::Mode::Min;
    const DataLayout &layout = builder.GetInsertBlock()->getDataLayout();
    uint64_t room = 0;
    if (getObjectSize(slot, room, layout, /*TLI=*/nullptr, smallest) && room < CapabilityBytes)
        return nullptr;
    return builder.CreatePtrAdd(slot, builder.getInt64(sizeof(uint64_t)));
}

} // namespace

void exposeSites(Function &function) {
    for (Instruction *instruction : instructionsOf(function))
        if (auto *choice = dyn_cast<SwitchInst>(instruction))
            restoreComparisons(*choice);
    splitEdgesToPointerPhis(function);
}

void moveWholeSlots(Function &function) {
    for (Instruction *instruction : instructionsOf(function)) {
        auto *store = dyn_cast<StoreInst>(instruction);
        if (!store || !store->getValueOperand()->getType()->isPointerTy())
            continue;
        IRBuilder<> builder(store);
        Value *rest = nullptr;
        if (isa<ConstantPointerNull>(store->getValueOperand())) {
            rest = builder.getInt64(0);
        } else if (auto *load = dyn_cast<LoadInst>(store->getValueOperand())) {
            IRBuilder<> loading(load);
            if (Value *source = upperHalf(loading, load->getPointerOperand()))
                rest = loading.CreateLoad(loading.getInt64Ty(), source);
        }
        if (Value *destination = rest ? upperHalf(builder, store->getPointerOperand()) : nullptr)
            builder.CreateStore(rest, destination);
    }
}

} // namespace purecap
