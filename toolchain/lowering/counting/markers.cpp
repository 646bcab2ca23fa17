#include "lowering/counting/steps.h"

#include "llvm/IR/PatternMatch.h"

namespace purecap {
namespace {

using namespace llvm;

Value *createMarker(IRBuilder<> &builder, StringRef name, Type *result,
                    ArrayRef<Value *> arguments) {
    SmallVector<Type *> parameters;
    for (const Value *argument : arguments)
        parameters.push_back(argument->getType());
    FunctionCallee marker = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
        name, FunctionType::get(result, parameters, /*isVarArg=*/false));
    auto *declaration = cast<Function>(marker.getCallee());
    declaration->setDoesNotThrow();
    declaration->setWillReturn();
    if (result->isVoidTy()) {
        declaration->setOnlyAccessesInaccessibleMemory(); // Or it would be removed as dead.
    } else {
        declaration->setDoesNotAccessMemory();
        declaration->setSpeculatable();
    }
    return builder.CreateCall(marker, arguments);
}

/// The integer that a pointer was made from, or null if it has a provenance.
Value *integerIn(IRBuilder<> &builder, Value *pointer) {
    if (auto *cast = dyn_cast<IntToPtrInst>(pointer))
        return builder.CreateZExtOrTrunc(cast->getOperand(0), builder.getInt64Ty());
    if (isa<ConstantPointerNull>(pointer) || Operator::getOpcode(pointer) == Instruction::IntToPtr)
        return builder.CreatePtrToInt(pointer, builder.getInt64Ty());
    return nullptr;
}

Value *foldGetAddress(IRBuilder<> &builder, Value *pointer) {
    if (const CallInst *set = asCallOf(pointer, SetAddress))
        return set->getArgOperand(1);
    return integerIn(builder, pointer);
}

Value *foldSetAddress(IRBuilder<> &builder, Value *pointer, Value *address) {
    if (integerIn(builder, pointer))
        return builder.CreateIntToPtr(address, builder.getPtrTy());
    const auto isOwnAddress = [pointer](Value *value) {
        const CallInst *get = asCallOf(value, GetAddress);
        return get && get->getArgOperand(0) == pointer;
    };
    if (isOwnAddress(address))
        return pointer;
    Value *left = nullptr;
    Value *right = nullptr;
    using namespace PatternMatch;
    if (match(address, m_Add(m_Value(left), m_Value(right))) &&
        (isOwnAddress(left) || isOwnAddress(right)))
        return builder.CreatePtrAdd(pointer, isOwnAddress(left) ? right : left);
    if (const CallInst *earlier = asCallOf(pointer, SetAddress))
        return createSetAddress(builder, earlier->getArgOperand(0), address);
    return nullptr;
}

void replaceInstruction(Instruction &instruction, Value *replacement) {
    instruction.replaceAllUsesWith(replacement);
    instruction.eraseFromParent();
}

} // namespace

CallInst *asCallOf(Value *value, StringRef name) {
    auto *call = dyn_cast<CallInst>(value);
    return call && call->getCalledFunction() && call->getCalledFunction()->getName() == name
               ? call
               : nullptr;
}

Value *createSetAddress(IRBuilder<> &builder, Value *pointer, Value *address) {
    return createMarker(builder, SetAddress, builder.getPtrTy(), {pointer, address});
}

void insertMarkers(Function &function) {
    for (Instruction *instruction : instructionsOf(function)) {
        IRBuilder<> builder(instruction);
        const auto *call = dyn_cast<CallInst>(instruction);
        if (isa<PtrToIntInst>(instruction)) {
            Value *address =
                createMarker(builder, GetAddress, builder.getInt64Ty(), instruction->getOperand(0));
            replaceInstruction(*instruction,
                               builder.CreateZExtOrTrunc(address, instruction->getType()));
        } else if (isa<VAStartInst>(instruction)) {
            createMarker(builder, PassVariadics, builder.getVoidTy(), {});
            // It is about to stop being variadic, which is what keeps a compiler from inlining it.
            if (!function.hasFnAttribute(Attribute::AlwaysInline))
                function.addFnAttr(Attribute::NoInline);
        } else if (call && call->getFunctionType()->isVarArg() && !isa<IntrinsicInst>(call)) {
            createMarker(builder, PassVariadics, builder.getVoidTy(), {});
        }
    }
}

bool foldMarkers(Function &function) {
    bool changed = false;
    for (Instruction *instruction : instructionsOf(function)) {
        IRBuilder<> builder(instruction);
        Value *folded = nullptr;
        if (const CallInst *get = asCallOf(instruction, GetAddress))
            folded = foldGetAddress(builder, get->getArgOperand(0));
        else if (const CallInst *set = asCallOf(instruction, SetAddress))
            folded = foldSetAddress(builder, set->getArgOperand(0), set->getArgOperand(1));
        if (folded && folded != instruction) {
            replaceInstruction(*instruction, folded);
            changed = true;
        }
    }
    return changed;
}

void removeMarkers(Function &function) {
    for (Instruction *instruction : instructionsOf(function)) {
        IRBuilder<> builder(instruction);
        if (const CallInst *get = asCallOf(instruction, GetAddress))
            replaceInstruction(*instruction,
                               builder.CreatePtrToInt(get->getArgOperand(0), get->getType()));
        else if (const CallInst *set = asCallOf(instruction, SetAddress))
            replaceInstruction(*instruction,
                               builder.CreateIntToPtr(set->getArgOperand(1), set->getType()));
        else if (asCallOf(instruction, PassVariadics))
            instruction->eraseFromParent();
    }
}

} // namespace purecap
