#ifndef PURECAP_DRIVER_COMPARTMENTS_H
#define PURECAP_DRIVER_COMPARTMENTS_H

#include "driver/tools.h"

namespace purecap {

/// Divides a checked program into compartments: its own objects, and each static library or group
/// of them in the policy at `policyPath`, which may be empty.
///
/// Each input is replaced with a copy in `scratch`, bound to its compartment, in which every name
/// that it may not use leads to a trap. Returns the C source of what those copies refer to.
std::optional<std::string> divideIntoCompartments(Words &inputs, const std::string &policyPath,
                                                  const std::string &scratch);

} // namespace purecap

#endif
