// Initial values become packed structs, which every data layout lays out alike.

#include "lowering/core.h"

#include "llvm/IR/Operator.h"

namespace purecap {
namespace {

using namespace llvm;

class Flattener {
public:
    Flattener(const GlobalVariable &global, bool oddFunctions, std::vector<StoredPointer> &pointers)
        : global(global), layout(global.getDataLayout()), builder(global.getContext()),
          oddFunctions(oddFunctions), pointers(pointers) {}

    Constant *flatten(Constant *value, uint64_t size) {
        add(value, 0);
        padTo(size);
        return ConstantStruct::getAnon(global.getContext(), pieces, /*Packed=*/true);
    }

private:
    struct Address {
        Constant *target = nullptr;
        int64_t addend = 0;
    };

    void padTo(uint64_t offset) {
        if (offset > end)
            pieces.push_back(
                Constant::getNullValue(ArrayType::get(builder.getInt8Ty(), offset - end)));
        end = offset;
    }

    void place(Constant *piece, uint64_t offset, uint64_t size) {
        padTo(offset);
        pieces.push_back(piece);
        end += size;
    }

    void add(Constant *value, uint64_t offset) {
        Type *type = value->getType();
        if (value->isNullValue() || isa<UndefValue>(value))
            return;
        if (!holdsCapability(type))
            return place(value, offset, layout.getTypeAllocSize(type));
        if (!type->isAggregateType())
            return addPointer(value, offset);
        auto *record = dyn_cast<StructType>(type);
        for (unsigned index = 0; Constant *element = value->getAggregateElement(index); ++index)
            add(element, offset + (record ? layout.getStructLayout(record)->getElementOffset(index)
                                          : index * layout.getTypeAllocSize(element->getType())));
    }

    void addPointer(Constant *value, uint64_t offset) {
        Address pointer;
        evaluate(value, pointer);
        const auto *target = dyn_cast_or_null<GlobalValue>(pointer.target);
        if (oddFunctions && target && target->getValueType()->isFunctionTy())
            pointer.addend += 1;
        Constant *addend = builder.getInt64(pointer.addend);
        if (pointer.target) {
            pointers.push_back({offset, pointer.target});
            value = ConstantExpr::getGetElementPtr(builder.getInt8Ty(), pointer.target, addend);
        } else {
            value = ConstantExpr::getIntToPtr(addend, builder.getPtrTy());
        }
        place(value, offset, sizeof(uint64_t));
    }

    void evaluate(Constant *value, Address &pointer) const {
        APInt offset(64, 0);
        const auto *element = dyn_cast<GEPOperator>(value);
        if (const auto *number = dyn_cast<ConstantInt>(value)) {
            pointer.addend += number->getValue().zextOrTrunc(64).getSExtValue();
        } else if (isa<GlobalValue, BlockAddress>(value) && !pointer.target) {
            pointer.target = value;
        } else if (element && element->accumulateConstantOffset(layout, offset)) {
            pointer.addend += offset.getSExtValue();
            evaluate(cast<Constant>(value->getOperand(0)), pointer);
        } else if (is_contained({Instruction::IntToPtr, Instruction::PtrToInt},
                                Operator::getOpcode(value)) ||
                   isa<AddOperator>(value)) {
            for (Value *operand : value->operand_values())
                evaluate(cast<Constant>(operand), pointer);
        } else if (!value->isNullValue()) {
            cannotLower(global, "this kind of address in a static initialiser");
        }
    }

    const GlobalVariable &global;
    const DataLayout &layout;
    IRBuilder<> builder;
    bool oddFunctions;
    std::vector<StoredPointer> &pointers;
    std::vector<Constant *> pieces;
    uint64_t end = 0;
};

} // namespace

GlobalVariable *flattenGlobal(GlobalVariable &global, uint64_t size, bool oddFunctions,
                              std::vector<StoredPointer> &pointers) {
    Type *type = ArrayType::get(Type::getInt8Ty(global.getContext()), size);
    Constant *value = nullptr;
    if (global.hasInitializer()) {
        value = Flattener(global, oddFunctions, pointers).flatten(global.getInitializer(), size);
        type = value->getType();
    }
    auto *flat = new GlobalVariable(*global.getParent(), type, global.isConstant(),
                                    global.getLinkage(), value, "", &global);
    flat->copyAttributesFrom(&global);
    flat->setComdat(global.getComdat());
    flat->copyMetadata(&global, 0);
    flat->takeName(&global);
    if (!global.getAlign() && global.getValueType()->isSized())
        flat->setAlignment(global.getDataLayout().getPreferredAlign(&global));
    global.replaceAllUsesWith(flat);
    global.eraseFromParent();
    return flat;
}

uint64_t flatSizeOf(const GlobalVariable &global) {
    const Type *type = global.getValueType();
    uint64_t size = 0;
    if (const auto *bytes = dyn_cast<ArrayType>(type))
        return bytes->getNumElements();
    for (Type *piece : type->subtypes())
        size += piece->isPointerTy()
                    ? sizeof(uint64_t)
                    : global.getDataLayout().getTypeAllocSize(piece).getFixedValue();
    return size;
}

} // namespace purecap
