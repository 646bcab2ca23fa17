#include "lowering/checked/frame.h"

#include "llvm/ADT/PostOrderIterator.h"

namespace purecap {
namespace {

using namespace llvm;

std::array<Type *, 3> partTypes(LLVMContext &context) {
    return {Type::getInt64Ty(context), Type::getInt64Ty(context), Type::getInt32Ty(context)};
}

/// The type and the attributes that a function, or a call, has once its pointers are split.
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

class Splitter {
public:
    Splitter(Function &original, Function &function, LossSites *sites)
        : function(function), emit(*function.getParent(), sites) {
        Argument *next = function.arg_begin();
        for (Argument &argument : original.args()) {
            if (argument.getType()->isPointerTy()) {
                capabilities[&argument] = {next, next + 1, next + 2};
                next += 3;
            } else {
                argument.replaceAllUsesWith(next++);
            }
        }
    }

    void run() {
        std::vector<Instruction *> order;
        for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
            append_range(order, make_pointer_range(*block));
        emit.SetInsertPoint(order.front());
        Frame own(function, emit);
        frame = &own;
        for (Instruction *instruction : order) {
            emit.SetInsertPoint(instruction);
            if (split(*instruction))
                replaced.push_back(instruction);
        }
        frame = nullptr;
        for (PHINode *phi : phis)
            fillPhi(*phi);
        for (Instruction *instruction : replaced)
            instruction->dropAllReferences();
        for (Instruction *instruction : replaced)
            instruction->eraseFromParent();
    }

private:
    Capability capabilityOf(Value *pointer) {
        if (!isa<Constant>(pointer))
            return capabilities.at(pointer);
        if (isa<ConstantPointerNull, UndefValue>(pointer))
            return emit.untagged(emit.getInt64(0), TAG_CONSTANT);
        Value *address = emit.CreatePtrToInt(pointer, emit.getInt64Ty());
        if (isa<BlockAddress>(pointer))
            return emit.code(address, emit.getTrue());
        auto *global = dyn_cast<GlobalValue>(pointer);
        if (!global)
            return emit.untagged(address, TAG_CONSTANT);
        if (global->getValueType()->isFunctionTy()) {
            // On Morello the low bit of a function's address selects the C64 instruction set.
            Value *exists = emit.CreateIsNotNull(global);
            return emit.code(emit.CreateAdd(address, emit.CreateZExt(exists, emit.getInt64Ty())),
                             exists);
        }
        LoadInst *metadata = emit.CreateLoad(emit.getInt64Ty(), metadataVariableOf(*global));
        metadata->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(emit.getContext(), {}));
        return emit.tagged(address, metadata);
    }

    bool define(Instruction &pointer, const Capability &capability) {
        capabilities[&pointer] = capability;
        return true;
    }

    static bool replace(Instruction &instruction, Value *value) {
        instruction.replaceAllUsesWith(value);
        return true;
    }

    /// The memory, if the access is to a variable and cannot fail.
    std::optional<Location> locateStatically(Value *base, Value *offset, uint64_t size, bool writes,
                                             bool mustAlign) {
        const auto *constant = dyn_cast<ConstantInt>(offset);
        if (!constant)
            return std::nullopt;
        const uint64_t start = constant->getZExtValue();
        if (const auto *local = dyn_cast<AllocaInst>(base))
            return frame->locate(*local, start, size, mustAlign);
        auto *global = dyn_cast<GlobalVariable>(base);
        if (!global || (writes && isReadOnly(*global)) || start > flatSizeOf(*global) ||
            size > flatSizeOf(*global) - start)
            return std::nullopt;
        if (mustAlign && commonAlignment(global->getAlign().valueOrOne(), start) < GRANULE_BYTES)
            return std::nullopt;
        return emit.unchecked(emit.CreatePtrAdd(global, offset), mustAlign ? 1 : size);
    }

    /// The size of the global that this is the address of, if that allows the access. Otherwise 0.
    static uint64_t knownSize(Value *base, bool writes) {
        auto *global = dyn_cast<GlobalVariable>(base);
        return global && !(writes && isReadOnly(*global)) ? flatSizeOf(*global) : 0;
    }

    Location locate(Instruction &access, Value *pointer, Type *type, checked_access kind,
                    const Capability *stored = nullptr) {
        if (!type->isPointerTy() && holdsCapability(type))
            cannotLower(access, "an aggregate that holds pointers, used as one value");
        Value *offset = emit.getInt64(0);
        if (auto *step = dyn_cast<GetElementPtrInst>(pointer)) {
            pointer = step->getPointerOperand();
            offset = step->getOperand(1);
        }
        const uint64_t size = function.getDataLayout().getTypeStoreSize(type);
        if (auto known = locateStatically(pointer, offset, size, !isa<LoadInst>(access),
                                          type->isPointerTy())) {
            known->isSpill = access.hasMetadata(SpillMetadata);
            return *known;
        }
        return emit.check(capabilityOf(pointer), offset, size, kind, stored,
                          knownSize(pointer, !isa<LoadInst>(access)));
    }

    /// Checks a load, a store or an atomic update of plain data, and leaves it in place.
    bool redirect(Instruction &access, unsigned pointerIndex, Type *type) {
        const bool reads = isa<LoadInst>(access);
        const Location location = locate(access, access.getOperand(pointerIndex), type,
                                         reads ? ACCESS_LOAD : ACCESS_STORE);
        access.setOperand(pointerIndex, location.data);
        emit.markAsData(access);
        if (!reads)
            emit.clearTags(location, function.getDataLayout().getTypeStoreSize(type),
                           TAG_OVERWRITTEN);
        return false;
    }

    bool splitLoad(LoadInst &load) {
        if (!load.getType()->isPointerTy())
            return redirect(load, LoadInst::getPointerOperandIndex(), load.getType());
        const Location from =
            locate(load, load.getPointerOperand(), load.getType(), ACCESS_LOAD_CAPABILITY);
        return define(load, emit.loadCapability(from, load.isVolatile()));
    }

    bool splitStore(StoreInst &store) {
        Type *type = store.getValueOperand()->getType();
        if (!type->isPointerTy())
            return redirect(store, StoreInst::getPointerOperandIndex(), type);
        const Capability value = capabilityOf(store.getValueOperand());
        const Location to =
            locate(store, store.getPointerOperand(), type, ACCESS_STORE_CAPABILITY, &value);
        emit.storeCapability(value, to, store.isVolatile());
        return true;
    }

    bool splitOffset(GetElementPtrInst &step) {
        Capability moved = capabilityOf(step.getPointerOperand());
        Value *offset = step.getOperand(1);
        if (needsTag(step) && !locateStatically(step.getPointerOperand(), offset, 0, false, false))
            moved.tag =
                emit.tagAfterMove(moved, offset, knownSize(step.getPointerOperand(), false));
        moved.address = emit.CreateAdd(moved.address, offset);
        return define(step, moved);
    }

    bool splitPhi(PHINode &phi) {
        const auto part = [&](Type *type) {
            return emit.CreatePHI(type, phi.getNumIncomingValues());
        };
        phis.push_back(&phi);
        return define(phi,
                      {part(emit.getInt64Ty()), part(emit.getInt64Ty()), part(emit.getInt32Ty())});
    }

    void fillPhi(PHINode &phi) {
        DenseMap<BasicBlock *, Capability> byPredecessor; // A switch can be one several times.
        for (const auto [value, predecessor] : zip(phi.incoming_values(), phi.blocks())) {
            emit.SetInsertPoint(predecessor->getTerminator());
            if (!byPredecessor.contains(predecessor))
                byPredecessor[predecessor] = capabilityOf(value);
            for (const auto [part, incoming] :
                 zip(capabilities.at(&phi).parts(), byPredecessor[predecessor].parts()))
                cast<PHINode>(part)->addIncoming(incoming, predecessor);
        }
    }

    bool splitSelect(SelectInst &select) {
        const Capability yes = capabilityOf(select.getTrueValue());
        const Capability no = capabilityOf(select.getFalseValue());
        Value *condition = select.getCondition();
        return define(select, {emit.CreateSelect(condition, yes.address, no.address),
                               emit.CreateSelect(condition, yes.metadata, no.metadata),
                               emit.CreateSelect(condition, yes.tag, no.tag)});
    }

    bool splitReturn(ReturnInst &exit) {
        frame->leave();
        if (!exit.getReturnValue() || !exit.getReturnValue()->getType()->isPointerTy())
            return false;
        emit.CreateAggregateRet(capabilityOf(exit.getReturnValue()).parts().data(), 3);
        return true;
    }

    SmallVector<Value *> splitArguments(const CallInst &call, unsigned count) {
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

    Capability stackCapability() {
        return emit.tagged(
            frame->stackPointer(),
            emit.CreateLoad(emit.getInt64Ty(), emit.runtimeVariable("__checked_stack_metadata")));
    }

    Capability threadLocal(IntrinsicInst &call) {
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

    bool splitGranuleCopy(MemTransferInst &copy) {
        Value *start = emit.getInt64(0);
        const auto from = locateStatically(copy.getRawSource(), start, GRANULE_BYTES, false, true);
        const auto to = locateStatically(copy.getRawDest(), start, GRANULE_BYTES, true, true);
        if (from && to)
            emit.storeCapability(emit.loadCapability(*from, false), *to, false);
        return from && to;
    }

    /// No call is needed for a word or less, which has no tag to keep, or for a granule that goes
    /// from one variable to another.
    bool splitShortCopy(MemTransferInst &copy) {
        const auto *length = dyn_cast<ConstantInt>(copy.getLength());
        const uint64_t size = length ? length->getZExtValue() : 0;
        if (size == GRANULE_BYTES)
            return splitGranuleCopy(copy);
        if (!isPowerOf2_64(size) || size > sizeof(uint64_t))
            return false;
        const auto place = [&](Value *pointer, checked_access kind) {
            Value *start = emit.getInt64(0);
            const auto known = locateStatically(pointer, start, size, kind == ACCESS_STORE, false);
            return known ? *known
                         : emit.check(capabilityOf(pointer), start, size, kind, nullptr, 0);
        };
        const Location from = place(copy.getRawSource(), ACCESS_LOAD);
        LoadInst *word = emit.CreateAlignedLoad(emit.getIntNTy(8 * size), from.data, Align(1));
        const Location to = place(copy.getRawDest(), ACCESS_STORE);
        emit.markAsData(*word);
        emit.markAsData(*emit.CreateAlignedStore(word, to.data, Align(1)));
        emit.clearTags(to, size, TAG_COPIED_BADLY);
        return true;
    }

    bool splitIntrinsic(IntrinsicInst &call) {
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
            return define(
                call, emit.code(emit.CreatePtrToInt(emit.Insert(call.clone()), emit.getInt64Ty()),
                                emit.getTrue()));
        case Intrinsic::stacksave:
            return define(call, emit.untagged(frame->stackPointer(), TAG_CAST));
        case Intrinsic::stackrestore:
            frame->setStackPointer(capabilityOf(call.getArgOperand(0)).address);
            return true;
        default:
            if (holdsCapability(call.getFunctionType()))
                cannotLower(call, call.getCalledFunction()->getName());
            return false;
        }
    }

    /// If only the operand that was passed over has a tag, then this is where it is lost.
    Capability passOver(Capability result, const Capability &other) {
        Value *isLost = emit.CreateAnd(emit.CreateNot(emit.isTagged(result)), emit.isTagged(other));
        result.tag = emit.CreateSelect(isLost, emit.lostTag(TAG_PASSED_OVER), result.tag);
        return result;
    }

    bool splitPrimitive(CallInst &call, StringRef name) {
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

    bool splitCall(CallInst &call) {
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

        const auto [type, attributes] =
            splitSignature(call.getFunctionType(), call.getAttributes());
        Value *beforeJump = call.canReturnTwice() ? frame->stackPointer() : nullptr;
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
        if (beforeJump)
            frame->setStackPointer(beforeJump);
        if (!call.getType()->isPointerTy())
            return replace(call, result);
        return define(call, {emit.CreateExtractValue(result, 0), emit.CreateExtractValue(result, 1),
                             emit.CreateExtractValue(result, 2)});
    }

    /// Returns whether the instruction has been replaced.
    bool split(Instruction &instruction) {
        const auto addressOf = [&](unsigned index) {
            Value *pointer = instruction.getOperand(index);
            return isa<ConstantPointerNull>(pointer) ? emit.getInt64(0)
                                                     : capabilityOf(pointer).address;
        };
        if (auto *call = dyn_cast<CallInst>(&instruction))
            return splitCall(*call);
        if (auto *exit = dyn_cast<ReturnInst>(&instruction))
            return splitReturn(*exit);
        if (!holdsCapability(instruction.getType()) &&
            none_of(instruction.operand_values(),
                    [](Value *operand) { return holdsCapability(operand->getType()); }))
            return false;
        switch (instruction.getOpcode()) {
        case Instruction::Alloca:
            return define(instruction, frame->allocate(cast<AllocaInst>(instruction)));
        case Instruction::Load:
            return splitLoad(cast<LoadInst>(instruction));
        case Instruction::Store:
            return splitStore(cast<StoreInst>(instruction));
        case Instruction::AtomicCmpXchg:
        case Instruction::AtomicRMW:
            return redirect(instruction, 0, instruction.getOperand(1)->getType());
        case Instruction::GetElementPtr:
            return splitOffset(cast<GetElementPtrInst>(instruction));
        case Instruction::PHI:
            return splitPhi(cast<PHINode>(instruction));
        case Instruction::Select:
            return splitSelect(cast<SelectInst>(instruction));
        case Instruction::ICmp:
            return replace(instruction, emit.CreateICmp(cast<ICmpInst>(instruction).getPredicate(),
                                                        addressOf(0), addressOf(1)));
        case Instruction::PtrToInt:
            return replace(instruction,
                           emit.CreateZExtOrTrunc(addressOf(0), instruction.getType()));
        case Instruction::IntToPtr:
            return define(
                instruction,
                emit.untagged(emit.CreateZExtOrTrunc(instruction.getOperand(0), emit.getInt64Ty()),
                              isa<Constant>(instruction.getOperand(0)) ? TAG_CONSTANT : TAG_CAST));
        case Instruction::IndirectBr:
            instruction.setOperand(
                0, emit.CreateIntToPtr(emit.checkBranch(capabilityOf(instruction.getOperand(0))),
                                       emit.getPtrTy()));
            return false;
        default:
            cannotLower(instruction, Twine("'") + instruction.getOpcodeName() + "' on a pointer");
        }
    }

    Function &function;
    Emitter emit;
    Frame *frame = nullptr;
    DenseMap<const Value *, Capability> capabilities;
    std::vector<PHINode *> phis;
    std::vector<Instruction *> replaced;
};

} // namespace

void splitCapabilities(Module &module, const LoweringOptions &options) {
    LossSites sites;
    std::vector<std::pair<Function *, Function *>> moved;
    for (Function *original : SmallVector<Function *>(make_pointer_range(module))) {
        if (original->isIntrinsic())
            continue;
        const auto [type, attributes] =
            splitSignature(original->getFunctionType(), original->getAttributes());
        Function *function = moveToNewType(*original, type);
        function->setAttributes(attributes);
        moved.emplace_back(original, function);
    }
    for (const auto &[original, function] : moved) {
        if (!function->isDeclaration()) {
            Splitter(*original, *function, options.isRuntime ? nullptr : &sites).run();
            // Names such as memcpy now mean gates. Inlining would mix up the alias information of
            // frames that use the same memory in turn, and a tail call would leave a backtrace
            // short.
            function->addFnAttr("no-builtins");
            function->addFnAttr("disable-tail-calls", "true");
            function->removeFnAttr(Attribute::AlwaysInline);
            function->addFnAttr(Attribute::NoInline);
            function->setAlignment(std::max(function->getAlign().valueOrOne(), Align(2)));
        }
        original->eraseFromParent();
    }
    sites.emitTable(module);
}

} // namespace purecap
