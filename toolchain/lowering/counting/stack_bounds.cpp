// CHERI's LLVM bounds a stack object only for the uses that it cannot prove to stay inside it.

#include "lowering/counting/steps.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace purecap {
namespace {

using namespace llvm;

/// With this many uses that need bounds, they are set once, on entry.
constexpr size_t SharedFromUses = 5;
/// Morello passes and returns a structure of up to two capabilities in registers.
constexpr uint64_t MostBytesInRegisters = 2 * CapabilityBytes;

bool fitsImmediate(uint64_t size) {
    constexpr uint64_t Limit = 64;
    return size < Limit || (size % CapabilityBytes == 0 && size / CapabilityBytes < Limit);
}

class BoundsNeed {
public:
    explicit BoundsNeed(uint64_t size) : size(size) {}

    /// Whether this use of a pointer `offset` bytes into the object could reach outside it.
    bool of(const Use &use, uint64_t offset) {
        auto *user = cast<Instruction>(use.getUser());
        const DataLayout &layout = user->getDataLayout();
        if (isa<StoreInst>(user) && use.getOperandNo() != StoreInst::getPointerOperandIndex())
            return true;
        if (isa<LoadInst, StoreInst>(user))
            return isOutside(offset, layout.getTypeStoreSize(getLoadStoreType(user)));
        if (const auto *element = dyn_cast<GetElementPtrInst>(user)) {
            APInt step(64, 0);
            return !element->accumulateConstantOffset(layout, step) ||
                   ofAnyUse(*user, offset + step.getZExtValue());
        }
        if (isa<PHINode, SelectInst>(user))
            return joins.insert(user).second && ofAnyUse(*user, offset);
        if (const auto *block = dyn_cast<MemIntrinsic>(user)) {
            const auto *length = dyn_cast<ConstantInt>(block->getLength());
            return !length || isOutside(offset, length->getZExtValue());
        }
        if (const auto *call = dyn_cast<CallBase>(user); call && call->isArgOperand(&use)) {
            const unsigned index = call->getArgOperandNo(&use);
            if (call->isByValArgument(index) || call->paramHasAttr(index, Attribute::StructRet))
                return size > MostBytesInRegisters;
        }
        return !isa<ICmpInst>(user) && !user->isLifetimeStartOrEnd() && !asCallOf(user, GetAddress);
    }

private:
    [[nodiscard]] bool isOutside(uint64_t offset, uint64_t bytes) const {
        return offset > size || bytes > size - offset;
    }

    bool ofAnyUse(const Instruction &pointer, uint64_t offset) {
        return any_of(pointer.uses(), [&](const Use &use) { return of(use, offset); });
    }

    uint64_t size;
    SmallPtrSet<const Instruction *, 4> joins;
};

} // namespace

void findStackBounds(AllocaInst &object, std::vector<Site> &sites) {
    if (object.getName().starts_with(VariadicSlotsName))
        return; // Each call that passes them is marked.
    const std::optional<TypeSize> size = object.getAllocationSize(object.getDataLayout());
    if (!size || !object.isStaticAlloca()) {
        sites.push_back({"variable_stack_bounds", &object, &object});
        return;
    }
    SmallVector<const Use *> needy;
    for (const Use &use : object.uses())
        if (BoundsNeed(*size).of(use, 0))
            needy.push_back(&use);
    const StringRef kind = fitsImmediate(*size) ? "stack_bounds" : "long_stack_bounds";
    if (needy.size() >= SharedFromUses) {
        sites.push_back({kind, &object, placeOf(*needy.back())});
        return;
    }
    SmallPtrSet<const BasicBlock *, SharedFromUses> served;
    for (const Use *use : reverse(needy))
        if (Instruction *place = placeOf(*use); served.insert(place->getParent()).second)
            sites.push_back({kind, place, place});
}

} // namespace purecap
