// Splits calls and returns, LLVM's intrinsics, and the run time's primitives.

#include "lowering/checked/splitter.h"

namespace purecap {

using namespace llvm;

namespace {

std::array<Type *, 3> partTypes(LLVMContext &context) {
    return {Type::getInt64Ty(context), Type::getInt64Ty(context), Type::getInt32Ty(context)};
}

} // namespace

std::pair<FunctionType *, AttributeList> splitSignature(FunctionType *type,
                                                        AttributeList attributes) {
    LLVMContext &context = type->getContext();
    SmallVector<Type *> parameters;
    SmallVector<AttributeSet> ofParameters;
    for (const auto [index, parameter] : enumerate(type->params())) {
        if (parameter->isPointerTy()) {
            append_range(parameters, partTypes(context));
            ofParameters.append(3, AttributeSet());
        } else {
            parameters.push_back(parameter);
            ofParameters.push_back(attributes.getParamAttrs(index));
        }
    }
    Type *result = type->getReturnType();
    if (result->isPointerTy())
        result = StructType::get(context, partTypes(context));
    return {FunctionType::get(result, parameters, false),
            AttributeList::get(context, attributes.getFnAttrs(), attributes.getRetAttrs(),
                               ofParameters)};
}

bool Splitter::splitReturn(ReturnInst &exit) {
    frame->leave();
    if (!exit.getReturnValue() || !exit.getReturnValue()->getType()->isPointerTy())
        return false;
    emit.CreateAggregateRet(capabilityOf(exit.getReturnValue()).parts().data(), 3);
    return true;
}

SmallVector<Value *> Splitter::splitArguments(const CallInst &call, unsigned count) {
    SmallVector<Value *> arguments;
    for (unsigned index = 0; index < count; ++index) {
        Value *argument = call.getArgOperand(index);
        if (argument->getType()->isPointerTy())
            append_range(arguments, capabilityOf(argument).parts());
        else
            arguments.push_back(argument);
    }
    return arguments;
}

Capability Splitter::stackCapability() {
    return emit.tagged(
        frame->stackPointer(),
        emit.CreateLoad(emit.getInt64Ty(), emit.runtimeVariable("__checked_stack_metadata")));
}

Capability Splitter::threadLocal(IntrinsicInst &call) {
    auto *variable = cast<GlobalVariable>(call.getArgOperand(0));
    if (flatSizeOf(*variable) == 0)
        cannotLower(call, "a thread-local array of unknown size");
    Value *address = emit.CreatePtrToInt(emit.Insert(call.clone()), emit.getInt64Ty());
    const uint64_t size = flatSizeOf(*variable);
    const uint64_t permissions = isReadOnly(*variable) ? MORELLO_READ_ONLY : MORELLO_READ_WRITE;
    if (size < MORELLO_SMALL_LIMIT)
        return emit.smallObject(address, size, permissions);
    Value *bounds =
        emit.callRuntime("__checked_encode", emit.getInt64Ty(), {address, emit.getInt64(size)});
    return emit.tagged(address, emit.CreateOr(bounds, permissions));
}

Capability Splitter::returnCapability(IntrinsicInst &call) {
    Value *address = emit.CreatePtrToInt(emit.Insert(call.clone()), emit.getInt64Ty());
    if (!emit.isolates())
        return emit.code(address, emit.getTrue());
    Value *sealed = emit.callRuntime(SealedReturnPlaceholder, emit.getInt64Ty(), {});
    Value *crossed = emit.CreateIsNotNull(sealed);
    return emit.tagged(
        emit.CreateSelect(crossed, sealed, address),
        emit.CreateSelect(crossed, emit.getInt64(RETURN_METADATA), emit.getInt64(MORELLO_CODE)));
}

bool Splitter::splitIntrinsic(IntrinsicInst &call) {
    if (auto *copy = dyn_cast<MemTransferInst>(&call); copy && splitShortCopy(*copy))
        return true;
    if (isa<MemIntrinsic>(call)) {
        SmallVector<Value *> arguments = splitArguments(call, 2);
        arguments.push_back(emit.CreateZExt(call.getArgOperand(2), emit.getInt64Ty()));
        const bool fills = isa<MemSetInst>(call);
        if (fills)
            arguments[3] = emit.CreateZExt(arguments[3], emit.getInt64Ty());
        emit.atSite("",
                    [&] {
                        return emit.callRuntime(fills ? "__checked_fill" : "__checked_copy",
                                                emit.getVoidTy(), arguments);
                    })
            ->addFnAttr(Attribute::NoMerge);
        return true;
    }
    switch (call.getIntrinsicID()) {
    case Intrinsic::threadlocal_address:
        return define(call, threadLocal(call));
    case Intrinsic::frameaddress:
        return define(call, stackCapability());
    case Intrinsic::returnaddress:
        return define(call, returnCapability(call));
    case Intrinsic::stacksave:
        return define(call, emit.untagged(frame->stackPointer(), TAG_CAST));
    case Intrinsic::stackrestore:
        frame->popTo(capabilityOf(call.getArgOperand(0)).address);
        return true;
    default:
        if (holdsCapability(call.getFunctionType()))
            cannotLower(call, call.getCalledFunction()->getName());
        return false;
    }
}

Capability Splitter::passOver(Capability result, const Capability &other) {
    Value *isLost = emit.CreateAnd(emit.CreateNot(emit.isTagged(result)), emit.isTagged(other));
    result.tag = emit.CreateSelect(isLost, emit.lostTag(TAG_PASSED_OVER), result.tag);
    return result;
}

bool Splitter::splitPrimitive(CallInst &call, StringRef name) {
    const SmallVector<Value *> parts = splitArguments(call, call.arg_size());
    if (name == "metadata")
        return replace(call, parts[1]);
    if (name == "tag")
        return replace(call, emit.isTagged({parts[0], parts[1], parts[2]}));
    if (name == "tag_or_loss")
        return replace(call, parts[2]);
    if (name == "note_address") {
        emit.noteAddress({parts[0], parts[1], parts[2]});
        return true;
    }
    if (name == "pass_over")
        return define(call,
                      passOver({parts[0], parts[1], parts[2]}, {parts[3], parts[4], parts[5]}));
    if (name == "forge")
        return define(call, {parts[0], parts[1], parts[2]});
    if (name == "stack")
        return define(call, stackCapability());
    if (name != "attention")
        cannotLower(call, "the unknown primitive " + name);
    return replace(call,
                   emit.CreateIsNotNull(emit.CreateLoad(
                       emit.getInt32Ty(), emit.runtimeVariable("__checked_attention"), true)));
}

bool Splitter::splitCall(CallInst &call) {
    Value *callee = call.getCalledOperand();
    if (auto *intrinsic = dyn_cast<IntrinsicInst>(&call))
        return splitIntrinsic(*intrinsic);
    if (StringRef name = callee->getName(); name.consume_front(PrimitivePrefix))
        return splitPrimitive(call, name);
    if (call.isInlineAsm())
        return false;
    const auto *known = dyn_cast<Function>(callee->stripPointerCastsAndAliases());
    if (!known)
        callee = emit.CreateIntToPtr(
            emit.CreateSub(emit.checkBranch(capabilityOf(callee)), emit.getInt64(1)),
            emit.getPtrTy());

    const auto [type, attributes] = splitSignature(call.getFunctionType(), call.getAttributes());
    Value *beforeJump = call.canReturnTwice() ? frame->stackPointer() : nullptr;
    Value *depth = beforeJump && emit.isolates()
                       ? emit.callRuntime("__checked_crossing_depth", emit.getInt64Ty(), {})
                       : nullptr;
    if (emit.isolates() && (!known || known->isDeclaration()))
        announceCall(emit, callee, *type);
    const auto makeCall = [&, type = type] {
        return emit.CreateCall(type, callee, splitArguments(call, call.arg_size()));
    };
    const bool mayBeLibrary =
        !known || (known->isDeclaration() && known->getName() != "__checked_poll");
    CallInst *result =
        mayBeLibrary ? emit.atSite(known ? known->getName() : "", makeCall) : makeCall();
    result->setAttributes(attributes);
    result->setCallingConv(call.getCallingConv());
    result->addFnAttr(Attribute::NoMerge);
    if (depth)
        emit.callRuntime("__checked_unwind_to", emit.getVoidTy(), {depth});
    if (beforeJump)
        frame->popTo(beforeJump);
    if (!call.getType()->isPointerTy())
        return replace(call, result);
    return define(call, {emit.CreateExtractValue(result, 0), emit.CreateExtractValue(result, 1),
                         emit.CreateExtractValue(result, 2)});
}

} // namespace purecap
