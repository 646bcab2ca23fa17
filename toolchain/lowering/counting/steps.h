// The steps of --count, in the order in which they run. It optimises the layout lowering's IR as a
// CHERI compiler would, finds what only capability code has to do, and counts that as it runs.
#ifndef PURECAP_LOWERING_COUNTING_STEPS_H
#define PURECAP_LOWERING_COUNTING_STEPS_H

#include "lowering/core.h"

#include "llvm/IR/PassManager.h"

namespace purecap {

/// Markers stand for a CHERI compiler's own intrinsics. They stop the optimiser from treating a
/// pointer as an integer, and the prefix makes the inliner see them as single instructions.
constexpr llvm::StringLiteral GetAddress = "llvm.purecap.get_address";
constexpr llvm::StringLiteral SetAddress = "llvm.purecap.set_address";
constexpr llvm::StringLiteral PassVariadics = "llvm.purecap.variadics";

/// The value as a call of the marker or function of that name, or null.
llvm::CallInst *asCallOf(llvm::Value *value, llvm::StringRef name);

llvm::Value *createSetAddress(llvm::IRBuilder<> &builder, llvm::Value *pointer,
                              llvm::Value *address);

/// Marks each reading of a pointer's address, and each call or start of a variadic function.
void insertMarkers(llvm::Function &function);

/// Simplifies markers as a CHERI compiler simplifies its intrinsics. Returns whether any changed.
bool foldMarkers(llvm::Function &function);

/// Reshapes branches, so that each site has a block that runs only when it does.
void exposeSites(llvm::Function &function);

/// One operation that only capability code needs. Its kind is a row of cheriscope's price table.
struct Site {
    llvm::StringRef kind;
    /// It runs whenever this instruction does.
    llvm::Instruction *before;
    /// The instruction that needs it, which gives its source line.
    const llvm::Instruction *cause;
    uint64_t times = 1;
};

std::vector<Site> findSites(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

/// Adds the sites at which a stack object gets its bounds.
void findStackBounds(llvm::AllocaInst &object, std::vector<Site> &sites);

/// The instruction before which a value must be ready for this use.
llvm::Instruction *placeOf(const llvm::Use &use);

/// Code for CHERI copies and clears plain data through pointers, and so needs all 16 bytes moved.
void moveWholeSlots(llvm::Function &function);

/// Makes the function tell the run time when it is entered, and when each site runs.
void insertCounters(llvm::Function &function, llvm::ArrayRef<Site> sites);

/// Replaces each marker with the ordinary instruction that it stands for.
void removeMarkers(llvm::Function &function);

} // namespace purecap

#endif
