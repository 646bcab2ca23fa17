# The stage `tuned`, which is also the default of tunables.h.
IS_TUNED = $(if $(filter-out %=4,$(filter -DMICROPY_CHERI_STAGE=%,$(CFLAGS_EXTRA))),,1)

include $(VARIANT_DIR)/modules.mk

# The build wants micropython-lib to be present, though the manifest takes nothing from it.
MPY_LIB_DIR = $(TOP)/ports/unix

# Profilers unwind by frame pointer and name functions from the symbol table. valgrind 3.19 cannot
# read DWARF 5. A relative compilation directory makes the binary the same wherever it is built.
CFLAGS += -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -gdwarf-4 -fdebug-compilation-dir=.
STRIP =
SIZE = true
# Lazy binding would charge the run-time linker's work to a function's first caller.
override LDFLAGS_ARCH = $(if $(filter Darwin,$(UNAME_S)),$(MACH_O_LINK_FLAGS),$(ELF_LINK_FLAGS))
ELF_LINK_FLAGS = -Wl,--gc-sections -Wl,-z,now
MACH_O_LINK_FLAGS = -Wl,-dead_strip

QSTR_GLOBAL_DEPENDENCIES += $(VARIANT_DIR)/tunables.h $(VARIANT_DIR)/optimisations.h

# asyncio is frozen at -O3, which drops its line numbers. The builds that name functions need them.
ifneq ($(filter -DMICROPY_CHERI_COUNTERS=1 -DMICROPY_CHERI_PYTHON_FRAMES=1,$(CFLAGS_EXTRA)),)
MPY_CROSS_FLAGS += -O2
endif

# Alone among compilers, clang 19 sends the VM's handlers through one shared jump unless it is told
# not to. That would undo much of MICROPY_OPT_VM_SPECIALISE.
OWN_JUMPS = -mllvm -tail-dup-pred-size=1000 -mllvm -tail-dup-succ-size=1000
ifeq ($(IS_TUNED)$(filter -DMICROPY_OPT_VM_SPECIALISE=0,$(CFLAGS_EXTRA)),1)
$(BUILD)/py/vm.o: private CFLAGS += \
	$(shell $(CC) $(OWN_JUMPS) -fsyntax-only -xc /dev/null 2>/dev/null && echo $(OWN_JUMPS))
endif
