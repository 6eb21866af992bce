# Real applications, unmodified.

.PHONY: apps

apps: build $(VENV)/ready ## run pyopencl's tests, CLBlast's tests, clFFT, hashcat and darktable's kernels; APPS= picks some
	@$(NEED) clblast-tests clfft-client hashcat
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r tests/apps/requirements.txt
	OCL_ICD_VENDORS=$(OUT)/libcruller.so $(PYTHON) tests/apps/apps.py --folder $(TARGET)/apps $(APPS)
