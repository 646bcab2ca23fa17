// The steps that both back ends share. After them, `ptr` is the only wide type of value, no
// function is variadic, and no instruction has a constant expression for an operand.
#ifndef PURECAP_LOWERING_CORE_H
#define PURECAP_LOWERING_CORE_H

#include "lowering/lowering.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ValueHandle.h"

namespace purecap {

constexpr uint64_t CapabilityBytes = 16;
/// The name of the arrays in which `lowerVariadics` passes arguments.
constexpr llvm::StringLiteral VariadicSlotsName = "variadic.slots";

[[noreturn]] void cannotLower(const llvm::Instruction &instruction, const llvm::Twine &what);
[[noreturn]] void cannotLower(const llvm::GlobalValue &global, const llvm::Twine &what);

/// Whether a value of this type is, or holds, a pointer or an intptr_t.
bool holdsCapability(const llvm::Type *type);

/// A snapshot, so that the function can be changed while it is walked.
std::vector<llvm::Instruction *> instructionsOf(llvm::Function &function);

/// Moves the name, the body and the uses of `function` to a new one of another type. The old one
/// keeps its arguments, for the caller to replace before erasing it.
llvm::Function *moveToNewType(llvm::Function &function, llvm::FunctionType *type);

/// Gives each variadic argument a 16-byte slot in an array of the caller's, as Morello does. The
/// array is passed as a last argument, and a va_list points into it.
void lowerVariadics(llvm::Module &module, BackEnd backEnd);

/// Turns i128 values into pointers, and arithmetic on them into arithmetic on their addresses.
void lowerIntcaps(llvm::Module &module, BackEnd backEnd);

/// So that each later step need only understand instructions.
void expandConstantExpressions(llvm::Function &function);

/// A pointer in a global's initial value, somewhere in `target`.
struct StoredPointer {
    uint64_t offset;
    llvm::TrackingVH<llvm::Constant> target; ///< It may be flattened in its turn.
};

/// Replaces `global` with one that has no wide type, and at least `size` bytes. Each pointer's
/// address fills the lower half of its slot, and is odd for a function if `oddFunctions` is set.
/// Returns the new global and those pointers.
llvm::GlobalVariable *flattenGlobal(llvm::GlobalVariable &global, uint64_t size, bool oddFunctions,
                                    std::vector<StoredPointer> &pointers);

/// The size that `flattenGlobal` gave it.
uint64_t flatSizeOf(const llvm::GlobalVariable &global);

/// Calls that the checked back end replaces. The run time uses them to take capabilities apart.
constexpr llvm::StringLiteral PrimitivePrefix = "__purecap_capability_";

/// Marks each cast whose result, a pointer's bare address, is stored, passed on or returned.
void noteEscapingAddresses(llvm::Function &function);

void lowerToLayout(llvm::Module &module);
void lowerToChecked(llvm::Module &module, const LoweringOptions &options);

} // namespace purecap

#endif
