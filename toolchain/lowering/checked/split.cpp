// Walks each function, and splits the instructions that only pass pointers on.

#include "lowering/checked/splitter.h"

#include "llvm/ADT/PostOrderIterator.h"

namespace purecap {

using namespace llvm;

Splitter::Splitter(Function &original, Function &function, Emitter &emit)
    : function(function), emit(emit) {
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

void Splitter::run() {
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

Capability Splitter::capabilityOf(Value *pointer) {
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

bool Splitter::define(Instruction &pointer, const Capability &capability) {
    capabilities[&pointer] = capability;
    return true;
}

bool Splitter::replace(Instruction &instruction, Value *value) {
    instruction.replaceAllUsesWith(value);
    return true;
}

bool Splitter::splitPhi(PHINode &phi) {
    const auto part = [&](Type *type) { return emit.CreatePHI(type, phi.getNumIncomingValues()); };
    phis.push_back(&phi);
    return define(phi, {part(emit.getInt64Ty()), part(emit.getInt64Ty()), part(emit.getInt32Ty())});
}

void Splitter::fillPhi(PHINode &phi) {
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

bool Splitter::splitSelect(SelectInst &select) {
    const Capability yes = capabilityOf(select.getTrueValue());
    const Capability no = capabilityOf(select.getFalseValue());
    Value *condition = select.getCondition();
    return define(select, {emit.CreateSelect(condition, yes.address, no.address),
                           emit.CreateSelect(condition, yes.metadata, no.metadata),
                           emit.CreateSelect(condition, yes.tag, no.tag)});
}

bool Splitter::split(Instruction &instruction) {
    const auto addressOf = [&](unsigned index) {
        Value *pointer = instruction.getOperand(index);
        return isa<ConstantPointerNull>(pointer) ? emit.getInt64(0) : capabilityOf(pointer).address;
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
        return replace(instruction, emit.CreateZExtOrTrunc(addressOf(0), instruction.getType()));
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

void splitCapabilities(Module &module, const LoweringOptions &options) {
    LossSites sites;
    std::vector<std::pair<Function *, Function *>> moved;
    DenseSet<const Function *> reachable;
    for (Function *original : SmallVector<Function *>(make_pointer_range(module))) {
        if (original->isIntrinsic())
            continue;
        if (!original->hasLocalLinkage() || original->hasAddressTaken())
            reachable.insert(original);
        const auto [type, attributes] =
            splitSignature(original->getFunctionType(), original->getAttributes());
        Function *function = moveToNewType(*original, type);
        function->setAttributes(attributes);
        moved.emplace_back(original, function);
    }
    for (const auto &[original, function] : moved) {
        if (!function->isDeclaration()) {
            Emitter emit(module, sites, options);
            Splitter(*original, *function, emit).run();
            if (options.isolates)
                addCrossing(emit, *function, *original->getFunctionType(),
                            reachable.contains(original));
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
