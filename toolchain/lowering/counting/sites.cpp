// Finds, in optimised IR, the operations for which Morello's compiler emits more instructions than
// it does for the same source with 8-byte pointers.

#include "lowering/counting/steps.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/PatternMatch.h"

namespace purecap {
namespace {

using namespace llvm;

/// The functions of <purecap/operations.h>. Each stands for one instruction.
constexpr StringLiteral CountedPrefix = "__cheri_counted_";
/// Longer copies are left to the C library, whose own work is not counted.
constexpr uint64_t MostBytesCopiedInline = 8 * CapabilityBytes;

StringRef kindOfCall(StringRef callee) {
    if (callee.consume_front(CountedPrefix))
        return StringSwitch<StringRef>(callee)
            .StartsWith("set_bounds", "bounds")
            .Cases("keep_permissions", "clear_tag", "unseal", "build", "permissions")
            .StartsWith("seal", "permissions")
            .Default("inspection");
    return StringSwitch<StringRef>(callee)
        .Case(PassVariadics, "variadics")
        .Cases("malloc", "calloc", "realloc", "reallocarray", "malloc")
        .Cases("aligned_alloc", "memalign", "posix_memalign", "strdup", "strndup", "malloc")
        .StartsWith("llvm.threadlocal.address", "thread_local")
        .Default("");
}

StringRef kindOfSetAddress(CallInst &set) {
    using namespace PatternMatch;
    if (!all_of(set.users(), [](const User *user) { return isa<ICmpInst>(user); }))
        return "set_address";
    return match(set.getArgOperand(1), m_And(m_Value(), m_Power2())) ? "tested_bit"
                                                                     : "tested_address";
}

/// Whether a capability's `add` can scale an index by this much in as few instructions as an
/// integer's. It shifts by at most 4, and has no multiplying form.
bool scalesFreely(uint64_t stride) {
    const unsigned shift = countr_zero(stride);
    const uint64_t odd = stride >> shift;
    return shift <= Log2_64(CapabilityBytes) && (odd == 1 || isPowerOf2_64(odd - 1));
}

/// LLVM's usual thresholds: enough cases, dense enough, and too many targets for tests of bits.
bool hasJumpTable(const SwitchInst &choice) {
    constexpr unsigned LeastCases = 4;
    constexpr uint64_t MostEntriesPerCase = 10;
    if (choice.getNumCases() < LeastCases)
        return false;
    SmallPtrSet<const BasicBlock *, 8> targets;
    SmallVector<int64_t> values;
    for (const auto &option : choice.cases()) {
        targets.insert(option.getCaseSuccessor());
        values.push_back(option.getCaseValue()->getSExtValue());
    }
    const uint64_t range = static_cast<uint64_t>(*max_element(values)) - *min_element(values);
    return range < MostEntriesPerCase * values.size() && targets.size() >= LeastCases;
}

bool isRealCall(const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && !isa<IntrinsicInst>(call) &&
           !call->getCalledOperand()->getName().starts_with(CountedPrefix);
}

class SiteFinder {
public:
    SiteFinder(Function &function, FunctionAnalysisManager &analyses)
        : function(function), loops(analyses.getResult<LoopAnalysis>(function)),
          dominators(analyses.getResult<DominatorTreeAnalysis>(function)),
          evolution(analyses.getResult<ScalarEvolutionAnalysis>(function)) {
        for (const Instruction &instruction : instructions(function))
            if (isRealCall(instruction))
                for (Loop *loop = loops.getLoopFor(instruction.getParent()); loop;
                     loop = loop->getParentLoop())
                    loopsWithCalls.insert(loop);
    }

    std::vector<Site> run() {
        for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
            for (Instruction &instruction : *block) {
                for (const Use &operand : instruction.operands())
                    if (isa<Constant>(operand) && operand->getType()->isPointerTy())
                        noteConstant(operand);
                noteOperation(instruction);
            }
        }
        return std::move(sites);
    }

private:
    void add(StringRef kind, Instruction &instruction, uint64_t times = 1) {
        if (!kind.empty() && times > 0)
            sites.push_back({kind, &instruction, &instruction, times});
    }

    /// A value that is made in a register serves the rest of its block.
    void addOnce(StringRef kind, const Value *value, Instruction *place, const Instruction *cause) {
        if (inRegisters.insert({place->getParent(), value, kind}).second)
            sites.push_back({kind, place, cause});
    }

    /// A constant is made ahead of a loop that has no call, and so has registers to spare.
    Instruction *hoistedPlaceOf(const Use &use) const {
        Instruction *place = placeOf(use);
        for (const Loop *loop = loops.getLoopFor(place->getParent());
             loop && !loopsWithCalls.contains(loop) && loop->getLoopPredecessor();
             loop = loop->getParentLoop())
            place = loop->getLoopPredecessor()->getTerminator();
        return place;
    }

    void addConstant(StringRef kind, const Value *constant, const Use &use) {
        addOnce(kind, constant, hoistedPlaceOf(use), placeOf(use));
    }

    /// A load from the table is dearer than a constant, so it is kept for the rest of its loop.
    void addTableLoad(StringRef kind, const GlobalValue *global, const Use &use) {
        const BasicBlock *block = hoistedPlaceOf(use)->getParent();
        for (const DomTreeNode *node = dominators.getNode(block); node; node = node->getIDom())
            if (loops.getLoopFor(node->getBlock()) == loops.getLoopFor(block) &&
                inRegisters.contains({node->getBlock(), global, kind}))
                return;
        addConstant(kind, global, use);
    }

    void noteConstant(const Use &use) {
        const User *user = use.getUser();
        if (const auto *call = dyn_cast<CallBase>(user); call && call->isCallee(&use))
            return;
        APInt offset(64, 0);
        const Value *base = use->stripAndAccumulateConstantOffsets(function.getDataLayout(), offset,
                                                                   /*AllowNonInbounds=*/true);
        const auto *global = dyn_cast<GlobalValue>(base);
        if (!global) {
            if (isa<ConstantExpr>(use))
                addConstant(isa<ICmpInst>(user) ? "compared_constant" : "constant", use, use);
        } else if (isa<Function>(global) && global->isDSOLocal()) {
            addConstant("function_pointer", global, use);
        } else if (!global->isThreadLocal()) {
            addTableLoad("capability_load", global, use);
            // The load from the table takes the place of an `add`, unless there was none to make.
            if (!offset.isZero() || getLoadStorePointerOperand(user) == use.get())
                addTableLoad("global", global, use);
        }
    }

    void noteIndexing(GetElementPtrInst &element) {
        if (isa<SCEVAddRecExpr>(evolution.getSCEV(&element)))
            return; // The loop will step a pointer instead.
        for (auto step = gep_type_begin(element); step != gep_type_end(element); ++step) {
            using namespace PatternMatch;
            Value *index = step.getOperand();
            if (isa<Constant>(index))
                continue;
            const uint64_t stride = step.getSequentialElementStride(function.getDataLayout());
            const bool isSubtracted = match(index, m_Neg(m_Value()));
            if (stride > 0 && (isSubtracted || !scalesFreely(stride)))
                addOnce("address_arithmetic", index, &element, &element);
        }
    }

    void noteCopy(MemTransferInst &copy) {
        const auto *length = dyn_cast<ConstantInt>(copy.getLength());
        if (!length || length->getZExtValue() > MostBytesCopiedInline ||
            std::min(copy.getSourceAlign().valueOrOne(), copy.getDestAlign().valueOrOne()) <
                CapabilityBytes)
            return;
        add("capability_load", copy, length->getZExtValue() / CapabilityBytes);
        add("capability_store", copy, length->getZExtValue() / CapabilityBytes);
    }

    void noteOperation(Instruction &instruction) {
        if (auto *object = dyn_cast<AllocaInst>(&instruction))
            findStackBounds(*object, sites);
        else if (auto *element = dyn_cast<GetElementPtrInst>(&instruction))
            noteIndexing(*element);
        else if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
            noteCopy(*copy);
        else if (auto *choice = dyn_cast<SwitchInst>(&instruction))
            add(hasJumpTable(*choice) ? "jump_table" : "", instruction);
        else if (CallInst *set = asCallOf(&instruction, SetAddress))
            add(kindOfSetAddress(*set), instruction);
        else if (const auto *call = dyn_cast<CallBase>(&instruction))
            add(call->isIndirectCall() ? "" : kindOfCall(call->getCalledOperand()->getName()),
                instruction);
        else if (isa<IntToPtrInst>(instruction))
            add("cast", instruction);
        else if (isa<LoadInst, StoreInst>(instruction) &&
                 getLoadStoreType(&instruction)->isPointerTy())
            add(isa<LoadInst>(instruction) ? "capability_load" : "capability_store", instruction);
    }

    Function &function;
    LoopInfo &loops;
    DominatorTree &dominators;
    ScalarEvolution &evolution;
    SmallPtrSet<const Loop *, 8> loopsWithCalls;
    DenseSet<std::tuple<const BasicBlock *, const Value *, StringRef>> inRegisters;
    std::vector<Site> sites;
};

} // namespace

Instruction *placeOf(const Use &use) {
    const auto *phi = dyn_cast<PHINode>(use.getUser());
    return phi ? phi->getIncomingBlock(use)->getTerminator() : cast<Instruction>(use.getUser());
}

std::vector<Site> findSites(Function &function, FunctionAnalysisManager &analyses) {
    return SiteFinder(function, analyses).run();
}

} // namespace purecap
