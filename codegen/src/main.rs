//! The worker program of the Cruller OpenCL driver.

fn main() -> std::process::ExitCode {
    cruller_codegen::main()
}
