// The checked back end. It runs before LLVM's optimiser, which assumes that pointers are integers.

#include "lowering/checked/steps.h"

namespace purecap {

void lowerToChecked(llvm::Module &module, const LoweringOptions &options) {
    simplifyBeforeChecking(module, options);
    for (llvm::Function &function : module) {
        if (function.isDeclaration())
            continue;
        rebaseAccesses(function);
        insertSafepoints(function);
    }
    describeGlobals(module);
    splitCapabilities(module, options);
}

} // namespace purecap
