#include "lowering/checked/steps.h"

#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/IPO/Inliner.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"
#include "llvm/Transforms/Utils/Mem2Reg.h"

namespace purecap {
namespace {

using namespace llvm;

/// Keeps only what the calling convention needs, and the function's own choices of code generation.
AttributeList withoutAssumptions(LLVMContext &context, AttributeList attributes, unsigned count) {
    const auto extensionOnly = [&context](AttributeSet set) {
        AttrBuilder kept(context);
        for (const Attribute::AttrKind kind : {Attribute::SExt, Attribute::ZExt})
            if (set.hasAttribute(kind))
                kept.addAttribute(kind);
        return AttributeSet::get(context, kept);
    };
    SmallVector<AttributeSet> parameters;
    for (unsigned index = 0; index < count; ++index)
        parameters.push_back(extensionOnly(attributes.getParamAttrs(index)));
    AttributeSet own = attributes.getFnAttrs();
    for (const Attribute::AttrKind kind :
         {Attribute::Memory, Attribute::AllocSize, Attribute::WillReturn, Attribute::NoCallback,
          Attribute::MustProgress, Attribute::Speculatable})
        own = own.removeAttribute(context, kind);
    return AttributeList::get(context, own, extensionOnly(attributes.getRetAttrs()), parameters);
}

/// A structure passed by value arrives as a pointer to the caller's, and the callee copies it.
void copyArgumentsPassedByValue(Function &function) {
    for (Argument &argument : function.args()) {
        if (!argument.hasByValAttr())
            continue;
        IRBuilder<> builder(&function.getEntryBlock().front());
        AllocaInst *copy = builder.CreateAlloca(argument.getParamByValType());
        copy->setAlignment(std::max(copy->getAlign(), argument.getParamAlign().valueOrOne()));
        argument.replaceAllUsesWith(copy);
        builder.SetInsertPointPastAllocas(&function);
        builder.CreateMemCpy(copy, {}, &argument, {},
                             function.getDataLayout().getTypeAllocSize(copy->getAllocatedType()));
    }
}

void simplifyIntrinsic(IntrinsicInst &call) {
    IRBuilder<> builder(&call);
    switch (call.getIntrinsicID()) {
    case Intrinsic::ptrmask: {
        Value *address = builder.CreatePtrToInt(call.getArgOperand(0), builder.getInt64Ty());
        Value *masked = builder.CreateAnd(address, call.getArgOperand(1));
        call.replaceAllUsesWith(builder.Insert(GetElementPtrInst::Create(
            builder.getInt8Ty(), call.getArgOperand(0), builder.CreateSub(masked, address))));
        break;
    }
    case Intrinsic::objectsize: {
        const bool wantsMinimum = cast<ConstantInt>(call.getArgOperand(1))->isOne();
        call.replaceAllUsesWith(ConstantInt::getSigned(call.getType(), wantsMinimum ? 0 : -1));
        break;
    }
    case Intrinsic::is_constant:
        call.replaceAllUsesWith(builder.getInt1(isa<ConstantInt>(call.getArgOperand(0))));
        break;
    case Intrinsic::assume:
    case Intrinsic::lifetime_end:
    case Intrinsic::lifetime_start:
    case Intrinsic::prefetch:
        break;
    default:
        return;
    }
    call.eraseFromParent();
}

/// Only one thread at a time runs checked code, so plain accesses to capabilities are atomic.
void simplifyAtomic(Instruction &instruction) {
    if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
        if (exchange->getCompareOperand()->getType()->isPointerTy())
            lowerAtomicCmpXchgInst(exchange);
    } else if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) {
        if (update->getType()->isPointerTy())
            lowerAtomicRMWInst(update);
    }
}

void removeAssumptions(Function &function) {
    LLVMContext &context = function.getContext();
    if (!function.isDeclaration())
        copyArgumentsPassedByValue(function);
    function.setAttributes(
        withoutAssumptions(context, function.getAttributes(), function.arg_size()));
    for (Instruction *instruction : instructionsOf(function)) {
        instruction->dropUnknownNonDebugMetadata({LLVMContext::MD_prof});
        if (auto *intrinsic = dyn_cast<IntrinsicInst>(instruction)) {
            if (intrinsic->getIntrinsicID() != Intrinsic::is_constant) // That waits for inlining.
                simplifyIntrinsic(*intrinsic);
        } else if (auto *call = dyn_cast<CallBase>(instruction))
            call->setAttributes(
                withoutAssumptions(context, call->getAttributes(), call->arg_size()));
        else if (isa<GetElementPtrInst>(instruction))
            instruction->dropPoisonGeneratingFlags();
        else
            simplifyAtomic(*instruction);
    }
}

/// Removes the pairs that a compare-and-swap returned, and what inlining left behind.
void tidy(Function &function) {
    EliminateUnreachableBlocks(function);
    for (Instruction *instruction : instructionsOf(function)) {
        if (auto *intrinsic = dyn_cast<IntrinsicInst>(instruction))
            simplifyIntrinsic(*intrinsic);
        else if (isa<ExtractValueInst>(instruction))
            if (Value *part = simplifyInstruction(instruction, function.getDataLayout()))
                instruction->replaceAllUsesWith(part);
    }
    const std::vector<Instruction *> all = instructionsOf(function);
    for (Instruction *instruction : reverse(all))
        if (isa<InsertValueInst, ExtractValueInst>(instruction) && instruction->use_empty())
            instruction->eraseFromParent();
    expandConstantExpressions(function);
}

void promoteAndInline(Module &module, const LoweringOptions &options) {
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager components;
    ModuleAnalysisManager modules;
    PassBuilder builder;
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);

    ModulePassManager passes;
    if (options.speedLevel > 0) {
        passes.addPass(createModuleToFunctionPassAdaptor(PromotePass()));
        passes.addPass(
            ModuleInlinerWrapperPass(getInlineParams(options.speedLevel, options.sizeLevel)));
        passes.addPass(createModuleToFunctionPassAdaptor(PromotePass()));
    } else {
        passes.addPass(AlwaysInlinerPass(/*InsertLifetime=*/false));
    }
    passes.addPass(GlobalDCEPass());
    passes.run(module, modules);
}

} // namespace

void simplifyBeforeChecking(Module &module, const LoweringOptions &options) {
    // Variables move to the tagged stack, where a debugger would not find them.
    stripNonLineTableDebugInfo(module);
    // A load that LLVM folded would not be checked.
    for (GlobalVariable &global : module.globals())
        rememberReadOnly(global);
    for (Function &function : module)
        if (!function.isIntrinsic())
            removeAssumptions(function);
    promoteAndInline(module, options);
    for (Function &function : module)
        if (!function.isDeclaration())
            tidy(function);
}

} // namespace purecap
