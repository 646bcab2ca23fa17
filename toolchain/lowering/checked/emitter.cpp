#include "lowering/checked/emitter.h"

#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace purecap {

using namespace llvm;

namespace {

MDNode *aliasKind(LLVMContext &context, StringRef name) {
    MDBuilder builder(context);
    MDNode *type = builder.createTBAAScalarTypeNode(name, builder.createTBAARoot("purecap"));
    return builder.createTBAAStructTagNode(type, type, 0);
}

} // namespace

Emitter::Emitter(Module &module, LossSites &sites, const LoweringOptions &options)
    : IRBuilder<>(module.getContext()), module(module), options(options),
      sites(options.isRuntime ? nullptr : &sites),
      dataKinds{aliasKind(Context, "data"), aliasKind(Context, "spill")},
      tagKinds{aliasKind(Context, "tag"), aliasKind(Context, "spill's tag")},
      settingKind(aliasKind(Context, "setting")) {}

LoadInst *Emitter::loadSetting(StringRef name, Type *type) {
    LoadInst *setting = CreateLoad(type, runtimeVariable(name));
    setting->setMetadata(LLVMContext::MD_tbaa, settingKind);
    return setting;
}

BasicBlock *Emitter::rarely(Value *condition) {
    const DebugLoc location = getCurrentDebugLocation();
    SetInsertPoint(SplitBlockAndInsertIfThen(condition, &*GetInsertPoint(), /*Unreachable=*/false,
                                             MDBuilder(Context).createUnlikelyBranchWeights()));
    SetCurrentDebugLocation(location);
    return GetInsertBlock();
}

Value *Emitter::currentSite() {
    auto *variable = cast<GlobalVariable>(module.getOrInsertGlobal("__checked_site", getInt32Ty()));
    variable->setThreadLocalMode(GlobalValue::LocalExecTLSModel);
    variable->setDSOLocal(true);
    return CreateThreadLocalAddress(variable);
}

Value *Emitter::lostTag(checked_tag cause) {
    if (sites)
        return getInt32(sites->numberOf(getCurrentDebugLocation(), "") | cause);
    return CreateOr(CreateLoad(getInt32Ty(), currentSite()), cause);
}

Value *Emitter::isTagged(const Capability &capability) {
    return CreateICmpEQ(capability.tag, getInt32(TAG_VALID));
}

CallInst *Emitter::atSite(StringRef callee, function_ref<CallInst *()> makeCall) {
    if (sites) {
        CreateStore(getInt32(sites->numberOf(getCurrentDebugLocation(), callee)), currentSite());
        return makeCall();
    }
    // A callback or a signal handler may set a site of its own.
    Value *site = CreateLoad(getInt32Ty(), currentSite());
    CallInst *call = makeCall();
    CreateStore(site, currentSite());
    return call;
}

void Emitter::noteAddress(const Capability &stripped) {
    usuallyOr(CreateNot(isTagged(stripped)), getInt32(0), "__checked_note_address", [&] {
        return SmallVector<Value *>{stripped.address, stripped.metadata, lostTag(TAG_NEVER_SET)};
    });
}

Capability Emitter::untagged(Value *address, checked_tag cause) {
    return {address, getInt64(0), lostTag(cause)};
}

Capability Emitter::tagged(Value *address, Value *metadata) {
    return {address, metadata, getInt32(TAG_VALID)};
}

Capability Emitter::code(Value *address, Value *exists) {
    return {address, CreateSelect(exists, getInt64(MORELLO_CODE), getInt64(0)),
            CreateZExt(exists, getInt32Ty())};
}

Capability Emitter::smallObject(Value *address, uint64_t size, uint64_t permissions) {
    Value *top = CreateAnd(CreateAdd(address, getInt64(size)), MORELLO_TOP_MASK);
    Value *bounds =
        CreateOr(CreateShl(top, MORELLO_TOP_SHIFT), CreateAnd(address, MORELLO_BOTTOM_MASK));
    return tagged(address, CreateOr(bounds, permissions | MORELLO_SMALL));
}

/// An address below the base gives 0xc000 or more, which is beyond any small length.
Value *Emitter::offsetInSmallBounds(const Capability &capability) {
    return CreateAnd(CreateSub(capability.address, capability.metadata), MORELLO_BOTTOM_MASK);
}

Value *Emitter::usuallyOr(Value *isUsual, Value *usual, StringRef name,
                          function_ref<SmallVector<Value *>()> arguments) {
    Instruction *next = &*GetInsertPoint();
    const DebugLoc location = getCurrentDebugLocation();
    BasicBlock *before = GetInsertBlock();
    BasicBlock *rare = rarely(CreateNot(isUsual));
    CallInst *call = callRuntime(name, usual->getType(), arguments());
    // The rare path must not cost the usual one its registers, nor be merged with another line's.
    call->setCallingConv(CallingConv::PreserveMost);
    call->getCalledFunction()->setCallingConv(CallingConv::PreserveMost);
    call->addFnAttr(Attribute::NoMerge);
    call->setOnlyAccessesInaccessibleMemory();

    SetInsertPoint(next);
    SetCurrentDebugLocation(location);
    PHINode *result = CreatePHI(usual->getType(), 2);
    result->addIncoming(usual, before);
    result->addIncoming(call, rare);
    return result;
}

Value *Emitter::tagAfterMove(const Capability &from, Value *offset, uint64_t knownSize) {
    if (isTagged(from) == getFalse())
        return from.tag;
    // From within 32 KiB above a small base to within that again is always representable.
    Value *position = offsetInSmallBounds(from);
    Value *stays = CreateICmpULT(CreateOr(position, CreateAdd(position, offset)), getInt64(0x8000));
    Value *isSmall = CreateICmpEQ(CreateAnd(from.metadata, MORELLO_SMALL | MORELLO_TYPE_MASK),
                                  getInt64(MORELLO_SMALL));
    Value *keepsTag = knownSize ? CreateICmpULE(offset, getInt64(knownSize))
                                : CreateOr(CreateAnd(stays, isSmall), CreateNot(isTagged(from)));
    return usuallyOr(keepsTag, from.tag, "__checked_move", [&] {
        return SmallVector<Value *>{from.address, from.metadata, CreateAdd(from.address, offset),
                                    lostTag(TAG_MOVED)};
    });
}

/// All but the last comparison depend on the base alone, so LLVM shares them between accesses.
Value *Emitter::isUsualAccess(const Capability &base, Value *offset, uint64_t size, bool reads) {
    const uint64_t wanted = (reads ? MORELLO_READING : MORELLO_WRITING) | MORELLO_SMALL;
    Value *wrong = CreateXor(CreateAnd(base.metadata, wanted | MORELLO_TYPE_MASK), wanted);
    wrong = CreateOr(wrong, CreateLShr(base.address, MORELLO_FLAGS_SHIFT));
    if (options.isolates || options.isRuntime) {
        LoadInst *auditing = loadSetting("__checked_auditing", getInt64Ty());
        auditing->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(Context, {}));
        wrong = CreateOr(wrong, auditing);
    }
    Value *length = CreateAnd(
        CreateSub(CreateLShr(base.metadata, MORELLO_TOP_SHIFT), base.metadata), MORELLO_TOP_MASK);
    Value *position = offsetInSmallBounds(base);
    Value *room = CreateSub(length, position);
    Value *isUsual = CreateAnd(isTagged(base), CreateIsNull(wrong));
    const auto *constant = dyn_cast<ConstantInt>(offset);
    if (constant && constant->getValue().ult(MORELLO_SMALL_LIMIT))
        return CreateAnd(isUsual, CreateICmpSGE(room, getInt64(constant->getZExtValue() + size)));
    // No term may be negative.
    Value *start = CreateAdd(position, offset);
    Value *left = CreateSub(CreateSub(length, getInt64(size)), start);
    return CreateAnd(isUsual, CreateIsNotNeg(CreateOr({room, start, left})));
}

Location Emitter::check(const Capability &base, Value *offset, uint64_t size, checked_access access,
                        const Capability *stored, uint64_t knownSize) {
    const bool reads = access == ACCESS_LOAD || access == ACCESS_LOAD_CAPABILITY;
    const bool mustAlign = access == ACCESS_LOAD_CAPABILITY || stored;
    Value *address = CreateAdd(base.address, offset);
    Value *isUsual = knownSize >= size ? CreateICmpULE(offset, getInt64(knownSize - size))
                                       : isUsualAccess(base, offset, size, reads);
    if (mustAlign) {
        const auto *constant = dyn_cast<ConstantInt>(offset);
        const bool alignsWithBase = constant && constant->getZExtValue() % GRANULE_BYTES == 0;
        isUsual = CreateAnd(isUsual, CreateIsNull(CreateAnd(alignsWithBase ? base.address : address,
                                                            GRANULE_BYTES - 1)));
    }
    if (access == ACCESS_LOAD_CAPABILITY)
        isUsual =
            CreateAnd(isUsual, CreateIsNull(loadSetting("__checked_watches_loads", getInt32Ty())));

    Value *checked = usuallyOr(isUsual, address, "__checked_access", [&] {
        Value *kind = getInt32(access);
        if (stored) {
            Value *isGlobal = CreateIsNotNull(CreateAnd(stored->metadata, MORELLO_GLOBAL));
            Value *ifTagged = CreateSelect(isGlobal, getInt32(ACCESS_STORE_CAPABILITY),
                                           getInt32(ACCESS_STORE_LOCAL_CAPABILITY));
            kind = CreateSelect(isTagged(*stored), ifTagged, getInt32(ACCESS_STORE_UNTAGGED));
        } else if (access == ACCESS_LOAD_CAPABILITY) {
            kind = CreateOr(lostTag(TAG_NEVER_SET), kind);
        }
        return SmallVector<Value *>{base.address, base.metadata,  base.tag,
                                    address,      getInt64(size), kind};
    });
    if (access == ACCESS_LOAD_CAPABILITY) {
        // That call may copy the capability or sweep its page, so earlier stores to it must have
        // happened.
        cast<CallInst>(cast<PHINode>(checked)->getIncomingValue(1))
            ->setMemoryEffects(MemoryEffects::unknown());
    }
    return unchecked(CreateIntToPtr(checked, getPtrTy()), mustAlign ? 1 : size);
}

Location Emitter::unchecked(Value *data, uint64_t size) {
    Value *address = CreatePtrToInt(data, getInt64Ty());
    Value *lastTag = size > 1 ? tagOf(CreateAdd(address, getInt64(size - 1))) : nullptr;
    return {data, tagOf(address), lastTag, false, false};
}

Value *Emitter::checkBranch(const Capability &target) {
    Value *isUsual =
        CreateAnd(isTagged(target), CreateICmpEQ(target.metadata, getInt64(MORELLO_CODE)));
    return usuallyOr(isUsual, target.address, "__checked_access", [&] {
        return SmallVector<Value *>{target.address, target.metadata, target.tag,
                                    target.address, getInt64(1),     getInt32(ACCESS_BRANCH)};
    });
}

Capability Emitter::loadCapability(const Location &from, bool isVolatile) {
    const auto load = [&](Type *type, Value *pointer, MDNode *kind) {
        LoadInst *part = CreateLoad(type, pointer, isVolatile);
        part->setMetadata(LLVMContext::MD_tbaa, kind);
        return part;
    };
    Value *upperHalf = CreateConstGEP1_64(getInt64Ty(), from.data, 1);
    return {load(getInt64Ty(), from.data, dataKinds[from.isSpill]),
            load(getInt64Ty(), upperHalf, dataKinds[from.isSpill]),
            load(getInt32Ty(), from.tag, tagKinds[from.isSpill])};
}

void Emitter::storeCapability(const Capability &value, const Location &to, bool isVolatile) {
    const auto store = [&](Value *part, Value *pointer, MDNode *kind) {
        CreateStore(part, pointer, isVolatile)->setMetadata(LLVMContext::MD_tbaa, kind);
    };
    store(value.address, to.data, dataKinds[to.isSpill]);
    store(value.metadata, CreateConstGEP1_64(getInt64Ty(), to.data, 1), dataKinds[to.isSpill]);
    store(value.tag, to.tag, tagKinds[to.isSpill]);
    noteStore(value, to);
}

void Emitter::noteStore(const Capability &value, const Location &to) {
    if (to.isRoot || isTagged(value) == getFalse())
        return;
    Value *isIgnored = CreateICmpNE(value.tag, loadSetting("__checked_watched_tag", getInt32Ty()));
    usuallyOr(isIgnored, getInt32(0), "__checked_stored", [&] {
        return SmallVector<Value *>{
            CreatePtrToInt(to.data, getInt64Ty()), value.address, value.metadata,
            options.isolates || !sites ? lostTag(TAG_NEVER_SET) : getInt32(0)};
    });
}

void Emitter::clearTags(const Location &written, uint64_t size, checked_tag cause) {
    Value *lost = lostTag(cause);
    const auto clear = [&](Value *tag) {
        CreateStore(lost, tag)->setMetadata(LLVMContext::MD_tbaa, tagKinds[0]);
    };
    for (uint64_t granule = 0; granule * GRANULE_BYTES < size; ++granule)
        clear(CreateConstGEP1_64(getInt32Ty(), written.tag, granule));
    if (written.lastTag)
        clear(written.lastTag);
}

void Emitter::markAsData(Instruction &access) const {
    access.setMetadata(LLVMContext::MD_tbaa, dataKinds[0]);
}

Value *Emitter::tagOf(Value *address) {
    return CreateGEP(getInt32Ty(), CreateIntToPtr(getInt64(TAGS_START), getPtrTy()),
                     CreateLShr(address, GRANULE_SHIFT));
}

Constant *Emitter::runtimeVariable(StringRef name) {
    auto *variable = cast<GlobalVariable>(module.getOrInsertGlobal(name, getInt64Ty()));
    variable->setDSOLocal(true);
    return variable;
}

CallInst *Emitter::callRuntime(StringRef name, Type *result, ArrayRef<Value *> arguments) {
    SmallVector<Type *> types;
    for (const Value *argument : arguments)
        types.push_back(argument->getType());
    CallInst *call = CreateCall(
        module.getOrInsertFunction(name, FunctionType::get(result, types, false)), arguments);
    call->setDoesNotThrow();
    return call;
}

} // namespace purecap
