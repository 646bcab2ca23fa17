#include "driver/imports.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/MemoryBuffer.h"

#include <set>

namespace purecap {
namespace {

using llvm::StringRef;

Words undefinedSymbols(StringRef path) {
    Words names;
    const auto file = llvm::cantFail(llvm::object::ObjectFile::createObjectFile(path));
    for (const llvm::object::SymbolRef symbol : file.getBinary()->symbols())
        if (llvm::cantFail(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined)
            names.push_back(llvm::cantFail(symbol.getName()).str());
    llvm::sort(names);
    return names;
}

/// Each line of the file is an import, then the symbol that serves it.
void readBindings(const llvm::Twine &path, llvm::StringMap<std::string> &bindings) {
    if (const auto file = llvm::MemoryBuffer::getFile(path)) {
        for (llvm::line_iterator line(**file); !line.is_at_end(); ++line) {
            const auto [name, symbol] = line->split(' ');
            bindings[name] = symbol.str();
        }
    }
}

} // namespace

bool isOursOrTheLinkers(StringRef name) {
    return llvm::any_of(std::initializer_list<StringRef>{"purecap_", "__purecap_", "__checked_",
                                                         "__cheri_", "_GLOBAL_OFFSET_TABLE_"},
                        [name](StringRef prefix) { return name.starts_with(prefix); });
}

bool Imports::compile(const std::string &name, Words command) {
    compiled.push_back(scratch + "/" + name + ".o");
    llvm::append_range(command, Words{"-O2", "-w", "-fPIE", "-ffunction-sections", "-D_GNU_SOURCE",
                                      "-I" + home + "/lib/runtime", "-c", scratch + "/" + name,
                                      "-o", compiled.back()});
    // A fault's backtrace leaves out the frames whose files are under this name.
    for (const std::string &folder : {home, scratch})
        command.push_back("-ffile-prefix-map=" + folder + "=purecap-cc");
    return runTool(command);
}

bool Imports::addSource(const std::string &name, StringRef text) {
    llvm::Error unwritten =
        llvm::writeToOutput(scratch + "/" + name, [text](llvm::raw_ostream &file) {
            file << text;
            return llvm::Error::success();
        });
    if (!unwritten)
        return compile(name, {LLVM_TOOLS "/clang", "-fno-omit-frame-pointer"});
    reportError(llvm::toString(std::move(unwritten)));
    return false;
}

bool Imports::addUsers(const Options &options) {
    if (options.imports.empty())
        return true;
    const std::string self = home + "/bin/purecap-cc";
    Words generate{"/usr/bin/env", "python3", home + "/lib/generate.py", scratch, scratch};
    generate.push_back("--beside=" + home + "/lib/layout.imports");
    for (const std::string &file : options.imports) {
        const bool isHeader = StringRef(file).ends_with(".h");
        generate.push_back(isHeader ? scratch + "/" + std::to_string(generate.size()) : file);
        if (isHeader && !runTool({self, "--derive-imports", "-fsyntax-only", "-w", "-xc", file},
                                 generate.back()))
            return false;
    }
    if (!runTool(generate))
        return false;
    if (options.c18n && !options.checked)
        return compile("trampolines.S", {LLVM_TOOLS "/clang"});
    return !options.checked || (compile("gates.c", {self, "--checked", "--adapter"}) &&
                                compile("variables.c", {LLVM_TOOLS "/clang"}));
}

bool Imports::bind(const std::string &object, const std::string &way, Words objcopyFlags) const {
    llvm::StringMap<std::string> bindings;
    readBindings(home + "/lib/" + way + ".imports", bindings);
    readBindings(scratch + "/" + way + ".imports", bindings);
    std::set<std::string> unlisted;
    for (const std::string &name : undefinedSymbols(object)) {
        const auto binding = bindings.find(name);
        if (binding != bindings.end())
            objcopyFlags.push_back("--redefine-sym=" + name + "=" + binding->second);
        else if (!isOursOrTheLinkers(name))
            unlisted.insert(StringRef(name).split('.').first.str());
    }
    for (const std::string &name : unlisted)
        reportError("'" + name + "' is neither defined by the program nor in purecap-cc's table " +
                    "of C library imports; --imports=FILE adds to that table");
    objcopyFlags.insert(objcopyFlags.begin(), LLVM_TOOLS "/llvm-objcopy");
    objcopyFlags.push_back(object);
    return unlisted.empty() && runTool(objcopyFlags);
}

} // namespace purecap
