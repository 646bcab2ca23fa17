// A CHERI compiler represents intptr_t as a pointer, and so do we from here on.

#include "lowering/core.h"
#include "lowering/counting/steps.h"

#include "llvm/Transforms/Utils/LowerAtomic.h"

namespace purecap {
namespace {

using namespace llvm;

bool isWideInteger(const Value *value) {
    return value->getType()->isIntegerTy(128);
}

Type *withPointersForIntcaps(Type *type) {
    if (type->isIntegerTy(128))
        return PointerType::getUnqual(type->getContext());
    SmallVector<Type *> parts;
    for (Type *part : type->subtypes())
        parts.push_back(withPointersForIntcaps(part));
    if (equal(parts, type->subtypes()))
        return type;
    if (const auto *function = dyn_cast<FunctionType>(type))
        return FunctionType::get(parts.front(), ArrayRef(parts).drop_front(), function->isVarArg());
    return type->isStructTy() ? StructType::get(type->getContext(), parts) : type;
}

/// No atomic instruction computes on a pointer, so do it in a compare-and-swap loop.
void expandAtomicArithmetic(AtomicRMWInst &atomic) {
    BasicBlock *before = atomic.getParent();
    BasicBlock *after = before->splitBasicBlock(&atomic);
    BasicBlock *retry = BasicBlock::Create(atomic.getContext(), "", before->getParent(), after);
    before->getTerminator()->setSuccessor(0, retry);

    IRBuilder<> builder(retry);
    builder.SetCurrentDebugLocation(atomic.getDebugLoc());
    LoadInst *seen = builder.CreateLoad(atomic.getType(), atomic.getPointerOperand());
    seen->setAtomic(AtomicOrdering::Monotonic);
    Value *wanted =
        buildAtomicRMWValue(atomic.getOperation(), builder, seen, atomic.getValOperand());
    Value *outcome = builder.CreateAtomicCmpXchg(atomic.getPointerOperand(), seen, wanted, {},
                                                 atomic.getOrdering(), AtomicOrdering::Monotonic);
    builder.CreateCondBr(builder.CreateExtractValue(outcome, 1), after, retry);
    atomic.replaceAllUsesWith(seen);
    atomic.eraseFromParent();
}

class IntcapLowering {
public:
    IntcapLowering(Function &function, BackEnd backEnd)
        : function(function), builder(function.getContext()), backEnd(backEnd) {}

    void run() {
        for (Instruction *instruction : instructionsOf(function)) {
            auto *atomic = dyn_cast<AtomicRMWInst>(instruction);
            if (atomic && isWideInteger(atomic) && atomic->getOperation() != AtomicRMWInst::Xchg)
                expandAtomicArithmetic(*atomic);
        }
        std::vector<Instruction *> affected;
        for (Instruction &instruction : instructions(function)) {
            if (withPointersForIntcaps(instruction.getType()) != instruction.getType() ||
                any_of(instruction.operand_values(), isWideInteger))
                affected.push_back(&instruction);
            if (isa<BinaryOperator>(instruction) && isWideInteger(&instruction))
                chooseProvenance(instruction);
        }
        for (Argument &argument : function.args())
            argument.mutateType(withPointersForIntcaps(argument.getType()));
        for (Instruction *instruction : affected)
            instruction->mutateType(withPointersForIntcaps(instruction->getType()));
        for (Instruction *instruction : affected)
            lower(*instruction);
    }

private:
    /// Whether the value comes from constants and plain integers alone.
    static bool isPlain(const Value *value) {
        if (isa<Constant, ZExtInst, SExtInst, FPToSIInst, FPToUIInst>(value))
            return !isa<GlobalValue>(value);
        if (isa<BinaryOperator, PtrToIntInst, IntToPtrInst>(value))
            return all_of(cast<User>(value)->operand_values(), isPlain);
        if (const auto *select = dyn_cast<SelectInst>(value))
            return isPlain(select->getTrueValue()) && isPlain(select->getFalseValue());
        // Unoptimised, a phi is the result of ?: and so cannot lead back to itself.
        if (const auto *phi = dyn_cast<PHINode>(value))
            return all_of(phi->incoming_values(), [](const Use &use) { return isPlain(use); });
        return false;
    }

    /// The result derives from the left operand, so put there the one that has a provenance.
    void chooseProvenance(Instruction &binary) {
        if (binary.isCommutative() && isPlain(binary.getOperand(0)))
            (void)cast<BinaryOperator>(binary).swapOperands();
        else if (binary.isCommutative() && !isPlain(binary.getOperand(1)))
            ambiguous.insert(&binary);
    }

    Value *asPointer(Value *value) {
        if (!isWideInteger(value))
            return value;
        if (const auto *number = dyn_cast<ConstantInt>(value))
            return ConstantExpr::getIntToPtr(builder.getInt(number->getValue().trunc(64)),
                                             builder.getPtrTy());
        return PoisonValue::get(builder.getPtrTy());
    }

    Value *addressOf(Value *value) {
        return builder.CreatePtrToInt(asPointer(value), builder.getInt64Ty());
    }

    Value *fromAddress(Value *address) {
        return builder.CreateIntToPtr(address, builder.getPtrTy());
    }

    Value *lowerArithmetic(BinaryOperator &binary) {
        Value *source = asPointer(binary.getOperand(0));
        Value *left = addressOf(source);
        Value *result =
            builder.CreateBinOp(binary.getOpcode(), left, addressOf(binary.getOperand(1)));
        if (backEnd == BackEnd::Layout || isa<ConstantPointerNull, ConstantExpr>(source))
            return fromAddress(result);
        if (backEnd == BackEnd::Counting)
            return createSetAddress(builder, source, result);
        Value *moved = builder.Insert(GetElementPtrInst::Create(builder.getInt8Ty(), source,
                                                                builder.CreateSub(result, left)));
        if (!ambiguous.contains(&binary))
            return moved;
        Type *pointer = builder.getPtrTy();
        const FunctionCallee passOver = function.getParent()->getOrInsertFunction(
            (PrimitivePrefix + "pass_over").str(), pointer, pointer, pointer);
        return builder.CreateCall(passOver, {moved, asPointer(binary.getOperand(1))});
    }

    Value *lowerCast(CastInst &cast) {
        Value *source = asPointer(cast.getOperand(0));
        const Instruction::CastOps kind = cast.getOpcode();
        const bool fromWide = source->getType()->isPointerTy();
        const bool toWide = cast.getType()->isPointerTy();
        if (fromWide && toWide)
            return source;
        Type *other = fromWide ? cast.getType() : source->getType();
        if (kind == Instruction::BitCast ||
            (other->isIntegerTy() && other->getIntegerBitWidth() > 64))
            cannotLower(cast, "a conversion between intptr_t and another type of over 64 bits");
        if (fromWide)
            return builder.CreateCast(kind, addressOf(source), other);
        return fromAddress(builder.CreateCast(kind, source, builder.getInt64Ty()));
    }

    Value *comparedAs(Value *operand) {
        if (backEnd != BackEnd::Counting)
            return addressOf(operand);
        // A CHERI compiler compares capabilities, and the work of making them is to be counted.
        // So take off the cast to 64 bits and back that the front end has put around each side.
        const auto *widened = dyn_cast<IntToPtrInst>(operand);
        auto *narrowed = widened ? dyn_cast<PtrToIntInst>(widened->getOperand(0)) : nullptr;
        return narrowed ? narrowed->getOperand(0) : asPointer(operand);
    }

    void lowerSwitch(SwitchInst &choice) {
        choice.setCondition(addressOf(choice.getCondition()));
        for (const SwitchInst::CaseHandle &option : choice.cases())
            option.setValue(builder.getInt(option.getCaseValue()->getValue().trunc(64)));
    }

    /// What replaces the instruction, or null if it has been changed in place.
    Value *replacementFor(Instruction &instruction) {
        if (auto *binary = dyn_cast<BinaryOperator>(&instruction))
            return lowerArithmetic(*binary);
        if (auto *cast = dyn_cast<CastInst>(&instruction))
            return lowerCast(*cast);
        if (auto *compare = dyn_cast<ICmpInst>(&instruction))
            return builder.CreateICmp(compare->getPredicate(), comparedAs(compare->getOperand(0)),
                                      comparedAs(compare->getOperand(1)));
        if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction)) {
            if (intrinsic->getIntrinsicID() == Intrinsic::is_constant)
                return builder.getFalse();
            cannotLower(instruction, intrinsic->getCalledFunction()->getName() + " on an intptr_t");
        }
        if (auto *choice = dyn_cast<SwitchInst>(&instruction)) {
            lowerSwitch(*choice);
            return nullptr;
        }
        for (Use &operand : instruction.operands()) {
            const bool isCount =
                isa<AllocaInst>(instruction) ||
                (isa<GetElementPtrInst>(instruction) && operand.getOperandNo() > 0);
            operand.set(asPointer(operand));
            if (isCount && operand->getType()->isPointerTy())
                operand.set(addressOf(operand));
        }
        if (auto *call = dyn_cast<CallBase>(&instruction))
            call->mutateFunctionType(
                cast<FunctionType>(withPointersForIntcaps(call->getFunctionType())));
        return nullptr;
    }

    void lower(Instruction &instruction) {
        builder.SetInsertPoint(&instruction);
        if (Value *replacement = replacementFor(instruction)) {
            instruction.replaceAllUsesWith(replacement);
            instruction.eraseFromParent();
        }
    }

    Function &function;
    IRBuilder<> builder;
    BackEnd backEnd;
    /// Arithmetic whose right operand might have been the one with a tag.
    SmallPtrSet<const Instruction *, 4> ambiguous;
};

} // namespace

void lowerIntcaps(Module &module, BackEnd backEnd) {
    for (Function &function : make_early_inc_range(module)) {
        IntcapLowering(function, backEnd).run();
        auto *type = cast<FunctionType>(withPointersForIntcaps(function.getFunctionType()));
        if (type == function.getFunctionType() || function.isIntrinsic())
            continue;
        Function *moved = moveToNewType(function, type);
        for (auto [from, to] : zip(function.args(), moved->args()))
            from.replaceAllUsesWith(&to);
        function.eraseFromParent();
    }
}

} // namespace purecap
