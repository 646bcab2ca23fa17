#ifndef PURECAP_LOWERING_LOWERING_H
#define PURECAP_LOWERING_LOWERING_H

namespace llvm {
class Module;
}

namespace purecap {

struct LoweringOptions {
    bool checked;
    unsigned speedLevel;
    unsigned sizeLevel;
};

/// Turns unoptimised IR with 16-byte pointers into IR that means the same with the host's layout.
/// What it cannot lower ends the process with an error.
void lowerModule(llvm::Module &module, const LoweringOptions &options);

/// Ends the process if the module is malformed, which would be a bug in the lowering.
void verifyLowered(const llvm::Module &module);

} // namespace purecap

#endif
