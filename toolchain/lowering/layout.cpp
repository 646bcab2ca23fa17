// The layout back end: a pointer is one register, kept in the lower half of a 16-byte slot.
// Everything that the wide data layout decides is turned into a number of bytes.

#include "lowering/core.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

namespace purecap {
namespace {

using namespace llvm;

Type *bytesOf(Type *type, const DataLayout &layout) {
    if (!holdsCapability(type))
        return type;
    return ArrayType::get(Type::getInt8Ty(type->getContext()),
                          type->isSized() ? layout.getTypeAllocSize(type).getFixedValue() : 0);
}

void lowerElementAddress(GetElementPtrInst &element) {
    const DataLayout &layout = element.getDataLayout();
    IRBuilder<> builder(&element);
    Value *address = element.getPointerOperand();
    for (auto step = gep_type_begin(element); step != gep_type_end(element); ++step) {
        Value *index = step.getOperand();
        if (StructType *record = step.getStructTypeOrNull()) {
            const unsigned field = cast<ConstantInt>(index)->getZExtValue();
            const uint64_t offset = layout.getStructLayout(record)->getElementOffset(field);
            address = builder.CreatePtrAdd(address, builder.getInt64(offset), "",
                                           element.getNoWrapFlags());
        } else {
            address = builder.CreateGEP(bytesOf(step.getIndexedType(), layout), address, index, "",
                                        element.getNoWrapFlags());
        }
    }
    element.replaceAllUsesWith(address);
    element.eraseFromParent();
}

AttributeList lowerTypedAttributes(AttributeList attributes, const Module &module) {
    for (const unsigned index : attributes.indexes())
        for (const Attribute::AttrKind kind : {Attribute::ByVal, Attribute::StructRet})
            if (attributes.hasAttributeAtIndex(index, kind))
                attributes = attributes.replaceAttributeTypeAtIndex(
                    module.getContext(), index, kind,
                    bytesOf(attributes.getAttributeAtIndex(index, kind).getValueAsType(),
                            module.getDataLayout()));
    return attributes;
}

void lowerLayoutOf(Instruction &instruction) {
    const DataLayout &layout = instruction.getDataLayout();
    if (auto *element = dyn_cast<GetElementPtrInst>(&instruction)) {
        if (holdsCapability(element->getSourceElementType()))
            lowerElementAddress(*element);
    } else if (auto *local = dyn_cast<AllocaInst>(&instruction)) {
        local->setAllocatedType(bytesOf(local->getAllocatedType(), layout));
    } else if (auto *call = dyn_cast<CallBase>(&instruction)) {
        call->setAttributes(lowerTypedAttributes(call->getAttributes(), *call->getModule()));
    } else if (isa<LoadInst, StoreInst>(instruction)) {
        const Type *type = getLoadStoreType(&instruction);
        if (!type->isPointerTy() && holdsCapability(type))
            cannotLower(instruction, "an aggregate that holds pointers, used as one value");
    }
}

/// The kernel packs argv and envp 8 bytes apart. Converting them here, rather than in a wrapper,
/// keeps call stacks the same as plain clang's.
void widenArgumentsOfMain(Module &module) {
    Function *main = module.getFunction("main");
    if (!main || main->isDeclaration())
        return;
    IRBuilder<> builder(&*main->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    const FunctionCallee widen = module.getOrInsertFunction("__purecap_widen_vector",
                                                            builder.getPtrTy(), builder.getPtrTy());
    for (Argument &vector : main->args()) {
        if (!vector.getType()->isPointerTy())
            continue;
        CallInst *wide = builder.CreateCall(widen, &vector);
        vector.replaceUsesWithIf(wide, [wide](const Use &use) { return use.getUser() != wide; });
    }
}

} // namespace

void lowerToLayout(Module &module) {
    std::vector<StoredPointer> unused;
    for (GlobalVariable &global : make_early_inc_range(module.globals())) {
        if (global.getName().starts_with("llvm.") || !holdsCapability(global.getValueType()))
            continue;
        uint64_t size = module.getDataLayout().getTypeAllocSize(global.getValueType());
        // It may be the C library's, such as stdin, which has no upper half.
        if (global.isDeclaration() && global.getValueType()->isPointerTy()) {
            size = sizeof(uint64_t);
            global.setAlignment(Align(size));
        }
        flattenGlobal(global, size, /*oddFunctions=*/false, unused);
        unused.clear();
    }
    for (Function &function : module) {
        function.setAttributes(lowerTypedAttributes(function.getAttributes(), module));
        for (Instruction *instruction : instructionsOf(function))
            lowerLayoutOf(*instruction);
    }
    widenArgumentsOfMain(module);
}

} // namespace purecap
