#include "lowering/core.h"

#include "errors.h"
#include "lowering/counting/steps.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Process.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace purecap {
namespace {

using namespace llvm;

[[noreturn]] void failLowering(const Twine &message) {
    reportError(message);
    sys::Process::Exit(1, /*NoCleanup=*/true);
}

void refuseUnlowerable(Function &function) {
    for (const Instruction &instruction : instructions(function)) {
        if (instruction.getType()->isIntegerTy(128) && instruction.getName().starts_with("bf."))
            cannotLower(instruction, "adjacent bit-fields that share 16 bytes of storage");
        const auto *call = dyn_cast<CallBase>(&instruction);
        if (call && call->isInlineAsm() &&
            (holdsCapability(call->getType()) ||
             any_of(call->args(), [](const Use &use) { return holdsCapability(use->getType()); })))
            cannotLower(instruction, "inline assembly on a pointer or on memory");
    }
}

} // namespace

void cannotLower(const Instruction &instruction, const Twine &what) {
    std::string place = instruction.getModule()->getSourceFileName();
    if (const DILocation *location = instruction.getDebugLoc())
        place = (location->getFilename() + ":" + Twine(location->getLine())).str();
    failLowering(place + ": in '" + instruction.getFunction()->getName() + "': cannot lower " +
                 what);
}

void cannotLower(const GlobalValue &global, const Twine &what) {
    failLowering(global.getParent()->getSourceFileName() + ": in '" + global.getName() +
                 "': cannot lower " + what);
}

bool holdsCapability(const Type *type) {
    return type->isPointerTy() || type->isIntegerTy(128) ||
           any_of(type->subtypes(), holdsCapability);
}

std::vector<Instruction *> instructionsOf(Function &function) {
    std::vector<Instruction *> all;
    append_range(all, make_pointer_range(instructions(function)));
    return all;
}

void expandConstantExpressions(Function &function) {
    std::vector<Instruction *> pending = instructionsOf(function);
    while (!pending.empty()) {
        Instruction *user = pending.back();
        pending.pop_back();
        auto *phi = dyn_cast<PHINode>(user);
        for (Use &operand : user->operands()) {
            auto *expression = dyn_cast<ConstantExpr>(operand.get());
            if (!expression)
                continue;
            Instruction *expanded = expression->getAsInstruction();
            pending.push_back(expanded);
            if (phi) {
                BasicBlock *predecessor = phi->getIncomingBlock(operand);
                expanded->insertBefore(predecessor->getTerminator());
                phi->setIncomingValueForBlock(predecessor, expanded);
            } else {
                expanded->insertBefore(user);
                expanded->setDebugLoc(user->getDebugLoc());
                operand.set(expanded);
            }
        }
    }
}

Function *moveToNewType(Function &function, FunctionType *type) {
    Function *moved = Function::Create(type, function.getLinkage(), function.getAddressSpace());
    function.getParent()->getFunctionList().insert(function.getIterator(), moved);
    moved->setIsNewDbgInfoFormat(function.IsNewDbgInfoFormat);
    moved->copyAttributesFrom(&function);
    moved->setComdat(function.getComdat());
    moved->copyMetadata(&function, 0);
    moved->takeName(&function);
    moved->splice(moved->begin(), &function);
    function.replaceAllUsesWith(moved);
    return moved;
}

void lowerModule(Module &module, const LoweringOptions &options) {
    for (Function &function : module) {
        if (function.isDeclaration())
            continue;
        EliminateUnreachableBlocks(function);
        refuseUnlowerable(function);
        expandConstantExpressions(function);
        if (options.backEnd == BackEnd::Checked && !options.isRuntime)
            noteEscapingAddresses(function);
    }
    lowerIntcaps(module, options.backEnd);
    if (options.backEnd == BackEnd::Counting)
        for (Function &function : module)
            insertMarkers(function);
    lowerVariadics(module, options.backEnd);
    if (options.backEnd == BackEnd::Checked)
        lowerToChecked(module, options);
    else
        lowerToLayout(module);
}

void verifyLowered(const Module &module) {
    if (verifyModule(module, &errs()))
        failLowering(module.getSourceFileName() + ": the lowering made invalid IR (a bug)");
}

} // namespace purecap
