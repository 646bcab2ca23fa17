#include "lowering/checked/frame.h"

namespace purecap {

using namespace llvm;

Frame::Frame(Function &function, Emitter &emit) : emit(emit) {
    uint64_t size = 0;
    bool hasVariables = false;
    for (const Instruction &instruction : instructions(function)) {
        const auto *local = dyn_cast<AllocaInst>(&instruction);
        hasVariables |= local != nullptr;
        if (!local || !isInFrame(*local))
            continue;
        const Place place{alignTo(size, local->getAlign()),
                          local->getAllocationSize(function.getDataLayout())
                              .value_or(TypeSize::getZero())
                              .getFixedValue()};
        places[local] = place;
        size = place.offset + place.size;
    }
    if (!hasVariables)
        return;
    callersPointer = stackPointer();
    bottom = emit.CreateSub(callersPointer, emit.getInt64(alignTo(size, GRANULE_BYTES)));
    setStackPointer(bottom);
    Value *lowest = emit.runtimeVariable("__checked_stack_lowest");
    emit.CreateStore(emit.CreateBinaryIntrinsic(Intrinsic::umin, bottom,
                                                emit.CreateLoad(emit.getInt64Ty(), lowest)),
                     lowest);
    data = emit.CreateIntToPtr(bottom, emit.getPtrTy());
    tags = emit.tagOf(bottom);
}

Capability Frame::allocate(AllocaInst &local) {
    if (const auto place = places.find(&local); place != places.end())
        return emit.smallObject(emit.CreateAdd(bottom, emit.getInt64(place->second.offset)),
                                place->second.size, MORELLO_READ_WRITE);
    Value *count = emit.CreateZExtOrTrunc(local.getArraySize(), emit.getInt64Ty());
    const uint64_t each = local.getDataLayout().getTypeAllocSize(local.getAllocatedType());
    Value *metadata = emit.callRuntime(
        "__checked_allocate_on_stack", emit.getInt64Ty(),
        {emit.CreateMul(count, emit.getInt64(each)), emit.getInt64(local.getAlign().value())});
    return emit.tagged(stackPointer(), metadata);
}

std::optional<Location> Frame::locate(const AllocaInst &local, uint64_t offset, uint64_t size,
                                      bool mustAlign) {
    const auto found = places.find(&local);
    if (found == places.end() || offset > found->second.size || size > found->second.size - offset)
        return std::nullopt;
    const uint64_t start = found->second.offset + offset;
    if (mustAlign && start % GRANULE_BYTES)
        return std::nullopt;
    const auto tagAt = [this](uint64_t position) {
        return emit.CreateConstGEP1_64(emit.getInt32Ty(), tags, position / GRANULE_BYTES);
    };
    const bool straddles = start % GRANULE_BYTES + size > GRANULE_BYTES;
    return Location{emit.CreateConstGEP1_64(emit.getInt8Ty(), data, start), tagAt(start),
                    straddles ? tagAt(start + size - 1) : nullptr, false, true};
}

Value *Frame::stackPointer() {
    return emit.CreateLoad(emit.getInt64Ty(), emit.runtimeVariable("__checked_stack_pointer"));
}

void Frame::setStackPointer(Value *address) {
    emit.CreateStore(address, emit.runtimeVariable("__checked_stack_pointer"));
}

void Frame::popTo(Value *address) {
    setStackPointer(address);
    if (!emit.isolates())
        return;
    Instruction *next = &*emit.GetInsertPoint();
    emit.rarely(emit.CreateICmpUGT(
        address,
        emit.CreateLoad(emit.getInt64Ty(), emit.runtimeVariable("__checked_stack_lowest_kept"))));
    emit.callRuntime("__checked_frames_ended", emit.getVoidTy(), {});
    emit.SetInsertPoint(next);
}

void Frame::leave() {
    if (callersPointer)
        popTo(callersPointer);
}

} // namespace purecap
