//! Link settings of `libcruller.so`.

fn main() {
    // The library's threads and fork handlers outlive `dlclose`, so its code must too.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
