#ifndef PURECAP_LOWERING_CHECKED_SITES_H
#define PURECAP_LOWERING_CHECKED_SITES_H

#include "lowering/checked/steps.h"

#include "llvm/ADT/DenseSet.h"

namespace purecap {

/// Numbers the places in a module at which a tag can be lost, and lists them for a fault's report.
class LossSites {
public:
    /// A hash, so that modules need not agree on a numbering. Its lowest bits are left for a cause.
    uint32_t numberOf(const llvm::DebugLoc &location, llvm::StringRef callee);

    void emitTable(llvm::Module &module) const;

private:
    llvm::DenseSet<uint64_t> listed;
    std::string table;
};

} // namespace purecap

#endif
