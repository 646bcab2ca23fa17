// On hardware, a scan of the stack and the saved registers finds every live capability. Here the
// host's registers have no tags, so whatever lives across a point where a scan can happen is kept
// in the tagged stack, and loaded from there afterwards.

#include "lowering/checked/steps.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace purecap {
namespace {

using namespace llvm;

void pollAtLoopHeads(Function &function) {
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
    FindFunctionBackedges(function, backEdges);
    SetVector<const BasicBlock *> heads;
    for (const auto &[from, to] : backEdges)
        heads.insert(to);
    Module &module = *function.getParent();
    for (BasicBlock *block : SmallVector<BasicBlock *>(make_pointer_range(function))) {
        if (!heads.contains(block))
            continue;
        Instruction *first = block->getFirstNonPHI();
        IRBuilder<> builder(first);
        Value *wanted = builder.CreateCall(
            module.getOrInsertFunction((PrimitivePrefix + "attention").str(), builder.getInt1Ty()));
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(
            wanted, first, false, MDBuilder(module.getContext()).createUnlikelyBranchWeights()));
        builder.CreateCall(module.getOrInsertFunction("__checked_poll", builder.getVoidTy()));
    }
}

bool isSafepoint(const Instruction &instruction) {
    const auto *call = dyn_cast<CallInst>(&instruction);
    return call && !isa<IntrinsicInst>(call) && !call->isInlineAsm() &&
           !call->getCalledOperand()->getName().starts_with(PrimitivePrefix);
}

/// False for plain integers, and for capabilities that are derived afresh from a variable's
/// address.
bool needsTracking(const Value *value) {
    if (!value->getType()->isPointerTy() || isa<Constant, IntToPtrInst>(value))
        return false;
    if (const auto *step = dyn_cast<GetElementPtrInst>(value))
        return needsTracking(step->getPointerOperand());
    const auto *local = dyn_cast<AllocaInst>(value);
    return !local || !isInFrame(*local);
}

class Spiller {
public:
    explicit Spiller(Function &function) : function(function) {
        for (Argument &argument : function.args())
            track(&argument);
        for (Instruction &instruction : instructions(function))
            track(&instruction);
        spilled.resize(values.size());
        survivesJump.resize(values.size());
    }

    void run() {
        computeLiveness();
        for (BasicBlock &block : function)
            walkBackwards(block, [this](const Instruction &instruction, const BitVector &live) {
                if (isSafepoint(instruction))
                    spilled |= live;
                if (isSafepoint(instruction) && cast<CallInst>(instruction).canReturnTwice())
                    survivesJump |= live;
            });
        spillFeedingPhis();
        assignSlots();
        for (Instruction &instruction : instructions(function))
            if (auto *phi = dyn_cast<PHINode>(&instruction); phi && canLiveInSlot(*phi))
                phisInSlots.insert(phi);
        for (BasicBlock &block : function)
            rewrite(block);
        for (PHINode *phi : phisInSlots)
            phi->dropAllReferences();
        for (PHINode *phi : phisInSlots)
            phi->eraseFromParent();
    }

private:
    void track(Value *value) {
        if (needsTracking(value)) {
            numbers[value] = values.size();
            values.push_back(value);
        }
    }

    void mark(BitVector &set, const Value *value, bool state) const {
        if (const auto number = numbers.find(value); number != numbers.end())
            set[number->second] = state;
    }

    /// Calls `visit` with what is live after each instruction, its own result aside. Returns what
    /// is live before the block.
    BitVector walkBackwards(BasicBlock &block,
                            function_ref<void(const Instruction &, const BitVector &)> visit) {
        BitVector live(values.size());
        for (BasicBlock *successor : successors(&block)) {
            live |= liveIn[successor];
            for (const PHINode &phi : successor->phis())
                mark(live, phi.getIncomingValueForBlock(&block), true);
        }
        for (const Instruction &instruction : reverse(block)) {
            mark(live, &instruction, false);
            visit(instruction, live);
            if (!isa<PHINode>(instruction))
                for (const Value *operand : instruction.operand_values())
                    mark(live, operand, true);
        }
        return live;
    }

    void computeLiveness() {
        for (bool changed = true; changed;) {
            changed = false;
            for (BasicBlock *block : post_order(&function)) {
                BitVector live =
                    walkBackwards(*block, [](const Instruction &, const BitVector &) {});
                if (live != liveIn[block]) {
                    liveIn[block] = std::move(live);
                    changed = true;
                }
            }
        }
    }

    std::vector<BitVector> findConflicts() {
        std::vector<BitVector> conflicts(values.size());
        const auto define = [&](const Value *value, const BitVector &live) {
            if (const auto number = numbers.find(value);
                number != numbers.end() && spilled[number->second])
                conflicts[number->second] = live;
        };
        for (BasicBlock &block : function)
            walkBackwards(block, [&](const Instruction &instruction, const BitVector &live) {
                define(&instruction, live);
            });
        for (const Argument &argument : function.args())
            define(&argument, liveIn[&function.getEntryBlock()]);
        return conflicts;
    }

    /// A variable that passes through several joins then stays in its slot all the way.
    void spillFeedingPhis() {
        SmallVector<unsigned> pending(spilled.set_bits());
        while (!pending.empty()) {
            const auto *phi = dyn_cast<PHINode>(values[pending.pop_back_val()]);
            for (unsigned index = 0; phi && index < phi->getNumIncomingValues(); ++index) {
                const Value *incoming = phi->getIncomingValue(index);
                if (isa<PHINode>(incoming) && !spilled[numbers[incoming]]) {
                    spilled.set(numbers[incoming]);
                    pending.push_back(numbers[incoming]);
                }
            }
        }
    }

    /// Values that are never live together share a slot, which keeps frames near their real size.
    /// A phi shares with its inputs where it can, which saves the copy. A value that a longjmp may
    /// come back for keeps its slot to itself.
    void assignSlots() {
        std::vector<BitVector> conflicts = findConflicts(), members(values.size());
        for (const unsigned number : spilled.set_bits()) {
            members[number].resize(values.size());
            members[number].set(number);
        }
        IntEqClasses sharing(values.size());
        const auto share = [&](unsigned one, unsigned other) {
            const unsigned first = sharing.findLeader(one), second = sharing.findLeader(other);
            if (first == second || survivesJump[first] || survivesJump[second] ||
                conflicts[first].anyCommon(members[second]) ||
                conflicts[second].anyCommon(members[first]))
                return first == second;
            const unsigned leader = sharing.join(first, second);
            conflicts[leader] |= conflicts[leader == first ? second : first];
            members[leader] |= members[leader == first ? second : first];
            return true;
        };
        // Phis are joined to each other first, since they carry a variable round its loop.
        for (const bool wantsPhi : {true, false})
            for (const unsigned number : spilled.set_bits())
                if (const auto *phi = dyn_cast<PHINode>(values[number]))
                    for (const Value *incoming : phi->incoming_values())
                        if (const auto other = numbers.find(incoming);
                            other != numbers.end() && spilled[other->second] &&
                            isa<PHINode>(incoming) == wantsPhi)
                            share(number, other->second);

        SmallVector<unsigned> owners;
        for (const unsigned number : spilled.set_bits())
            if (none_of(owners, [&](unsigned owner) { return share(owner, number); }))
                owners.push_back(number);
        IRBuilder<> builder(&function.getEntryBlock().front());
        for (const unsigned owner : owners) {
            AllocaInst *slot = builder.CreateAlloca(builder.getPtrTy());
            for (const unsigned number : members[sharing.findLeader(owner)].set_bits())
                slots[values[number]] = slot;
        }
    }

    /// Whether each input is in the phi's slot already, or can be put there on the way to it alone.
    [[nodiscard]] bool canLiveInSlot(const PHINode &phi) const {
        const AllocaInst *slot = slots.lookup(&phi);
        return slot && all_of(phi.incoming_values(), [&](const Use &incoming) {
                   return slots.lookup(incoming) == slot ||
                          phi.getIncomingBlock(incoming)->getUniqueSuccessor();
               });
    }

    void rewrite(BasicBlock &block) {
        IRBuilder<> builder(block.getContext());
        MDNode *marker = MDNode::get(block.getContext(), {});
        DenseMap<Value *, Value *> inRegister;
        const auto store = [&](Value *value) {
            if (AllocaInst *slot = slots.lookup(value)) {
                builder.CreateStore(value, slot)->setMetadata(SpillMetadata, marker);
                inRegister[value] = value;
            }
        };
        const auto reload = [&](Use &use) {
            AllocaInst *slot = slots.lookup(use);
            if (!slot)
                return;
            Value *&current = inRegister[use];
            if (!current) {
                current = builder.CreateLoad(builder.getPtrTy(), slot);
                cast<LoadInst>(current)->setMetadata(SpillMetadata, marker);
            }
            use.set(current);
        };

        const auto start = std::find_if(block.begin(), block.end(), [](const Instruction &first) {
            const auto *local = dyn_cast<AllocaInst>(&first);
            return !isa<PHINode>(first) && !(local && isInFrame(*local));
        });
        const SmallVector<Instruction *> body(make_pointer_range(make_range(start, block.end())));
        builder.SetInsertPoint(body.front());
        if (block.isEntryBlock())
            for (Argument &argument : function.args())
                store(&argument);
        for (PHINode &phi : block.phis())
            if (!phisInSlots.contains(&phi))
                store(&phi);
        for (Instruction *instruction : body) {
            builder.SetInsertPoint(instruction);
            for (Use &operand : instruction->operands())
                reload(operand);
            if (instruction->isTerminator())
                break;
            if (isSafepoint(*instruction))
                inRegister.clear();
            builder.SetInsertPoint(instruction->getNextNode());
            store(instruction);
        }
        // Every input is read before any slot is written, as the phis all change at once.
        SmallVector<std::pair<Use *, AllocaInst *>> copies;
        for (BasicBlock *successor :
             SetVector<BasicBlock *>(succ_begin(&block), succ_end(&block))) {
            for (PHINode &phi : successor->phis()) {
                AllocaInst *slot = phisInSlots.contains(&phi) ? slots.lookup(&phi) : nullptr;
                for (Use &incoming : phi.incoming_values()) {
                    if (phi.getIncomingBlock(incoming) != &block ||
                        (slot && slots.lookup(incoming) == slot))
                        continue;
                    reload(incoming);
                    if (slot)
                        copies.emplace_back(&incoming, slot);
                }
            }
        }
        for (const auto &[incoming, slot] : copies)
            builder.CreateStore(*incoming, slot)->setMetadata(SpillMetadata, marker);
    }

    Function &function;
    std::vector<Value *> values;
    DenseMap<const Value *, unsigned> numbers;
    DenseMap<const BasicBlock *, BitVector> liveIn;
    SetVector<PHINode *> phisInSlots;
    BitVector spilled;
    BitVector survivesJump;
    DenseMap<const Value *, AllocaInst *> slots;
};

} // namespace

bool isInFrame(const AllocaInst &local) {
    return local.isStaticAlloca() && local.getAlign() <= GRANULE_BYTES &&
           local.getAllocationSize(local.getDataLayout()) < uint64_t{MORELLO_SMALL_LIMIT};
}

void insertSafepoints(Function &function) {
    pollAtLoopHeads(function);
    SplitAllCriticalEdges(function);
    Spiller(function).run();
}

} // namespace purecap
