#ifndef PURECAP_DRIVER_LINK_H
#define PURECAP_DRIVER_LINK_H

#include "options.h"

#include <string>

namespace clang::driver {
class Command;
}

namespace purecap {

/// Does the link that clang planned in `job`, with the run times under the folder `home`.
///
/// The program is first joined into one object. Only then is it known which names it imports and
/// which (its own printf, say) it defines. Imports are bound as the table of imports says, and the
/// program's definitions are hidden from the C library, whose ABI they do not have.
bool linkProgram(const clang::driver::Command &job, const Options &options,
                 const std::string &home);

} // namespace purecap

#endif
