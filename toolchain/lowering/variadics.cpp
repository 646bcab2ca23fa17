#include "lowering/core.h"

namespace purecap {
namespace {

using namespace llvm;

FunctionType *withSlotsParameter(FunctionType *type) {
    SmallVector<Type *> parameters(type->params());
    parameters.push_back(PointerType::getUnqual(type->getContext()));
    return FunctionType::get(type->getReturnType(), parameters, /*isVarArg=*/false);
}

class VariadicLowering {
public:
    VariadicLowering(Function &function, Value *ownSlots, BackEnd backEnd)
        : function(function), builder(function.getContext()), ownSlots(ownSlots), backEnd(backEnd) {
    }

    void run() {
        for (Instruction *instruction : instructionsOf(function)) {
            builder.SetInsertPoint(instruction);
            if (lower(*instruction))
                instruction->eraseFromParent();
        }
    }

private:
    bool lower(Instruction &instruction) {
        Type *pointer = builder.getPtrTy();
        if (auto *start = dyn_cast<VAStartInst>(&instruction)) {
            builder.CreateStore(ownSlots, start->getArgList());
        } else if (auto *copy = dyn_cast<VACopyInst>(&instruction)) {
            builder.CreateStore(builder.CreateLoad(pointer, copy->getSrc()), copy->getDest());
        } else if (auto *next = dyn_cast<VAArgInst>(&instruction)) {
            Value *slot = builder.CreateLoad(pointer, next->getPointerOperand());
            next->replaceAllUsesWith(builder.CreateLoad(next->getType(), slot));
            builder.CreateStore(builder.CreateConstGEP1_64(pointer, slot, 1),
                                next->getPointerOperand());
        } else if (auto *call = dyn_cast<CallInst>(&instruction);
                   call && call->getFunctionType()->isVarArg() && !isa<IntrinsicInst>(call)) {
            lowerCall(*call);
        } else {
            return isa<VAEndInst>(instruction);
        }
        return true;
    }

    AllocaInst *allocate(Type *type, StringRef name = "") {
        IRBuilder<> entry(&function.getEntryBlock().front());
        return entry.CreateAlloca(type, nullptr, name);
    }

    /// Calls with as many arguments share an array: it is filled just before each call.
    Value *slotsFor(unsigned count) {
        if (count == 0)
            return ConstantPointerNull::get(builder.getPtrTy());
        AllocaInst *&slots = slotsByCount[count];
        if (!slots)
            slots = allocate(ArrayType::get(builder.getPtrTy(), count), VariadicSlotsName);
        return slots;
    }

    Value *slotValue(CallInst &call, unsigned index) {
        const DataLayout &layout = function.getDataLayout();
        Value *argument = call.getArgOperand(index);
        if (Type *aggregate = call.getParamByValType(index)) {
            AllocaInst *copy = allocate(aggregate);
            builder.CreateMemCpy(copy, copy->getAlign(), argument, call.getParamAlign(index),
                                 layout.getTypeAllocSize(aggregate));
            return copy;
        }
        if (layout.getTypeAllocSize(argument->getType()) > CapabilityBytes)
            cannotLower(call, "a variadic vector argument of more than 16 bytes");
        if (!argument->getType()->isIntegerTy())
            return argument;
        Value *extended = builder.CreateSExt(argument, builder.getInt64Ty());
        // An integer fills its slot, so that reading it as a wider type finds no stale bytes.
        // Morello's compiler makes no such cast, so there is none to count.
        return backEnd == BackEnd::Counting ? extended
                                            : builder.CreateIntToPtr(extended, builder.getPtrTy());
    }

    void lowerCall(CallInst &call) {
        const unsigned fixed = call.getFunctionType()->getNumParams();
        Value *slots = slotsFor(call.arg_size() - fixed);
        for (unsigned index = fixed; index < call.arg_size(); ++index)
            builder.CreateStore(
                slotValue(call, index),
                builder.CreateConstGEP1_64(builder.getPtrTy(), slots, index - fixed));

        SmallVector<Value *> arguments(call.arg_begin(), call.arg_begin() + fixed);
        arguments.push_back(slots);
        CallInst *lowered = builder.CreateCall(withSlotsParameter(call.getFunctionType()),
                                               call.getCalledOperand(), arguments);
        const AttributeList attributes = call.getAttributes();
        SmallVector<AttributeSet> ofFixed;
        for (unsigned index = 0; index < fixed; ++index)
            ofFixed.push_back(attributes.getParamAttrs(index));
        lowered->setAttributes(AttributeList::get(call.getContext(), attributes.getFnAttrs(),
                                                  attributes.getRetAttrs(), ofFixed));
        call.replaceAllUsesWith(lowered);
    }

    Function &function;
    IRBuilder<> builder;
    Value *ownSlots;
    BackEnd backEnd;
    DenseMap<unsigned, AllocaInst *> slotsByCount;
};

} // namespace

void lowerVariadics(Module &module, BackEnd backEnd) {
    for (Function &function : make_early_inc_range(module)) {
        if (!function.isVarArg() || function.isIntrinsic()) {
            VariadicLowering(function, nullptr, backEnd).run();
            continue;
        }
        Function *moved = moveToNewType(function, withSlotsParameter(function.getFunctionType()));
        for (auto [from, to] : zip(function.args(), moved->args()))
            from.replaceAllUsesWith(&to);
        function.eraseFromParent();
        VariadicLowering(*moved, moved->getArg(moved->arg_size() - 1), backEnd).run();
    }
}

} // namespace purecap
