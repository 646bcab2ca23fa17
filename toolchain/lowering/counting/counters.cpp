// The run time keeps a tree of counters. Under a function are the labels that its computed gotos
// reach, and under either are its callees and its sites. Each node is described by a line of JSON.

#include "lowering/counting/steps.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/JSON.h"

namespace purecap {
namespace {

using namespace llvm;

json::Value textOf(StringRef bytes) {
    return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

/// The optimiser drops the line of an instruction that it moves or merges. A neighbour has one.
const DILocation *lineNear(const Instruction &instruction) {
    const auto hasLine = [](const Instruction &each) {
        return each.getDebugLoc() && each.getDebugLoc().getLine() > 0;
    };
    for (const Instruction *each = &instruction; each; each = each->getNextNode())
        if (hasLine(*each))
            return each->getDebugLoc();
    for (const BasicBlock *block = instruction.getParent(); block; block = block->getPrevNode())
        for (const Instruction &each : reverse(*block))
            if (hasLine(each))
                return each.getDebugLoc();
    return nullptr;
}

/// A build may compile in several folders, so a name means little without its folder.
std::string pathOf(const DILocation &line) {
    if (!line.getDirectory().starts_with("/") || line.getFilename().starts_with("/"))
        return line.getFilename().str();
    return (line.getDirectory() + "/" + line.getFilename()).str();
}

json::Value describeSite(const Site &site) {
    const DILocation *line = lineNear(*site.cause);
    return json::Array{site.kind, site.times, textOf(line ? pathOf(*line) : ""),
                       line ? line->getLine() : 0};
}

/// The indexes at which a table holds the label's address. In an interpreter they are its opcodes.
json::Array entriesFor(BasicBlock &label) {
    json::Array entries;
    const BlockAddress *address = BlockAddress::lookup(&label);
    for (const User *user : address->users()) {
        const auto *table = dyn_cast<ConstantStruct>(user);
        if (!table)
            continue;
        const StructLayout *layout = label.getDataLayout().getStructLayout(table->getType());
        for (const Use &entry : table->operands())
            if (entry == address)
                entries.push_back(layout->getElementOffset(entry.getOperandNo()).getFixedValue() /
                                  CapabilityBytes);
        break;
    }
    return entries;
}

/// The first instruction from here on that may leave the block. Those up to it run equally often.
Instruction *nextExit(Instruction *instruction) {
    while (!instruction->isTerminator() &&
           (!isa<CallBase>(instruction) || isa<IntrinsicInst>(instruction)))
        instruction = instruction->getNextNode();
    return instruction;
}

class CounterInsertion {
public:
    explicit CounterInsertion(Function &function)
        : function(function), module(*function.getParent()), builder(function.getContext()) {}

    void run(ArrayRef<Site> sites) {
        MapVector<Instruction *, json::Array> sitesByExit;
        for (const Site &site : sites)
            sitesByExit[nextExit(site.before)].push_back(describeSite(site));
        const std::vector<Instruction *> original = instructionsOf(function);

        builder.SetInsertPoint(function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Value *caller = current();
        Value *own = count(caller, json::Object{{"function", textOf(function.getName())}});
        makeCurrent(own);
        for (BasicBlock &block : function) {
            if (!block.hasAddressTaken())
                continue;
            builder.SetInsertPoint(block.getFirstInsertionPt());
            makeCurrent(count(own, json::Object{{"label", textOf(block.getName())},
                                                {"entries", entriesFor(block)}}));
        }
        for (auto &[exit, described] : sitesByExit) {
            builder.SetInsertPoint(exit);
            count(current(), json::Object{{"sites", std::move(described)}});
        }
        for (Instruction *instruction : original)
            followControl(*instruction, caller, own);
    }

private:
    void followControl(Instruction &instruction, Value *caller, Value *own) {
        const auto *call = dyn_cast<CallInst>(&instruction);
        if (call && call->canReturnTwice()) {
            builder.SetInsertPoint(instruction.getNextNode());
            makeCurrent(own);
        } else if (isa<ReturnInst>(instruction)) {
            CallInst *tail = instruction.getParent()->getTerminatingMustTailCall();
            builder.SetInsertPoint(tail ? tail : &instruction);
            makeCurrent(caller);
        }
    }

    Value *currentVariable() {
        auto *variable = cast<GlobalVariable>(
            module.getOrInsertGlobal("__purecap_current_counter", builder.getPtrTy()));
        variable->setThreadLocalMode(GlobalValue::LocalExecTLSModel);
        return builder.CreateThreadLocalAddress(variable);
    }

    Value *current() { return builder.CreateLoad(builder.getPtrTy(), currentVariable()); }
    void makeCurrent(Value *counter) { builder.CreateStore(counter, currentVariable()); }

    Value *count(Value *parent, json::Object description) {
        std::string text;
        raw_string_ostream(text) << json::Value(std::move(description));
        Type *pointer = builder.getPtrTy();
        const FunctionCallee add =
            module.getOrInsertFunction("__purecap_count", pointer, pointer, pointer);
        return builder.CreateCall(add, {parent, builder.CreateGlobalString(text)});
    }

    Function &function;
    Module &module;
    IRBuilder<> builder;
};

} // namespace

void insertCounters(Function &function, ArrayRef<Site> sites) {
    CounterInsertion(function).run(sites);
}

} // namespace purecap
