// The layout back end checks nothing, so a program whose allocator aligns to 8 bytes must run. It
// would crash if the code generator took the 16-byte alignment of its pointers at its word.

#include "lowering/core.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Local.h"

namespace purecap {
namespace {

using namespace llvm;

Align certainAlignment(MaybeAlign claimed, Value *pointer, const DataLayout &layout) {
    const Align usual(sizeof(uint64_t));
    return std::min(claimed.valueOrOne(), std::max(usual, getKnownAlignment(pointer, layout)));
}

struct DistrustAlignment : PassInfoMixin<DistrustAlignment> {
    static bool isRequired() { return true; }

    static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        const DataLayout &layout = function.getDataLayout();
        for (Argument &argument : function.args())
            if (argument.hasStructRetAttr())
                argument.removeAttr(Attribute::Alignment);
        for (Instruction &each : instructions(function)) {
            if (auto *load = dyn_cast<LoadInst>(&each))
                load->setAlignment(
                    certainAlignment(load->getAlign(), load->getPointerOperand(), layout));
            if (auto *store = dyn_cast<StoreInst>(&each))
                store->setAlignment(
                    certainAlignment(store->getAlign(), store->getPointerOperand(), layout));
            if (auto *fill = dyn_cast<MemIntrinsic>(&each))
                fill->setDestAlignment(
                    certainAlignment(fill->getDestAlign(), fill->getRawDest(), layout));
            if (auto *copy = dyn_cast<MemTransferInst>(&each))
                copy->setSourceAlignment(
                    certainAlignment(copy->getSourceAlign(), copy->getRawSource(), layout));
        }
        return PreservedAnalyses::none();
    }
};

} // namespace

void addAlignmentPass(PassBuilder &builder) {
    builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        passes.addPass(createModuleToFunctionPassAdaptor(DistrustAlignment()));
    });
}

} // namespace purecap
