// With --c18n, each function that another file can call checks which compartment is running, and
// crosses into its own if it must. This works on functions whose pointers have been split.

#include "lowering/checked/emitter.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace purecap {
namespace {

using namespace llvm;

/// Counts a call's arguments in the form that abi.h describes.
uint64_t countOf(const Type *type) {
    return uint64_t{1} << (type->isFPOrFPVectorTy() ? FLOAT_COUNT_SHIFT : 0);
}

/// Replaces each parameter that the caller did not pass, and so is a leftover in its register or on
/// its stack, with zero. Returns the parameters as they then are.
SmallVector<Value *> withoutLeftovers(Emitter &emit, Function &function) {
    Value *counts = emit.callRuntime("__checked_arguments_of", emit.getInt64Ty(),
                                     {emit.CreatePtrToInt(&function, emit.getInt64Ty())});
    SmallVector<Value *> parameters;
    uint64_t before = 0;
    for (Argument &argument : function.args()) {
        const uint64_t mask = countOf(argument.getType()) * UINT32_MAX;
        Value *isPassed =
            emit.CreateICmpUGT(emit.CreateAnd(counts, mask), emit.getInt64(before & mask));
        parameters.push_back(
            emit.CreateSelect(isPassed, &argument, Constant::getNullValue(argument.getType())));
        before += countOf(argument.getType());
    }
    return parameters;
}

/// Returns the address of the sealed return capability, or 0 if the call did not cross.
Value *emitEntry(Emitter &emit, Function &function, const FunctionType &unsplit) {
    BasicBlock *entry = &function.getEntryBlock();
    Instruction *first = &entry->front();
    emit.SetInsertPoint(first);
    Value *home = emit.CreatePtrToInt(emit.runtimeVariable("__checked_home"), emit.getInt64Ty());
    Value *running =
        emit.CreateLoad(emit.getInt64Ty(), emit.runtimeVariable("__checked_compartment"));
    BasicBlock *crossing = emit.rarely(emit.CreateICmpNE(running, home));
    Value *sealed = emit.callRuntime("__checked_cross", emit.getInt64Ty(),
                                     {home, emit.CreateGlobalString(function.getName())});
    const SmallVector<Value *> parameters = withoutLeftovers(emit, function);
    Value *const *next = parameters.begin();
    for (const auto [index, type] : enumerate(unsplit.params())) {
        if (type->isPointerTy())
            emit.callRuntime("__checked_note_argument", emit.getVoidTy(),
                             {emit.getInt64(index + 1), next[0], next[1], next[2]});
        next += type->isPointerTy() ? 3 : 1;
    }

    emit.SetInsertPoint(first);
    const auto join = [&](Value *usual, Value *crossed) {
        PHINode *joined = emit.CreatePHI(usual->getType(), 2);
        if (isa<Argument>(usual))
            usual->replaceUsesWithIf(joined, [crossing](const Use &use) {
                return cast<Instruction>(use.getUser())->getParent() != crossing;
            });
        joined->addIncoming(usual, entry);
        joined->addIncoming(crossed, crossing);
        return joined;
    };
    for (const auto [argument, crossed] : zip(function.args(), parameters))
        join(&argument, crossed);
    return join(emit.getInt64(0), sealed);
}

void emitExit(Emitter &emit, ReturnInst &exit, Value *sealed, bool returnsPointer) {
    emit.SetInsertPoint(&exit);
    emit.rarely(emit.CreateIsNotNull(sealed));
    SmallVector<Value *> arguments{sealed, emit.getInt64(0), emit.getInt64(0), emit.getInt32(0)};
    for (unsigned part = 0; returnsPointer && part < 3; ++part)
        arguments[part + 1] = emit.CreateExtractValue(exit.getReturnValue(), part);
    emit.callRuntime("__checked_return", emit.getVoidTy(), arguments);
}

} // namespace

void announceCall(Emitter &emit, Value *callee, const FunctionType &type) {
    uint64_t counts = 0;
    for (const Type *parameter : type.params())
        counts += countOf(parameter);
    emit.CreateStore(callee, emit.runtimeVariable("__checked_callee"));
    emit.CreateStore(emit.getInt64(counts), emit.runtimeVariable("__checked_argument_counts"));
}

void addCrossing(Emitter &emit, Function &function, const FunctionType &unsplit, bool isReachable) {
    const std::vector<Instruction *> body = instructionsOf(function);
    Value *sealed = isReachable ? emitEntry(emit, function, unsplit) : emit.getInt64(0);
    for (Instruction *instruction : body) {
        const auto *call = dyn_cast<CallInst>(instruction);
        if (call && call->getCalledOperand()->getName() == SealedReturnPlaceholder) {
            instruction->replaceAllUsesWith(sealed);
            instruction->eraseFromParent();
        } else if (auto *exit = dyn_cast<ReturnInst>(instruction); exit && isReachable) {
            emitExit(emit, *exit, sealed, unsplit.getReturnType()->isPointerTy());
        }
    }
}

} // namespace purecap
