// Puts the steps of --count into clang's own pipeline.

#include "lowering/counting/steps.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/DCE.h"

namespace purecap {
namespace {

using namespace llvm;

struct FoldMarkersPass : PassInfoMixin<FoldMarkersPass> {
    static PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
        return foldMarkers(function) ? PreservedAnalyses::allInSet<CFGAnalyses>()
                                     : PreservedAnalyses::all();
    }
};

struct CountPass : PassInfoMixin<CountPass> {
    static PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
        exposeSites(function);
        analyses.invalidate(function, PreservedAnalyses::none());
        const std::vector<Site> sites = findSites(function, analyses);
        moveWholeSlots(function); // Before the counters, whose own pointers have 8 bytes.
        insertCounters(function, sites);
        removeMarkers(function);
        // What the optimiser found out about the function's use of memory no longer holds.
        function.removeFnAttr(Attribute::Memory);
        return PreservedAnalyses::none();
    }
    static bool isRequired() { return true; }
};

} // namespace

void addCountingPasses(PassBuilder &builder) {
    builder.registerPeepholeEPCallback(
        [](FunctionPassManager &passes, OptimizationLevel) { passes.addPass(FoldMarkersPass()); });
    builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, OptimizationLevel) {
        FunctionPassManager last;
        last.addPass(FoldMarkersPass());
        last.addPass(DCEPass());
        last.addPass(CountPass());
        passes.addPass(createModuleToFunctionPassAdaptor(std::move(last)));
    });
}

} // namespace purecap
