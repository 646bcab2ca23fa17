// Splits and checks loads, stores, short copies and pointer arithmetic.

#include "lowering/checked/splitter.h"

namespace purecap {

using namespace llvm;

namespace {

/// Whether anything but a load, a store or a look at the address uses this derived pointer.
bool needsTag(const Value &derived) {
    return any_of(derived.uses(), [](const Use &use) {
        if (isa<StoreInst>(use.getUser()))
            return use.getOperandNo() != StoreInst::getPointerOperandIndex();
        if (const auto *further = dyn_cast<GetElementPtrInst>(use.getUser()))
            return needsTag(*further) || any_of(further->users(), IsaPred<LoadInst, StoreInst>);
        return !isa<LoadInst, ICmpInst, PtrToIntInst>(use.getUser());
    });
}

} // namespace

std::optional<Location> Splitter::locateStatically(Value *base, Value *offset, uint64_t size,
                                                   bool writes, bool mustAlign) {
    const auto *constant = dyn_cast<ConstantInt>(offset);
    if (!constant)
        return std::nullopt;
    const uint64_t start = constant->getZExtValue();
    if (const auto *local = dyn_cast<AllocaInst>(base))
        return frame->locate(*local, start, size, mustAlign);
    const uint64_t known = knownSize(base, writes);
    if (!known || start > known || size > known - start)
        return std::nullopt;
    auto *global = cast<GlobalVariable>(base);
    if (mustAlign && (known >= LARGE_GLOBAL_BYTES ||
                      commonAlignment(global->getAlign().valueOrOne(), start) < GRANULE_BYTES))
        return std::nullopt;
    Location found = emit.unchecked(emit.CreatePtrAdd(global, offset), mustAlign ? 1 : size);
    found.isRoot = !emit.isolates(); // A compartment may be keeping what it was only lent.
    return found;
}

uint64_t Splitter::knownSize(Value *base, bool writes) const {
    auto *global = dyn_cast<GlobalVariable>(base);
    // Only the link knows whether another file's variable is in the same compartment.
    if (!global || (writes && isReadOnly(*global)) || (emit.isolates() && global->isDeclaration()))
        return 0;
    return flatSizeOf(*global);
}

Location Splitter::locate(Instruction &access, Value *pointer, Type *type, checked_access kind,
                          const Capability *stored) {
    if (!type->isPointerTy() && holdsCapability(type))
        cannotLower(access, "an aggregate that holds pointers, used as one value");
    Value *offset = emit.getInt64(0);
    if (auto *step = dyn_cast<GetElementPtrInst>(pointer)) {
        pointer = step->getPointerOperand();
        offset = step->getOperand(1);
    }
    const uint64_t size = function.getDataLayout().getTypeStoreSize(type);
    if (auto known =
            locateStatically(pointer, offset, size, !isa<LoadInst>(access), type->isPointerTy())) {
        known->isSpill = access.hasMetadata(SpillMetadata);
        return *known;
    }
    return emit.check(capabilityOf(pointer), offset, size, kind, stored,
                      knownSize(pointer, !isa<LoadInst>(access)));
}

bool Splitter::redirect(Instruction &access, unsigned pointerIndex, Type *type) {
    const bool reads = isa<LoadInst>(access);
    const Location location =
        locate(access, access.getOperand(pointerIndex), type, reads ? ACCESS_LOAD : ACCESS_STORE);
    access.setOperand(pointerIndex, location.data);
    emit.markAsData(access);
    if (!reads)
        emit.clearTags(location, function.getDataLayout().getTypeStoreSize(type), TAG_OVERWRITTEN);
    return false;
}

bool Splitter::splitLoad(LoadInst &load) {
    if (!load.getType()->isPointerTy())
        return redirect(load, LoadInst::getPointerOperandIndex(), load.getType());
    const Location from =
        locate(load, load.getPointerOperand(), load.getType(), ACCESS_LOAD_CAPABILITY);
    return define(load, emit.loadCapability(from, load.isVolatile()));
}

bool Splitter::splitStore(StoreInst &store) {
    Type *type = store.getValueOperand()->getType();
    if (!type->isPointerTy())
        return redirect(store, StoreInst::getPointerOperandIndex(), type);
    const Capability value = capabilityOf(store.getValueOperand());
    const Location to =
        locate(store, store.getPointerOperand(), type, ACCESS_STORE_CAPABILITY, &value);
    emit.storeCapability(value, to, store.isVolatile());
    return true;
}

bool Splitter::splitOffset(GetElementPtrInst &step) {
    Capability moved = capabilityOf(step.getPointerOperand());
    Value *offset = step.getOperand(1);
    if (needsTag(step) && !locateStatically(step.getPointerOperand(), offset, 0, false, false))
        moved.tag = emit.tagAfterMove(moved, offset, knownSize(step.getPointerOperand(), false));
    moved.address = emit.CreateAdd(moved.address, offset);
    return define(step, moved);
}

bool Splitter::splitGranuleCopy(MemTransferInst &copy) {
    Value *start = emit.getInt64(0);
    const auto from = locateStatically(copy.getRawSource(), start, GRANULE_BYTES, false, true);
    const auto to = locateStatically(copy.getRawDest(), start, GRANULE_BYTES, true, true);
    if (from && to)
        emit.storeCapability(emit.loadCapability(*from, false), *to, false);
    return from && to;
}

bool Splitter::splitShortCopy(MemTransferInst &copy) {
    const auto *length = dyn_cast<ConstantInt>(copy.getLength());
    const uint64_t size = length ? length->getZExtValue() : 0;
    if (size == GRANULE_BYTES)
        return splitGranuleCopy(copy);
    if (!isPowerOf2_64(size) || size > sizeof(uint64_t))
        return false;
    const auto place = [&](Value *pointer, checked_access kind) {
        Value *start = emit.getInt64(0);
        const auto known = locateStatically(pointer, start, size, kind == ACCESS_STORE, false);
        return known ? *known : emit.check(capabilityOf(pointer), start, size, kind, nullptr, 0);
    };
    const Location from = place(copy.getRawSource(), ACCESS_LOAD);
    LoadInst *word = emit.CreateAlignedLoad(emit.getIntNTy(8 * size), from.data, Align(1));
    const Location to = place(copy.getRawDest(), ACCESS_STORE);
    emit.markAsData(*word);
    emit.markAsData(*emit.CreateAlignedStore(word, to.data, Align(1)));
    emit.clearTags(to, size, TAG_COPIED_BADLY);
    return true;
}

} // namespace purecap
