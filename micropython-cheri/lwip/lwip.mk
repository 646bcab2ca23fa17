# Read after the unix port's Makefile, in the tree of a finished build, to put lwIP under its sockets.
# It adds no name to Python, so only the files that are named here are compiled.
#
# STACK     own: lwIP is part of the program. shared: it is a library, and so a compartment.
# BOUNDARY  how that library is linked: archive, trampolines (an archive behind the host's c18n
#           model) or dynamic (a shared library, which is what CheriBSD makes a compartment).

LWIP = lib/lwip/src
STACK_SOURCES = $(addprefix $(LWIP)/core/, def.c inet_chksum.c init.c ip.c mem.c memp.c netif.c \
	pbuf.c tcp.c tcp_in.c tcp_out.c timeouts.c udp.c ipv4/icmp.c ipv4/ip4.c ipv4/ip4_addr.c) \
	$(sort $(wildcard lwip/library/*.c))
STACK_OBJECTS = $(addprefix $(BUILD)/,$(STACK_SOURCES:.c=.o))
CALLS = $(BUILD)/lwip/socket_calls.o
REDIRECTED = $(addprefix $(BUILD)/,modsocket.o extmod/modselect.o $(VARIANT_DIR)/modprofiling.o)

$(STACK_OBJECTS): private CFLAGS += -O2 -Ilwip/library -I$(TOP)/$(LWIP)/include
$(STACK_OBJECTS): private CFLAGS += -DSTACK_ARRANGEMENT=\"$(STACK)\"
$(REDIRECTED): private CFLAGS += -DREDIRECT_SOCKET_CALLS=1 -include lwip/socket_calls.h
$(BUILD)/main.o: private CFLAGS += -Dmp_thread_deinit=on_stack_finish_and_end_threads
$(BUILD)/unix_mphal.o: private CFLAGS += -include lwip/deferred_interrupt.h
$(REDIRECTED) $(BUILD)/main.o $(BUILD)/unix_mphal.o: lwip/socket_calls.h

$(STACK_OBJECTS) $(CALLS): | stack_folders $(HEADER_BUILD)/qstrdefs.generated.h
.PHONY: stack_folders
stack_folders:
	$(Q)$(MKDIR) -p $(sort $(dir $(STACK_OBJECTS) $(CALLS)))

$(BUILD)/$(PROG): $(CALLS)

ifeq ($(STACK),own)

$(BUILD)/$(PROG): $(STACK_OBJECTS)

else ifeq ($(BOUNDARY),dynamic)

$(STACK_OBJECTS): private CFLAGS += -fPIC -fvisibility=hidden
$(BUILD)/$(PROG): $(BUILD)/liblwip.so
$(BUILD)/$(PROG): private LDFLAGS += -Wl,-z,origin '-Wl,-rpath,$$ORIGIN'
$(BUILD)/liblwip.so: $(STACK_OBJECTS)
	$(Q)$(CC) -shared -o $@ $^ -Wl,-soname,liblwip.so $(ELF_LINK_FLAGS) $(LIBPTHREAD)

else

$(BUILD)/$(PROG): $(BUILD)/liblwip.a
$(BUILD)/liblwip.a: $(STACK_OBJECTS)
	$(Q)$(AR) rcsD $@ $^

ifeq ($(BOUNDARY),trampolines)
$(CALLS): private CFLAGS += -DSTACK_BEHIND_TRAMPOLINES=1
$(BUILD)/lwip/crossings.o: | stack_folders
$(BUILD)/$(PROG): $(BUILD)/lwip/crossings.o
$(BUILD)/$(PROG): private LDFLAGS += --c18n --imports=lwip/crossings.imports
endif

endif
