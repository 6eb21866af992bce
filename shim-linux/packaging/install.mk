# Installing and packaging.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# The ICD loader reads one folder, so only a system install is seen without being asked for.
SYSTEM_VENDORS := /etc/OpenCL/vendors
VENDORS ?= $(if $(filter /usr /usr/local,$(abspath $(PREFIX))),$(SYSTEM_VENDORS),$(PREFIX)/etc/OpenCL/vendors)
# What the .icd file names.
ICD_LIBRARY ?= $(LIBDIR)/libcruller.so
ICD = $(DESTDIR)$(VENDORS)/cruller.icd
SHARE = $(DESTDIR)$(PREFIX)/share
# `$(PACKAGING)/SCRIPT` runs a script of this folder, with the project's version and the tools that make wheels.
WHEEL_TOOLS := $(TARGET)/wheel-tools
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
PACKAGING = VERSION=$(VERSION) PATH="$(WHEEL_TOOLS)/bin:$$PATH" shim-linux/packaging
ZSH_FOLDER = $(if $(filter /usr,$(abspath $(PREFIX))),vendor-completions,site-functions)

.PHONY: install install-runtime install-compiler uninstall absolute-prefix deb wheel dist crate
.PHONY: test-install test-built-packages test-from-source

absolute-prefix:
	@case "$(PREFIX)" in /*) ;; *) echo "PREFIX must be an absolute path, not $(PREFIX)" >&2; exit 2 ;; esac

# Under sudo, cargo would be root's, if any, and would leave root's files in the checkout.
BUILD_FIRST = $(if $(and $(SUDO_USER),$(wildcard $(OUT)/cruller)),,build)
install: absolute-prefix $(BUILD_FIRST) install-compiler install-runtime ## install into PREFIX (/usr/local), below DESTDIR
	@[ "$(VENDORS)" = $(SYSTEM_VENDORS) ] || echo "To let applications find Cruller: export OCL_ICD_VENDORS=$(VENDORS)/"

install-compiler:
	install -D $(OUT)/cruller-compiler "$(DESTDIR)$(PREFIX)/libexec/cruller/cruller-compiler"

# The .icd file comes last and goes first, so the loader never finds half a driver.
install-runtime:
	install -D $(OUT)/cruller "$(DESTDIR)$(PREFIX)/bin/cruller"
	install -Dm644 $(OUT)/libcruller.so "$(DESTDIR)$(LIBDIR)/libcruller.so"
	install -Dm644 -t "$(SHARE)/doc/cruller" LICENSE-APACHE LICENSE-MIT docs/*.md
	$(OUT)/cruller manual | install -Dm644 /dev/stdin "$(SHARE)/man/man1/cruller.1"
	$(OUT)/cruller completions bash | install -Dm644 /dev/stdin "$(SHARE)/bash-completion/completions/cruller"
	$(OUT)/cruller completions zsh | install -Dm644 /dev/stdin "$(SHARE)/zsh/$(ZSH_FOLDER)/_cruller"
	$(OUT)/cruller completions fish | install -Dm644 /dev/stdin "$(SHARE)/fish/vendor_completions.d/cruller.fish"
	echo "$(ICD_LIBRARY)" | install -Dm644 /dev/stdin "$(ICD)"

# An .icd file that names another installation stays.
uninstall: absolute-prefix ## remove what `make install` put into PREFIX
	if grep -sqxF "$(ICD_LIBRARY)" "$(ICD)"; then rm "$(ICD)"; fi
	rm -f "$(DESTDIR)$(PREFIX)/bin/cruller" "$(DESTDIR)$(LIBDIR)/libcruller.so" "$(SHARE)/man/man1/cruller.1" \
	    "$(SHARE)/bash-completion/completions/cruller" "$(SHARE)/zsh/$(ZSH_FOLDER)/_cruller" \
	    "$(SHARE)/fish/vendor_completions.d/cruller.fish"
	rm -rf "$(DESTDIR)$(PREFIX)/libexec/cruller" "$(SHARE)/doc/cruller"

deb: build ## build the Debian packages into target/deb
	@$(NEED) dpkg-dev python3
	$(PACKAGING)/build-debs $(PROFILE) $(TARGET)/deb

wheel: build $(WHEEL_TOOLS)/ready ## build a wheel that pyopencl finds, into target/dist
	$(PACKAGING)/build-wheel $(OUT) $(TARGET)/dist

dist: build ## build an archive that works from any folder, into target/dist
	@$(NEED) python3 xz-utils
	$(PACKAGING)/build-archive $(PROFILE) $(TARGET)/dist

$(WHEEL_TOOLS)/ready: shim-linux/packaging/requirements.txt
	$(MAKE_VENV)

crate: toolchain ## package cruller-core, and check that the package builds
	cargo package -p cruller-core --allow-dirty

test-install: test-built-packages test-from-source ## try every way of installing

test-built-packages: wheel dist deb ## try the wheel, the archive and the Debian packages in a new root file system
	@$(NEED) mmdebstrap uidmap
	$(PACKAGING)/test-packages $(TARGET) $(OUT)/examples/picture

test-from-source: toolchain ## try `make install` and `cargo install` of the last commit, without its checkout
	@$(NEED) clinfo git
	$(PACKAGING)/test-from-source $(PROFILE) $(TARGET)/installs
