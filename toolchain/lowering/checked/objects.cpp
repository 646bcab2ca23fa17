// A CHERI linker knows each global's size, and the run-time linker builds its capability. Here the
// defining file describes the global, and the start-up code stores the metadata in a companion
// variable, NAME.metadata, which other files refer to.

#include "lowering/checked/steps.h"

#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace purecap {
namespace {

using namespace llvm;

constexpr StringLiteral ReadOnlyAttribute = "purecap-read-only";

void emitTable(Module &module, StringRef section, ArrayRef<Constant *> rows) {
    if (rows.empty())
        return;
    Constant *table =
        ConstantArray::get(ArrayType::get(rows.front()->getType(), rows.size()), rows);
    auto *variable = new GlobalVariable(module, table->getType(), /*isConstant=*/false,
                                        GlobalValue::PrivateLinkage, table, section);
    variable->setSection(section);
    variable->setAlignment(Align(sizeof(uint64_t)));
    appendToUsed(module, variable);
}

void defineMetadata(GlobalValue &global, GlobalVariable &metadata) {
    metadata.setInitializer(Constant::getNullValue(metadata.getValueType()));
    metadata.setLinkage(global.getLinkage());
    metadata.setVisibility(global.getVisibility());
    metadata.setDSOLocal(global.isDSOLocal());
}

} // namespace

void rememberReadOnly(GlobalVariable &global) {
    if (global.isConstant() && !global.getName().starts_with("llvm.")) {
        global.addAttribute(ReadOnlyAttribute);
        global.setConstant(false);
    }
}

bool isReadOnly(const GlobalVariable &global) {
    return global.hasAttribute(ReadOnlyAttribute);
}

GlobalVariable *metadataVariableOf(GlobalValue &global) {
    if (global.hasExternalWeakLinkage())
        cannotLower(global, "a weak reference to a variable, which has no bounds");
    GlobalValue &named =
        global.isDeclaration() || isa<GlobalVariable>(global) ? global : *global.getAliaseeObject();
    return cast<GlobalVariable>(global.getParent()->getOrInsertGlobal(
        (named.getName() + ".metadata").str(), Type::getInt64Ty(global.getContext())));
}

void describeGlobals(Module &module) {
    IRBuilder<> builder(module.getContext());
    std::vector<std::pair<GlobalVariable *, std::vector<StoredPointer>>> defined;
    std::vector<Constant *> objects;
    for (GlobalVariable *original :
         SmallVector<GlobalVariable *>(make_pointer_range(module.globals()))) {
        if (original->getName().starts_with("llvm."))
            continue;
        Type *type = original->getValueType();
        uint64_t size =
            type->isSized() ? module.getDataLayout().getTypeAllocSize(type).getFixedValue() : 0;
        if (!original->isDeclaration())
            size = morello_representable_length(size);
        if (!original->hasName())
            original->setName("unnamed");
        std::vector<StoredPointer> pointers;
        GlobalVariable *global = flattenGlobal(*original, size, /*oddFunctions=*/true, pointers);
        if (global->isDeclaration())
            continue;
        global->setAlignment(
            std::max(global->getAlign().valueOrOne(), Align(morello_alignment(size))));
        if (global->isThreadLocal()) {
            if (!pointers.empty())
                cannotLower(*global, "a thread-local variable that starts out as a valid pointer");
            continue;
        }
        global->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
        global->setConstant(isReadOnly(*global) && pointers.empty());
        defined.emplace_back(global, std::move(pointers));
    }

    std::vector<Constant *> relocations;
    for (const auto &[global, pointers] : defined) {
        GlobalVariable *metadata = metadataVariableOf(*global);
        defineMetadata(*global, *metadata);
        objects.push_back(ConstantStruct::getAnon(
            {global, builder.getInt64(flatSizeOf(*global)),
             builder.getInt64(isReadOnly(*global) ? MORELLO_READ_ONLY : MORELLO_READ_WRITE),
             metadata}));
        for (const StoredPointer &pointer : pointers) {
            auto *data = dyn_cast<GlobalValue>(&*pointer.target);
            Constant *bounds = ConstantPointerNull::get(builder.getPtrTy());
            if (data && !data->getValueType()->isFunctionTy())
                bounds = metadataVariableOf(*data);
            Constant *slot = ConstantExpr::getGetElementPtr(builder.getInt8Ty(), global,
                                                            builder.getInt64(pointer.offset));
            relocations.push_back(ConstantStruct::getAnon({slot, &*pointer.target, bounds}));
        }
    }
    for (GlobalAlias &alias : module.aliases())
        if (!alias.getValueType()->isFunctionTy())
            GlobalAlias::create(alias.getLinkage(), alias.getName() + ".metadata",
                                metadataVariableOf(alias));
    emitTable(module, "purecap_objects", objects);
    emitTable(module, "purecap_relocations", relocations);
}

} // namespace purecap
