#ifndef PURECAP_LOWERING_LOWERING_H
#define PURECAP_LOWERING_LOWERING_H

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace purecap {

enum class BackEnd { Layout, Counting, Checked };

struct LoweringOptions {
    BackEnd backEnd;
    unsigned speedLevel;
    unsigned sizeLevel;
    /// Whether this is the run time's own code, whose effects are put down to its caller.
    bool isRuntime;
    /// Whether checked code is in a compartment.
    bool isolates;
};

/// Turns unoptimised IR with 16-byte pointers into IR that means the same with the host's layout.
/// What it cannot lower ends the process with an error.
void lowerModule(llvm::Module &module, const LoweringOptions &options);

/// Adds the passes that finish BackEnd::Counting, which works on optimised code.
void addCountingPasses(llvm::PassBuilder &builder);

/// Adds the last pass of the layout and counting back ends, which tolerates misaligned pointers.
void addAlignmentPass(llvm::PassBuilder &builder);

/// Ends the process if the module is malformed, which would be a bug in the lowering.
void verifyLowered(const llvm::Module &module);

} // namespace purecap

#endif
