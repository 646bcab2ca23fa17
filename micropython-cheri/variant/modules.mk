# The modules that need other libraries. Only the stage `tuned` has them, since their names would
# lengthen the earlier stages' searches. absent_modules.c says why each is off.

MICROPY_PY_BTREE = 0

# cheriscope puts Mbed TLS in the tree when it is wanted.
ifneq ($(wildcard ../../lib/mbedtls/library),)
FROZEN_MANIFEST ?= $(VARIANT_DIR)/manifest_tls.py
CFLAGS += -DMBEDTLS_PEM_PARSE_C -DMBEDTLS_BASE64_C -DMBEDTLS_SSL_KEEP_PEER_CERTIFICATE
# purecap-cc has no 128-bit integers, and every mode must run the same code.
CFLAGS += -DMBEDTLS_NO_UDBL_DIVISION
# These come from tls_platform.c.
CFLAGS += -DMBEDTLS_PLATFORM_ZEROIZE_ALT -DMBEDTLS_NO_PLATFORM_ENTROPY -DMBEDTLS_ENTROPY_HARDWARE_ALT
else
MICROPY_PY_SSL = 0
FROZEN_MANIFEST ?= $(VARIANT_DIR)/manifest.py
endif

# These flags, if a program that uses libffi links with them.
if_ffi_links = $(shell $(CC) $(VARIANT_DIR)/ffi_model/probe.c $(1) -o /dev/null 2>/dev/null && echo $(1))
# A port of FreeBSD lies in the first, and CheriBSD's hybrid build of it in the second.
FFI_IN_PORTS = -I=/usr/local/include -L=/usr/local/lib -lffi
FFI_IN_HYBRID_PORTS = -I=/usr/local64/include -L=/usr/local64/lib -lffi

ifneq ($(IS_TUNED)$(filter -DMICROPY_PY_FFI=0,$(CFLAGS_EXTRA)),1)
MICROPY_PY_FFI = 0
else ifneq ($(shell $(CC) -E -xc /dev/null -dM | grep __PURECAP_CC__),)
override LIBFFI_CFLAGS := -I$(VARIANT_DIR)/ffi_model
override LIBFFI_LDFLAGS :=
else
# A static one comes first: loading another library would add to hybrid's start-up alone.
FFI_FLAGS := $(or $(call if_ffi_links,-l:libffi_pic.a),$(call if_ffi_links,-lffi), \
	$(call if_ffi_links,$(FFI_IN_PORTS)),$(call if_ffi_links,$(FFI_IN_HYBRID_PORTS)))
MICROPY_PY_FFI = $(if $(FFI_FLAGS),1,0)
override LIBFFI_CFLAGS := $(filter -I%,$(FFI_FLAGS))
override LIBFFI_LDFLAGS := $(filter-out -I%,$(FFI_FLAGS))
endif
