// The steps of the checked back end, in the order in which they run.
#ifndef PURECAP_LOWERING_CHECKED_STEPS_H
#define PURECAP_LOWERING_CHECKED_STEPS_H

#include "lowering/core.h"
#include "runtime/checked/abi.h"

namespace purecap {

/// Marks the loads and stores of spill slots.
constexpr llvm::StringLiteral SpillMetadata = "purecap.spill";

/// Promotes locals to registers and inlines, after removing all that would let LLVM assume that an
/// access is valid or that a pointer is its address.
void simplifyBeforeChecking(llvm::Module &module, const LoweringOptions &options);

/// Makes every address a byte offset, and gives each load and store its own, from the earliest
/// pointer possible. Accesses through one pointer then share the decoding of its bounds.
void rebaseAccesses(llvm::Function &function);

/// Lets signals and other threads in at the head of each loop, and keeps every capability that
/// lives across such a point, or across a call, in the tagged stack.
void insertSafepoints(llvm::Function &function);

/// Whether the variable has a fixed place in its function's frame.
bool isInFrame(const llvm::AllocaInst &local);

/// Pads globals so that their bounds are exact, and lists them and the capabilities inside them
/// for the start-up code.
void describeGlobals(llvm::Module &module);

/// The variable that holds a global's metadata at run time.
llvm::GlobalVariable *metadataVariableOf(llvm::GlobalValue &global);
bool isReadOnly(const llvm::GlobalVariable &global);
void rememberReadOnly(llvm::GlobalVariable &global);

/// Splits each pointer into address, metadata and tag, and checks each access.
void splitCapabilities(llvm::Module &module, const LoweringOptions &options);

} // namespace purecap

#endif
