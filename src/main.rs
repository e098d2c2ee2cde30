fn main() -> std::process::ExitCode {
    scanlab::cli::main()
}
