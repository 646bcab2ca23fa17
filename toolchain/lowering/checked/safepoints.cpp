// On hardware, a scan of the stack and the saved registers finds every live capability. Here the
// host's registers have no tags, so whatever lives across a point where a scan can happen is kept
// in the tagged stack, and loaded from there afterwards.

#include "lowering/checked/steps.h"

#include "llvm/ADT/BitVector.h"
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
        assignSlots();
        for (BasicBlock &block : function)
            rewrite(block);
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

    /// Values that are never live together share a slot, which keeps frames near their real size.
    /// One that a longjmp may come back for keeps its slot to itself.
    void assignSlots() {
        const std::vector<BitVector> conflicts = findConflicts();
        std::vector<std::pair<AllocaInst *, std::vector<unsigned>>> shared;
        IRBuilder<> builder(&function.getEntryBlock().front());
        for (const unsigned number : spilled.set_bits()) {
            const auto clashes = [&](unsigned other) {
                return conflicts[number][other] || conflicts[other][number];
            };
            const auto free =
                find_if(shared, [&](auto &slot) { return none_of(slot.second, clashes); });
            if (!survivesJump[number] && free != shared.end()) {
                free->second.push_back(number);
                slots[values[number]] = free->first;
                continue;
            }
            AllocaInst *slot = slots[values[number]] = builder.CreateAlloca(builder.getPtrTy());
            if (!survivesJump[number])
                shared.push_back({slot, {number}});
        }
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
        for (BasicBlock *successor : successors(&block))
            for (PHINode &phi : successor->phis())
                for (Use &incoming : phi.incoming_values())
                    if (phi.getIncomingBlock(incoming) == &block)
                        reload(incoming);
    }

    Function &function;
    std::vector<Value *> values;
    DenseMap<const Value *, unsigned> numbers;
    DenseMap<const BasicBlock *, BitVector> liveIn;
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
    Spiller(function).run();
}

} // namespace purecap
