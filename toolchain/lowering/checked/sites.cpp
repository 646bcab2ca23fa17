#include "lowering/checked/sites.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace purecap {

using namespace llvm;

uint32_t LossSites::numberOf(const DebugLoc &location, StringRef callee) {
    if (!location || location.getLine() == 0)
        return 0;
    std::string place =
        (location->getFilename() + ":" + Twine(location.getLine()) + ":" + Twine(location.getCol()))
            .str();
    if (!callee.empty() && !callee.starts_with("__cheri_"))
        place += (", in a call to " + callee).str();
    const uint32_t number = xxh3_64bits(place) & ~TAG_CAUSE_MASK;
    if (listed.insert(number).second)
        table += utohexstr(number) + " " + place + "\n";
    return number;
}

void LossSites::emitTable(Module &module) const {
    if (table.empty())
        return;
    Constant *text = ConstantDataArray::getString(module.getContext(), table, /*AddNull=*/false);
    auto *variable = new GlobalVariable(module, text->getType(), /*isConstant=*/true,
                                        GlobalValue::PrivateLinkage, text, "purecap_sites");
    variable->setSection("purecap_sites");
    variable->setAlignment(Align(1));
    appendToUsed(module, variable);
}

void noteEscapingAddresses(Function &function) {
    for (Instruction *instruction : instructionsOf(function)) {
        if (!isa<PtrToIntInst, TruncInst>(instruction) ||
            !holdsCapability(instruction->getOperand(0)->getType()) ||
            holdsCapability(instruction->getType()) ||
            none_of(instruction->users(), IsaPred<StoreInst, CallInst, ReturnInst>))
            continue;
        IRBuilder<> builder(instruction);
        Value *pointer = instruction->getOperand(0);
        if (!pointer->getType()->isPointerTy())
            pointer = builder.Insert(new IntToPtrInst(pointer, builder.getPtrTy()));
        builder.CreateCall(
            function.getParent()->getOrInsertFunction((PrimitivePrefix + "note_address").str(),
                                                      builder.getVoidTy(), builder.getPtrTy()),
            pointer);
    }
}

} // namespace purecap
